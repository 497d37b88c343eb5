"""Matches the author's waivers with findings, and names the waiver that would clear each finding."""

import re
from collections import Counter
from collections.abc import Sequence

from geness_protocols.proof.policy import Waiver
from geness_protocols.proof.verdict import Objection, Violation

Waivable = Violation | Objection

# With more findings than this in one file, the way through that is shown is its path.
_MOST_NAMES_FOR_A_FILE = 2
_SEPARATORS = re.compile(r"::| > ")


def _path(finding: Waivable) -> str:
    return finding.change.path if isinstance(finding, Violation) else finding.path


def _name(finding: Waivable) -> str:
    """Returns the test or function that a finding is about, without the parameters of a single case."""
    if isinstance(finding, Objection):
        return finding.name
    return re.sub(r"(?<=\w)\[.*\]$", "", finding.test or "", flags=re.S)


def _last_name(finding: Waivable) -> str:
    if isinstance(finding, Objection):
        return finding.name.rpartition(".")[2]
    return _SEPARATORS.split(_name(finding))[-1]


class Waivers:
    """`findings` are all that were raised, among which a short name has to be unique."""

    def __init__(self, waivers: Sequence[Waiver], findings: Sequence[Waivable]) -> None:
        self._by_name = {waiver.name.removeprefix("./").rstrip("/"): waiver for waiver in waivers if waiver.name}
        subjects = {(_path(finding), _name(finding), _last_name(finding)) for finding in findings}
        self._uses_of_last_name = Counter(last_name for _, _, last_name in subjects)
        self._names_in_file = Counter(path for path, _, _ in subjects)

    def of(self, finding: Waivable) -> Waiver | None:
        names = [f"{_path(finding)}::{_name(finding)}"]
        if isinstance(finding, Violation) and finding.test:
            names.append(f"{_path(finding)}::{finding.test}")
        if self._has_unique_last_name(finding):
            names.append(_last_name(finding))
        if _name(finding) != _last_name(finding):
            names.append(_name(finding))
        return next((self._by_name[name] for name in names if name in self._by_name), self.of_path(_path(finding)))

    def of_path(self, path: str) -> Waiver | None:
        """A folder stands for the files in it."""
        while path and path not in self._by_name:
            path = path.rpartition("/")[0]
        return self._by_name.get(path)

    def name_for(self, finding: Waivable) -> str:
        """Returns the shortest name that waives a finding, and that fits on one line of a commit message."""
        name = _name(finding)
        is_plain = name.isprintable() and name == name.strip() and "`" not in name and "…" not in name
        if not name or not is_plain or self._names_in_file[_path(finding)] > _MOST_NAMES_FOR_A_FILE:
            return _path(finding)
        if self._has_unique_last_name(finding):
            return _last_name(finding)
        return f"{_path(finding)}::{name}"

    def _has_unique_last_name(self, finding: Waivable) -> bool:
        return bool(_last_name(finding)) and self._uses_of_last_name[_last_name(finding)] == 1
