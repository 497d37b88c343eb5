r"""How a file's name is spelled in a stored tree, and how the file is found on disk again.

A name on disk is any run of bytes, but JSON and SQLite only hold valid text. A byte that is not part of valid UTF-8 is
therefore stored as an escape such as `\xe9`. A real backslash is stored as `\x5c` only where it would otherwise be read
as the start of an escape, so every other name is stored as it is.
"""

import os
import re

_AMBIGUOUS_BACKSLASH = re.compile(rb"\\(?=(?:x5c)*x[89a-f][0-9a-f])")
_ESCAPE = re.compile(rb"\\x([89a-f][0-9a-f]|5c(?=(?:x5c)*x[89a-f][0-9a-f]))")


def stored_name(raw: bytes) -> str:
    """Spells a name from Git or the file system as valid text."""
    unambiguous = _AMBIGUOUS_BACKSLASH.sub(rb"\\x5c", raw)
    return unambiguous.decode("utf-8", errors="backslashreplace")


def os_name(name: str) -> str:
    """Turns a stored name into the string that `open`, `Path` and a command line need in order to find the file."""
    if name.isascii() and "\\" not in name:
        return name
    escaped = name.encode("utf-8", errors="surrogateescape")
    return os.fsdecode(_ESCAPE.sub(_escaped_byte, escaped))


def stored_names(raw_names: list[bytes]) -> list[str]:
    """Gives the result of `stored_name` for each name, in one pass, which is much quicker for a large tree."""
    if not raw_names:
        return []
    return stored_name(b"\0".join(raw_names)).split("\0")


def _escaped_byte(escape: re.Match[bytes]) -> bytes:
    return bytes([int(escape[1], 16)])
