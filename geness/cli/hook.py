"""Connects a host's hook to stdin and stdout, without loading typer."""

import sys
from pathlib import Path

from geness.commands.maintain.hooks import hook_reply


def run_hook(event: str, root: str | Path | None) -> None:
    request = b"" if sys.stdin.isatty() else sys.stdin.buffer.read()
    sys.stdout.write(hook_reply(event, request, root))
