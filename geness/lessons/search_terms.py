"""Turns text and paths into full-text search terms.

Every term consists of letters and digits, so none can be read as query syntax.
"""

import re
import unicodedata
from collections.abc import Iterable

_HANGUL_OR_OTHER_WORD = re.compile(r"([가-힣]+)|([^\W_가-힣]+)")
_STOP_WORDS = frozenset("a an and are as at be by for from in is it of on or that the this to with".split())


def word_terms(text: str) -> list[str]:
    """Returns the distinct terms of a text. Hangul becomes pairs of syllables, so that `결제` is found in `결제를`."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    terms: list[str] = []
    for hangul, other in _HANGUL_OR_OTHER_WORD.findall(folded):
        if hangul:
            terms.extend(_syllable_pairs(hangul))
        elif other not in _STOP_WORDS:
            terms.append(other)
    return list(dict.fromkeys(terms))


def _syllable_pairs(word: str) -> list[str]:
    if len(word) == 1:
        return [word]
    return [word[start : start + 2] for start in range(len(word) - 1)]


def is_single_syllable(term: str) -> bool:
    return len(term) == 1 and "가" <= term <= "힣"


def path_term(path: str) -> str:
    return "p" + path.encode().hex()


def scope_terms(paths: Iterable[str]) -> list[str]:
    """Returns a term for the project's root, for each path, and for every folder above each path."""
    terms = {path_term("")}
    for path in paths:
        parts = path.split("/")
        for depth in range(1, len(parts) + 1):
            terms.add(path_term("/".join(parts[:depth])))
    return sorted(terms)
