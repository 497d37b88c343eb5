"""Colour, wrapping and columns for text in a terminal."""

import os
import sys
from collections.abc import Collection, Iterable, Iterator
from typing import TYPE_CHECKING, Literal

from geness.reports.answer import Row
from geness.text import clipped, visible, width
from geness_protocols.wording import tr

if TYPE_CHECKING:
    from geness_protocols.proof.verdict import Result

Style = Literal["bold", "dim", "red", "green", "yellow", "cyan"]

_ANSI_CODES: dict[Style, int] = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}
_MARKS: "dict[Result, tuple[str, Style]]" = {
    "PASS": ("✓", "green"),
    "FAIL": ("✗", "red"),
    "INDETERMINATE": ("?", "yellow"),
    "NOT_RUN": ("·", "dim"),
}
_DEFAULT_COLUMNS = 80
_FEWEST_COLUMNS = 40
_MAX_COLUMNS = 100


def _uses_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def styled(text: str, style: Style) -> str:
    if not text or not _uses_colour():
        return text
    return f"\x1b[{_ANSI_CODES[style]}m{text}\x1b[0m"


def _columns() -> int:
    if not sys.stdout.isatty():
        return _DEFAULT_COLUMNS
    available = os.get_terminal_size().columns or _DEFAULT_COLUMNS
    return max(_FEWEST_COLUMNS, min(_MAX_COLUMNS, available))


def wrapped(text: str, indent: int = 0, prefix: str = "") -> str:
    """Breaks text into indented lines. `prefix` takes the place of the first line's indentation.

    A word is never broken, so that a path or a digest can be copied.
    """
    room = _columns() - indent
    lines = [""]
    for word in visible(text).split(" "):
        if not lines[-1]:
            lines[-1] = word
        elif width(lines[-1]) + 1 + width(word) > room:
            lines.append(word)
        else:
            lines[-1] += f" {word}"
    margin = " " * indent
    return (prefix or margin) + f"\n{margin}".join(lines)


def shown_label(label: str) -> str:
    """A label is English in an answer. Geness's own are capitalized or have several words, and any other is an id."""
    return tr(label) if label.istitle() or " " in label else label


def table(rows: Iterable[Row], folded: Collection[str] = ()) -> Iterator[str]:
    """Lays out labels and texts in two columns. Each text under one of the `folded` labels is cut to one line."""
    rows = list(rows)
    label_width = max((width(shown_label(label)) for label, _ in rows), default=0)
    indent = label_width + 4
    section = ""
    for label, text in rows:
        section = label or section
        if section in folded:
            text = _on_one_line(visible(text), _columns() - indent)
        label = shown_label(label)
        gap = label_width - width(label) + 2
        if text.startswith("sha256:") and indent + len(text) > _columns():
            gap = 1  # A digest moves out of its column rather than off the screen.
        prefix = "  " + styled(visible(label), "cyan") + " " * gap
        yield wrapped(text, indent, prefix)


def _on_one_line(text: str, cells: int) -> str:
    most = cells
    while width(clipped(text, most)) > cells and most > 1:
        most -= 1
    return clipped(text, most)


def padded(text: str, cells: int) -> str:
    """Fills a text up with spaces, to a width in the terminal."""
    return text + " " * (cells - width(text))


def result_line(result: "Result", label: str, text: str) -> str:
    """Returns a line that starts with a tick, a cross or another mark for the result."""
    mark, style = _MARKS[result]
    prefix = f"  {styled(mark, style)} {visible(label)}  "
    return wrapped(text, width(label) + 6, prefix).rstrip()
