"""Text from users, models and programs, made safe to show."""

import unicodedata

_HIDDEN = ("Cc", "Cf", "Cs", "Zl", "Zp")


def visible(text: str, keep: str = "") -> str:
    """Control and invisible characters spelled out, so that nothing can move the cursor or hide a word."""
    if text.isprintable():
        return text
    return "".join(
        ascii(char)[1:-1] if char not in keep and unicodedata.category(char) in _HIDDEN else char for char in text
    )


def width(text: str) -> int:
    """Terminal cells. Hangul takes two."""
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def clipped(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def slug(title: str) -> str:
    """A folder name of at most 40 characters, in the title's own script."""
    text = unicodedata.normalize("NFKC", title).lower()
    spaced = "".join(char if unicodedata.category(char)[0] in "LNM" else " " for char in text)
    whole = "-".join(word for word in spaced.split() if any(map(str.isalnum, word)))
    return (whole if len(whole) <= 40 else whole[:41].rsplit("-", 1)[0][:40]) or "task"
