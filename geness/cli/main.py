"""The entry point. It serves the commands that run most often itself, because loading typer would slow them down."""

import gc
import os
import sys

from geness.utf8 import use_utf8

_SYSTEM_FAULT = 3
_INTERRUPTED = 130
_BROKEN_PIPE = 141


def _quick_status(root: str | None, task: str | None, as_json: bool) -> int | None:
    from geness.commands.faults import call_safely
    from geness.commands.inspect.status import status
    from geness.reports.render import print_answer

    answer = call_safely(status, root, task)
    if answer["code"] == "TASK_CHOICE_REQUIRED" and not as_json and sys.stdin.isatty():
        return None  # The full command can ask which task is meant.
    return print_answer(answer, as_json)


def _run_quickly(arguments: list[str]) -> int | None:
    """Runs the plain forms of `status` and `hook`. It returns None for anything else, including a mistake."""
    as_json = "--json" in arguments
    words = [word for word in arguments if word != "--json"]
    root = None
    if "--root" in words[1:-1]:
        position = words.index("--root")
        root = words[position + 1]
        del words[position : position + 2]
    if any(word.startswith("-") for word in words):
        return None

    match words:
        case ["hook", event]:
            from geness.commands.maintain.hooks import run_hook

            run_hook(event, root)
            return 0
        case ["status"]:
            return _quick_status(root, None, as_json)
        case ["status", task] if task != "verbose":
            return _quick_status(root, task, as_json)
    return None


def _run(arguments: list[str]) -> int:
    code = _run_quickly(arguments)
    if code is not None:
        return code
    from geness.cli import app

    return app.run(arguments)


def main() -> None:
    if os.name == "nt":
        print("Geness runs on Linux, macOS and WSL2, and not on native Windows.", file=sys.stderr)
        sys.exit(_SYSTEM_FAULT)
    use_utf8()
    gc.set_threshold(150_000)  # Start-up creates many objects and no garbage.
    try:
        code = _run(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        code = _INTERRUPTED
    except BrokenPipeError:
        # Python flushes stdout again as it exits, which would fail in the same way.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = _BROKEN_PIPE
    gc.freeze()  # Otherwise Python looks through every object once more as it exits.
    sys.exit(code)
