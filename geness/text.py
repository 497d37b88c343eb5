"""Makes text from users, models and programs safe to show."""

import unicodedata

# Control characters, formatting characters, surrogates, and line and paragraph separators.
_INVISIBLE_CATEGORIES = ("Cc", "Cf", "Cs", "Zl", "Zp")
# Letters, numbers and combining marks.
_WORD_CATEGORIES = ("L", "N", "M")
_MAX_SLUG_LENGTH = 40


def visible(text: str, keep: str = "") -> str:
    """Spells out control and invisible characters, except those in `keep`.

    The result cannot move a terminal's cursor or hide a word.
    """
    if text.isprintable():
        return text
    pieces = []
    for character in text:
        if character not in keep and unicodedata.category(character) in _INVISIBLE_CATEGORIES:
            pieces.append(ascii(character)[1:-1])
        else:
            pieces.append(character)
    return "".join(pieces)


def width(text: str) -> int:
    """Returns how many terminal cells the text takes. A Hangul syllable, for example, takes two."""
    return sum(_character_width(character) for character in text)


def _character_width(character: str) -> int:
    if unicodedata.combining(character):
        return 0
    if unicodedata.east_asian_width(character) in ("W", "F"):
        return 2
    return 1


def clipped(text: str, most: int) -> str:
    """Shortens the text to `most` characters, of which the last is an ellipsis. It ends after a whole word, unless
    that would lose more than half of it.
    """
    if len(text) <= most:
        return text
    end = text.rfind(" ", most // 2, most)
    if end < 0:
        end = most - 1
    return text[:end] + "…"


def slug(title: str) -> str:
    """Returns a folder name of at most 40 characters, in the title's own script."""
    name = "-".join(_words(title))
    if len(name) > _MAX_SLUG_LENGTH:
        whole_words = name[: _MAX_SLUG_LENGTH + 1].rsplit("-", 1)[0]
        name = whole_words[:_MAX_SLUG_LENGTH]
    return name or "task"


def _words(title: str) -> list[str]:
    characters = []
    for character in unicodedata.normalize("NFKC", title).lower():
        if unicodedata.category(character).startswith(_WORD_CATEGORIES):
            characters.append(character)
        else:
            characters.append(" ")
    words = "".join(characters).split()
    # An emoji's variation selector is a mark, and would otherwise be left as a word of its own.
    return [word for word in words if any(map(str.isalnum, word))]
