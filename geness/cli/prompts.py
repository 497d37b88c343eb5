"""Questions to the user at a terminal."""

import sys
import termios

from geness.reports.style import table, wrapped
from geness_protocols.wording import tr

# "ㅛ" and "ㅊ" are what the Y and C keys type on a Korean keyboard.
_YES = ("y", "yes", "네", "예", "응", "ㅛ")
_UNFOLD = ("c", "ㅊ")


def ask(question: str) -> str:
    return _read_line(question + " ")


def _read_line(prompt: str) -> str:
    """Reads one line. Whatever was typed earlier is dropped, so that a stray Enter can't accept something unseen."""
    import readline  # noqa: F401 (it gives `input` line editing, and a backspace that knows Hangul)

    termios.tcflush(sys.stdin, termios.TCIFLUSH)
    try:
        return input(prompt).strip()
    except EOFError:
        raise KeyboardInterrupt from None


def confirm(question: str, default: bool = False) -> bool:
    hint = "Y/n" if default else "y/N"
    reply = _read_line(f"{wrapped(question)} [{hint}] ")
    if not reply:
        return default
    return reply.lower() in _YES


def confirm_or_unfold(question: str) -> bool | None:
    """Asks as `confirm` does, and returns None if the user wants to see the folded commands first."""
    reply = _read_line(f"{wrapped(question)} {tr('(c shows the commands in full)')} [y/N] ").lower()
    if reply in _UNFOLD:
        return None
    return reply in _YES


def choose(question: str, choices: list[str]) -> int | None:
    """Returns the index of the user's choice, or None if they made none."""
    numbered = [(str(number), choice) for number, choice in enumerate(choices, 1)]
    print(*table(numbered), sep="\n")
    reply = _read_line(f"{question} [1-{len(choices)}] ")
    if reply.isdecimal() and 1 <= int(reply) <= len(choices):
        return int(reply) - 1
    return None
