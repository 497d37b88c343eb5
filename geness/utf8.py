"""Makes Geness read and write UTF-8 in every locale."""

import os
import sys
from io import TextIOWrapper


def use_utf8() -> None:
    """Call this first in an entry point, because it may start the program again.

    A task's folder is named in the script of its title, which an ASCII locale can't encode. Python fixes the encoding
    of file names when it starts, so the only way to change it is to start again in its UTF-8 mode.
    """
    if sys.getfilesystemencoding() != "utf-8":
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
