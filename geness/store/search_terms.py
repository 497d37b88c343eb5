"""Text and paths as search terms. Every term is letters and digits, so none can be read as query syntax."""

import re
import unicodedata
from collections.abc import Iterable

_PIECES = re.compile(r"([가-힣]+)|([^\W_가-힣]+)")
_FILLER = frozenset("a an and are as at be by for from in is it of on or that the this to with".split())


def words(text: str) -> list[str]:
    """Hangul goes in as pairs of syllables, so that `결제` is found in `결제를`."""
    terms: list[str] = []
    for hangul, other in _PIECES.findall(unicodedata.normalize("NFKC", text).casefold()):
        terms += [hangul[start : start + 2] for start in range(max(1, len(hangul) - 1))] if hangul else [other]
    return [term for term in dict.fromkeys(terms) if term not in _FILLER]


def folder(path: str) -> str:
    return "p" + path.encode().hex()


def folders(paths: Iterable[str]) -> list[str]:
    """Each path and every folder above it, up to the root."""
    parts = [path.split("/") for path in paths] or [[]]
    return sorted({folder("/".join(each[:depth])) for each in parts for depth in range(len(each) + 1)})
