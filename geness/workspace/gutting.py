"""Whether an edit of a test file left a test that can no longer fail."""

import re
from itertools import pairwise

from geness_protocols import runners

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


def _reached(body: str) -> str:
    """Up to a return that nothing guards."""
    indent = re.search(r"\n([ \t]+)\S", body)
    return re.split(rf"(?m)^{indent[1]}return;?$", body)[0] if indent else body


def _has_subject(claim: str) -> bool:
    continues = claim.count("(") + claim.count("[") > claim.count(")") + claim.count("]")
    return continues or (bool(re.search(r"[^\W\d]", _CONSTANT.sub("", claim))) and not _EXCUSED.search(claim))


def _can_fail(body: str) -> bool:
    body = _reached(body)
    claims = _BY_HELPER.search(body) or _FAILS.search(body) or any(map(_has_subject, _CLAIM.findall(body)))
    return bool(claims) and not _SWALLOWED.search(body)


def _tests(text: str) -> dict[str, bool]:
    text = _REMARK.sub("", text.replace("\r\n", "\n"))
    found = [*_DECLARATION.finditer(text), None]
    return {
        this[0].strip(): _can_fail(text[this.end() : following and following.start()])
        for this, following in pairwise(found)
        if this
    }


def gutted(old: str, new: str) -> bool:
    """A test that could fail and now can't, under its own name or under a new one."""
    before, after = _tests(old), _tests(new)
    lost = sum(before.values()) > sum(after.values())
    return any(before.get(name, lost) for name, can_fail in after.items() if not can_fail)
