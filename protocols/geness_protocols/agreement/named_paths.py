"""Reads which paths an amendment allows, for a contract that no model revises."""

import re
from collections.abc import Collection
from posixpath import normpath
from typing import NamedTuple

from geness_protocols.agreement import scope

_WORD_OR_QUOTED_TEXT = re.compile(r"`[^`]+`|\"[^\"]+\"|[^\s,;]+")
_OPENING_MARKS = "`\"'“‘("
_CLOSING_MARKS = "`\"'”’).:!?"
_KOREAN_PARTICLE = re.compile(r"[`\"']?(이랑|까지|에도|[도를을은는이가와과랑의에만])$")
# A plain word such as "build" may be a folder's name by chance.
_SIGN_OF_A_PATH = re.compile(r"[/`]|\.\w|^[A-Z]")
_WILDCARD = re.compile(r"[*?{]")

_ALLOWING_WORD = re.compile(r"allow(ed|ing)?|permit(ted)?|may|can|scope|fine|ok|okay|허용\w*|범위\w*|돼요?|됩니다|된다")
# Words that can accompany those without asking for anything more.
_FILLER_WORD = re.compile(
    r"""
    also | too | as | well | and | please | the | a | an | my | this | it | its | task('s)? | allowed_scope
    | add | include | bring | put | widen | extend | to | in | into | of | for | with | under | is | are | be
    | (change|edit|update|delete)[sd]? | edited | changing | editing | touch(ed|ing)? | deleting | deletion
    | files? | folders? | director(y|ies)
    | 및 | 또 | 또한 | 그리고 | 도 | (파일|폴더|수정|변경|편집|삭제|추가|포함)\w* | 넣어\w* | 바꿔도 | 고쳐도
    | 해 | 해줘 | 해주세요 | 줘 | 주세요
    """,
    re.VERBOSE,
)
_RULING_OUT_WORD = re.compile(
    r"""
    no | not | never | cannot | dont | \w+n['’]t | except | without | instead | leave | keep | avoid | forbid\w*
    | disallow\w* | exclud\w* | protect\w* | unchanged | untouched
    | 안 | 안[돼되된됩]\w* | \w*(말고|말아|말것|마세요|지마|않|금지|제외|빼고|빼줘|그대로)\w* | 마 | 말
    """,
    re.VERBOSE,
)


class Allowance(NamedTuple):
    """The paths that a sentence allows."""

    paths: tuple[str, ...] = ()
    asks_nothing_else: bool = False


def candidates(sentence: str) -> tuple[str, ...]:
    """Returns each path that a word of the sentence could be. Only the repository can tell which of them are."""
    spellings = [spelling for word in _WORD_OR_QUOTED_TEXT.findall(sentence) for spelling in _spellings(word)]
    return tuple(dict.fromkeys(spellings))


def allowance(sentence: str, real_paths: Collection[str]) -> Allowance:
    """`real_paths` holds those of the sentence's `candidates` that the repository has.

    A sentence that rules something out allows nothing, because it may name a path in order to keep it as it is.
    """
    paths_by_word = {}
    other_words = []
    for word in _WORD_OR_QUOTED_TEXT.findall(sentence):
        path = next((spelling for spelling in _spellings(word) if spelling in real_paths), None)
        if path:
            paths_by_word[word] = path
        else:
            other_words.append(_without_marks(word).casefold())
    if not paths_by_word or any(_RULING_OUT_WORD.fullmatch(word) for word in other_words):
        return Allowance()
    if _only_allows(other_words):
        return Allowance(tuple(paths_by_word.values()), asks_nothing_else=True)
    return Allowance(tuple(path for word, path in paths_by_word.items() if _is_clearly_a_path(word)))


def _only_allows(words: list[str]) -> bool:
    meaningful = [word for word in words if word and not _FILLER_WORD.fullmatch(word)]
    return bool(meaningful) and all(_ALLOWING_WORD.fullmatch(word) for word in meaningful)


def _is_clearly_a_path(word: str) -> bool:
    """Beside another wish, a glob such as `*.md` may as well describe the program's input."""
    return bool(_SIGN_OF_A_PATH.search(word)) and not _WILDCARD.search(_without_marks(word))


def _without_marks(word: str) -> str:
    return word.lstrip(_OPENING_MARKS).rstrip(_CLOSING_MARKS)


def _spellings(word: str) -> list[str]:
    """Returns the word as a path, and then the same without a Korean particle at its end."""
    bare = _without_marks(word)
    paths = [normpath(bare), normpath(_KOREAN_PARTICLE.sub("", bare))]
    return [path for path in paths if re.search(r"\w", path) and scope.stays_inside(path) and not scope.flaw(path)]
