"""The entry point. The commands that run most often are served here, before typer is loaded."""

import gc
import os
import sys
from io import TextIOWrapper


def _quick(words: list[str]) -> int | None:
    """`status` and `hook`, in their plain forms. Anything else, mistakes included, is typer's."""
    as_json, root = "--json" in words, None
    words = [word for word in words if word != "--json"]
    if "--root" in words[1:-1]:
        position = words.index("--root")
        root, words = words[position + 1], words[:position] + words[position + 2 :]
    if len(words) > 2 or any(word.startswith("-") for word in words):
        return None
    if words[:1] == ["hook"] and words[1:]:
        from geness.service.hooks import hook

        sys.stdout.write(hook(words[1], b"" if sys.stdin.isatty() else sys.stdin.buffer.read(), root))
        return 0
    if words[:1] == ["status"]:
        from geness.cli.render import emit
        from geness.service.answers import guarded
        from geness.service.status import status

        answer = guarded(lambda: status(root, words[1] if words[1:] else None))
        if answer["code"] != "TASK_CHOICE_REQUIRED" or as_json or not sys.stdin.isatty():
            return emit(answer, as_json)
    return None


def main() -> None:
    if os.name == "nt":
        print("Geness runs on Linux, macOS and WSL2, and not on native Windows.", file=sys.stderr)
        sys.exit(3)
    gc.set_threshold(100_000)  # Start-up makes many objects and no garbage.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        code = _quick(sys.argv[1:])
        if code is None:
            from geness.cli.app import run

            code = run(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        code = 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = 141
    sys.exit(code)
