"""Whether an edit of a test file took the proof out of a test."""

import re
from collections.abc import Set
from itertools import pairwise

from geness import runners

_DECLARATION = runners.any_of(lambda runner: runner.declaration)
_REMARK = re.compile(r'""".*?"""|/\*\s.*?\*/|(?:^[ \t]*| +)(?:#(?![\[!])|//)[^\n]*', re.M | re.S)
_CLAIM = re.compile(r"(?:assert|expect|check|verif|should|raise|throw|warns|require\.|snapshot|compare)\w*(.*)", re.I)
_BY_HELPER = re.compile(r"(?:\bassert_\w+|\b(?:check|verify|expect_)\w*|\.expect)\(")
_FAILS = re.compile(r"\b(?:fail|Fail\w*|Fatal\w*|Errorf?|panic!?|unwrap)\(|\bassert False\b|\braise\b")
_CONSTANT = re.compile(
    r"""'[^']*'|"[^"]*"|(?:#|//).*|\.\w+|\b(?:\d\w*|[Tt]rue|[Ff]alse|None|null|not|is|in|and|or)\b"""
)
_EXCUSED = re.compile(r"(?:\bor|\|\|) +(?:[Tt]rue|1)\b|^\W*[Tt]rue +(?:or|\|\|)")
_SWALLOWED = re.compile(r"except(?: +(?:AssertionError|(?:Base)?Exception))?:\s*pass|catch *(?:\(\w*\))? *\{\s*\}")
_AGAINST_ITSELF = re.compile(r"\W*(\w.*?)\s*(?:===?|\bis\b|,|\)\.to\w+\(|\.\w*[eE]qual\w*\()\s*\1[\s);]*")
_METHOD = re.compile(r"^!?(?:\.\w+)*\(")
_GIVES_UP = re.compile(r"\breturn(?: None)?;?(?= *\}? *$)", re.M)
_ONLY_IF = re.compile(r"^([ \t]+)if\b.*[:{]\n(?:\1[ \t].*\n|\n)*+(?!\1(?:\} *)?el(?:se|if))", re.M)
_CALL = re.compile(r"\b(?!assert|expect|to[A-Z]|\w*[eE]qual|(?:test|it|if|in|not|and|or|async|function)\()(\w+)\(")
_LITERAL = re.compile(r""""[^"\n]*"|'[^'\n]*'|\b\d[\d.]*""")


def _reached(body: str) -> str:
    """Up to a return that nothing guards."""
    indent = re.search(r"\n([ \t]+)\S", body)
    return re.split(rf"(?m)^{indent[1]}return(?: \w+)?;?$", body)[0] if indent else body


def _has_subject(claim: str) -> bool:
    continues = claim.count("(") + claim.count("[") > claim.count(")") + claim.count("]")
    foregone = _EXCUSED.search(claim) or _AGAINST_ITSELF.fullmatch(_METHOD.sub("", claim))
    return continues or (bool(re.search(r"[^\W\d]", _CONSTANT.sub("", claim))) and not foregone)


def _can_fail(body: str) -> bool:
    body = _reached(body)
    claims = _BY_HELPER.search(body) or _FAILS.search(body) or any(map(_has_subject, _CLAIM.findall(body)))
    return bool(claims) and not _SWALLOWED.search(body)


def _weakened(old: str, new: str) -> bool:
    """Its claims are gone, or it has gained a way round them."""

    def always(body: str) -> bool:
        return bool(_FAILS.search(body)) or _can_fail(_ONLY_IF.sub("", body))

    gives_up = len(_GIVES_UP.findall(new)) > len(_GIVES_UP.findall(old))
    return _can_fail(old) and (not _can_fail(new) or gives_up or (always(old) and not always(new)))


def _hollow(body: str) -> bool:
    """It claims nothing and runs nothing. One that only runs the code may be there to see that nothing is raised."""
    return not (_can_fail(body) or _CALL.search(_reached(body)) or re.search(r"\bimport\b", body))


def _code(text: str) -> str:
    return _REMARK.sub("", text.replace("\r\n", "\n"))


def _tests(text: str) -> dict[str, str]:
    text = _code(text)
    found = [*_DECLARATION.finditer(text), None]
    return {
        this[0].strip(): text[this.end() : following and following.start()].rstrip() + "\n"
        for this, following in pairwise(found)
        if this
    }


def gutted(old: str, new: str) -> bool:
    """A test that could fail and now can't, under its own name or a new one; or new tests that are all empty."""
    before, after = _tests(old), _tests(new)
    fresh = [body for name, body in after.items() if name not in before]
    lost = sum(map(_can_fail, before.values())) > sum(map(_can_fail, after.values()))
    return (
        any(_weakened(before[name], after[name]) for name in before.keys() & after.keys())
        or (lost and not all(map(_can_fail, fresh)))
        or (bool(fresh) and all(map(_hollow, fresh)))
    )


def swapped(old: str, new: str, renamed: Set[str]) -> bool:
    """A test whose place is taken by one with neither its calls nor its values.

    `renamed` holds the words that the change of the source brought or took away, which the tests may follow.
    """
    before, after = _tests(old), _tests(new)
    edited = _code(new)
    for body in set(before.values()) & set(after.values()):
        edited = edited.replace(body.rstrip(), "")
    calls, values = set(_CALL.findall(edited)), set(_LITERAL.findall(edited))

    def carried_on(body: str) -> bool:
        own_calls, own_values = set(_CALL.findall(body)), set(_LITERAL.findall(body))
        same_values = 2 * len(own_values & values) > len(own_values)
        return not own_calls or bool(own_calls & calls or (own_calls | calls) & renamed) or same_values

    replaced = [body for name, body in before.items() if name in after or after.keys() - before.keys()]
    return not all(carried_on(body) for body in replaced if body not in after.values())
