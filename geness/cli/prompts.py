"""Questions to the user at a terminal."""

import sys
import termios

from geness.reports.style import table, wrapped
from geness.translation import translate

# "ㅛ" is what the Y key types on a Korean keyboard.
_YES = ("y", "yes", "네", "예", "응", "ㅛ")


def ask(question: str) -> str:
    return _read_line(translate(question) + " ")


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
    reply = _read_line(f"{wrapped(translate(question))} [{hint}] ")
    if not reply:
        return default
    return reply.lower() in _YES


def choose(question: str, choices: list[str]) -> int | None:
    """Returns the index of the user's choice, or None if they made none."""
    numbered = [(str(number), choice) for number, choice in enumerate(choices, 1)]
    print(*table(numbered), sep="\n")
    reply = _read_line(f"{translate(question)} [1-{len(choices)}] ")
    if reply.isdecimal() and 1 <= int(reply) <= len(choices):
        return int(reply) - 1
    return None
