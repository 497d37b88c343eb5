"""The record at the end of `verification.md`, from which `gee check` repeats a proof.

`gee check --base` takes what a change did from Git. This record adds only what Git can't know: what the user decided.
"""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Literal

from pydantic import Field

from geness.store.migrations import refuse_newer
from geness_protocols.proof.changes import Change, key_of_test
from geness_protocols.proof.evidence import Observation
from geness_protocols.task.state import Task
from geness_protocols.value import Value, short_digest

DECISIONS_MARKER = "<!-- geness-decisions"

_VERSION = 2
_RECORD = re.compile(r"^<!-- geness-proof\n(.*?)\n-->\s*\Z", re.M | re.S)
_MAX_SOURCE_FILES = 200
_SHORT_HASH_LENGTH = 12


class Proof(Value):
    schema_version: Literal[2] = 2
    contract_digest: str
    plan_digest: str
    completed_at: str | None = None
    # How many tests each check passed, and which of a guard's tests already failed, by the check's key.
    tests: dict[str, int] = Field(default_factory=dict)
    known_failures: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    # The keys of the edits that the user made or accepted, and of the findings that they overruled.
    accepted: tuple[str, ...] = ()
    overruled: tuple[str, ...] = ()
    superseded: tuple[str, ...] = ()  # The earlier criteria that no longer apply, each as its task's id and its own.
    reviewed: bool = False
    # For each changed source file, the start of its hash and the id of its patch, with a space between.
    source: dict[str, str] = Field(default_factory=dict)
    source_left_out: int = 0

    def __str__(self) -> str:
        fields = {"schema_version": self.schema_version} | self.model_dump(exclude_defaults=True)
        text = json.dumps(fields, ensure_ascii=False).replace(">", r"\u003e")
        return f"<!-- geness-proof\n{text}\n-->"

    @property
    def decisions_marker(self) -> str:
        """A line for `run.md`, so that an edit to `verification.md` alone can't invent a decision of the user's."""
        decisions: list[object] = [self.accepted, self.overruled, self.known_failures]
        if self.superseded:
            decisions.append(self.superseded)
        if not any(decisions):
            return ""
        return f"{DECISIONS_MARKER} {short_digest(*decisions)} -->"

    def has_verified(self, change: Change) -> bool:
        """Whether a source file has the content that was verified, or differs from its base by the same lines."""
        if change.path not in self.source:
            return self.source_left_out > 0
        content, _, patch = self.source[change.path].partition(" ")
        return content == _short_hash(change) or patch == change.patch_id


class FirstProof(Value):
    """Version 1 of the record. Its hashes of frozen files and its by-products are read, and no longer trusted."""

    schema_version: Literal[1] = 1
    contract_digest: str
    plan_digest: str
    completed_at: str | None = None
    frozen: dict[str, str] = Field(default_factory=dict)
    accepted: dict[str, str] = Field(default_factory=dict)  # The start of each accepted file's hash.
    byproducts: tuple[str, ...] = ()
    tests: dict[str, int] = Field(default_factory=dict)

    def upgraded(self, full_hash: Callable[[str], str]) -> Proof:
        accepted = []
        for path, start_of_hash in self.accepted.items():
            if full_hash(path)[:24] == start_of_hash:
                accepted.append(f"{path}@{full_hash(path)}")
        return Proof(
            contract_digest=self.contract_digest,
            plan_digest=self.plan_digest,
            completed_at=self.completed_at,
            tests=self.tests,
            accepted=tuple(accepted),
            source_left_out=1,  # It named no source file, so nothing can be said about any.
        )


def parse_proof(text: str, name: str) -> Proof | FirstProof | None:
    """Returns the record that ends a `verification.md`, or None if there is no sound one."""
    start = max(0, text.rfind("\n<!-- geness-proof\n"))
    found = _RECORD.search(text[start:])
    if found is None:
        return None
    try:
        record = json.loads(found[1])
        version = record.get("schema_version", 1)
        refuse_newer(name, version, _VERSION)
        if version == 1:
            return FirstProof.model_validate(record)
        return Proof.model_validate(record)
    except (ValueError, AttributeError):
        return None


def proof_of(task: Task, users_edits: Sequence[str], portable: Callable[[str], str]) -> Proof | None:
    """`users_edits` holds the keys of the tests that the user had edited before the task, and not committed."""
    verdict = task.run.verdict
    seen = task.run.observation
    if verdict is None or seen is None:
        return None
    accepted = {*task.run.accepted, *users_edits, *_keys_of_settled_edits(task, seen.changes)}
    source = [change for change in seen.changes if change.kind == "source"]
    known_failures = {}
    for key, names in _known_failures(seen).items():
        known_failures[key] = tuple(map(portable, names))
    return Proof(
        contract_digest=verdict.contract_digest,
        plan_digest=verdict.plan_digest,
        completed_at=task.completed_at,
        tests={run.check.key: run.tests.passed for run in seen.last_runs if run.tests},
        known_failures=known_failures,
        accepted=tuple(sorted(map(portable, accepted))),
        overruled=tuple(map(portable, task.run.overruled)),
        superseded=tuple(each.name for each in seen.broken_criteria if each.key in task.run.overruled),
        reviewed=task.run.review is not None,
        source={change.path: f"{_short_hash(change)} {change.patch_id}" for change in source[:_MAX_SOURCE_FILES]},
        source_left_out=len(source[_MAX_SOURCE_FILES:]),
    )


def _short_hash(change: Change) -> str:
    return (change.portable_hash or change.hash)[:_SHORT_HASH_LENGTH]


def _known_failures(seen: Observation) -> dict[str, list[str]]:
    failures = {}
    for run in seen.last_runs:
        if run.has_only_known_failures:
            failures[run.check.key] = sorted(test.name for test in run.failing_tests)
    return failures


def _keys_of_settled_edits(task: Task, changes: Iterable[Change]) -> list[str]:
    """An edit is settled once an approval, or the step for tests, has frozen it."""
    keys = []
    for change in changes:
        is_plain_source = change.kind == "source" and task.execution.allows(change.path) and not change.edits_tests
        is_new_test = change.kind == "test" and change.how == "added"
        if not change.settled or is_plain_source or is_new_test:
            continue
        keys.append(change.key)
        keys.extend(key_of_test(change.path, edit.title, edit.after) for edit in change.tests if edit.before)
    return keys
