"""Reads paths and commands from interview answers, for a contract that no model drafts."""

import re

from geness_protocols.value import normal

# A comma inside braces belongs to a glob.
_LIST_SEPARATOR = re.compile(r",(?![^{}]*\})|[;\n]|\s(?:and|or|및)\s")
_WORD_OR_QUOTED_TEXT = re.compile(r"`[^`]+`|\S+")
_QUOTED_TEXT = re.compile(r"`([^`]+)`")
_SIGN_OF_A_PATH = re.compile(r"[/*`]|\.\w")
_START_OF_A_SENTENCE = re.compile(
    r"""
    [^\x00-\x7f]       # a word that is not ASCII
    | [A-Z][a-z]+\s    # a capitalized word
    | run\s
    | [\w ]* (?<![\w-]) (the|should|must|passes|when) (\s|\.?$)  # plain words, and then one that commands don't use
    """,
    re.VERBOSE,
)

# Words that agree, refuse, express doubt, or leave the choice to the one who asks.
_REPLY_WORD = re.compile(
    r"""
    y | ye[sp] | yeah? | yup | k | ok | okay | sure | fine | right | alright | correct | agreed? | good | great | ahead
    | n | no | nope | nah
    | idk | dunno | unsure | unknown | maybe | perhaps | tbd | hm+ | u[mh]+ | huh | what | know | idea | clue
    | whatever | whichever | anything | decide | choose | pick | you | care | recommend\w* | suggest(ed|ion)?
    | [네예넵넹옙응웅어음흠]+요? | ㅇ+ㅋ* | ㄴ+ | 오케이 | 그(래|럼|렇|러)\w* | 맞[아습네음]\w*
    | 좋\w* | 괜찮\w* | 알겠\w* | 아니\w* | 아뇨 | 싫\w*
    | 모르\w* | 몰[라루]\w* | 모름 | 글쎄\w* | 미정 | 뭐\w*
    | 아무\w* | 알아서\w* | (맘|마음)대로\w* | 상관\w* | 추천(대로|해|한)\w*
    """,
    re.VERBOSE,
)
# Words that can accompany those without adding anything.
_FILLER_WORD = re.compile(
    r"""
    i | i'?m | am | it | it'?s | is | that | that'?s | this | the | a | one | your | as | to | up | so | not | do
    | don'?t | have | really | yet | think | guess | go | use | with | sounds | looks | please | thanks | sorry | well
    | 잘 | [나저][도는] | 아직 | 그냥 | 그[거걸]로? | 추천 | 대로
    | 해\w* | 하[세죠자]\w* | 할게\w* | 주세요 | 줘 | 없\w*
    """,
    re.VERBOSE,
)
# These words do answer a question, but they are neither a path nor a command.
_QUANTITY = re.compile(r"(all|any|everything|everywhere|anywhere|none|nothing|전부|전체|모두|다|없\w*)[.!]?", re.I)


def is_non_answer(answer: str) -> bool:
    """Whether an answer is only a reply such as "yes", "no idea" or "you decide", and so names nothing."""
    text = normal(answer).casefold().replace("’", "'").strip()
    if text == "." or _SIGN_OF_A_PATH.search(text):
        return False
    words = re.findall(r"\w[\w'-]*", text)
    if not words:
        return True
    if not any(_REPLY_WORD.fullmatch(word) for word in words):
        return False
    return all(_REPLY_WORD.fullmatch(word) or _FILLER_WORD.fullmatch(word) for word in words)


def _is_conversation(text: str) -> bool:
    return is_non_answer(text) or _QUANTITY.fullmatch(text.strip()) is not None


def globs_in(answer: str) -> list[str]:
    """Returns the paths and globs that an answer lists.

    A sentence gives none, because it may name a path in order to rule it out.
    """
    globs: list[str] = []
    for item in _LIST_SEPARATOR.split(answer):
        words = _WORD_OR_QUOTED_TEXT.findall(item)
        if len(words) == 1 and _is_conversation(item):
            return []
        if len(words) > 1 and not all(_SIGN_OF_A_PATH.search(word) for word in words):
            return []
        globs.extend(word.strip("`") for word in words)
    return globs


def command_in(answer: str) -> str | None:
    """Returns the text in backticks, or else the whole answer unless it is a sentence."""
    if quoted := _QUOTED_TEXT.search(answer):
        return quoted[1].strip() or None
    if _START_OF_A_SENTENCE.match(answer) or _is_conversation(answer):
        return None
    return answer
