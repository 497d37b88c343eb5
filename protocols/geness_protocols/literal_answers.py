"""Answers that a contract takes word for word, where no model is there to read them."""

import re

_BETWEEN = re.compile(r",(?![^{}]*\})|[;\n]|\s(?:and|or|및)\s")
_SENTENCE = re.compile(r"[^\x00-\x7f]|[A-Z][a-z]+\s|run\s|[\w ]*(?<![\w-])(the|should|must|passes|when)(\s|\.?$)")


def globs_in(answer: str) -> list[str]:
    """None of a sentence, which may well name what it rules out."""
    globs = []
    for item in filter(None, map(str.strip, _BETWEEN.split(answer))):
        words = re.findall(r"`[^`]+`|\S+", item)
        if len(words) > 1 and not all(re.search(r"[/*`]|\.\w", word) for word in words):
            return []
        globs += [word.strip("`") for word in words]
    return globs


def command_in(answer: str) -> str | None:
    if quoted := re.search(r"`([^`]+)`", answer):
        return quoted[1].strip() or None
    return None if _SENTENCE.match(answer) else answer
