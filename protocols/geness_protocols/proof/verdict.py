"""What the verifier concludes from the evidence."""

from collections.abc import Collection
from typing import Literal

from geness_protocols.proof.changes import Change, Difference
from geness_protocols.replies import Finding
from geness_protocols.value import Value, added_field, digest
from geness_protocols.wording import tr, tr_noop

Result = Literal["PASS", "FAIL", "INDETERMINATE", "NOT_RUN"]
VerdictOutcome = Literal["APPROVED", "REVISE", "BLOCKED"]
Rule = Literal[
    "protected",  # The file may not change at all.
    "scope",  # The file is outside the allowed scope.
    "weakened",  # A test was removed, skipped, or can no longer fail.
    "still_failing",  # A test that failed before still fails as it was, and passes only as it was edited.
    "changed_expectation",  # A test that passed before fails as it was, and passes as it was edited.
    "unverified",  # A test was changed, and could not be run as it was.
]
ObjectionRule = Literal[
    "review",  # The reviewer raised it, or one of its probes failed.
    "lost_test",  # The source keeps a test from running.
    "hard_coded",
    "untested",  # A function behaves differently, and on no input that a test uses.
    "stand_in",  # The tests ran a build or an installed copy in place of the source.
    "ignored_file",  # The change needs a file that Git ignores.
    "earlier_task",  # A check of a completed task passed before the change, and fails now.
]
FileStatus = Literal["test", "inert", "run", "not_checked"]
NoteKind = Literal[
    "accepted",  # The user accepted it, during the task or in advance.
    "detection",  # How the tests were seen to detect the change.
    "known_failure",
    "tested_literal",  # The source compares with a literal from a test, which may well be honest.
    "test_setup",  # The set-up of the tests changed.
    "loosened",  # A test, a linter or a type checker asks for less than it did.
    "flaky",
    "unused",  # Nothing shows that a check used this changed file.
    "waived",
    "not_run",  # No test ran these changed lines.
    "behavior",  # Examples of what a function now does differently.
    "new_exception",  # The same, where the new code raises an exception and the old code returned.
    "not_compared",
    "not_checked",
]


class Violation(Value):
    """A change that the task may not make unless the user accepts it. `reason` completes a sentence about the file."""

    change: Change
    reason: str
    rule: Rule = "protected"
    test: str | None = None
    line: int = 0
    # For an objection to one test, an id of that test as it now is. It stays the same when other tests are added.
    test_key: str | None = None
    difference: Difference | None = added_field(None)
    english: str = added_field("")  # The reason, if it was worded in another language. A lesson is known by it.

    @property
    def key(self) -> str:
        """What the user's acceptance is recorded as."""
        return self.test_key or self.change.key

    @property
    def shown_difference(self) -> str:
        if self.difference is None or self.rule == "protected":
            return ""
        return tr(". Before: `{before}`. After: `{after}`", before=self.difference.before, after=self.difference.after)

    def is_accepted(self, accepted: Collection[str]) -> bool:
        whole_file_keys = (self.change.key, f"{self.change.path}@{self.change.hash}")
        return self.key in accepted or any(key in accepted for key in whole_file_keys)

    def __str__(self) -> str:
        return tr("{path} {reason}", path=self.change.path, reason=self.reason)


class Objection(Finding):
    """A finding that stands against the source. `name` is the function or test that it is about, if there is one."""

    rule: ObjectionRule = added_field("review")
    name: str = added_field("")
    example: str = added_field("")  # It is no part of the key, so that an overruling outlasts another example.
    english: str = added_field("")  # The text, if it was worded in another language.

    @property
    def key(self) -> str:
        """An overruling holds in every language."""
        return f"{self.path}: {self.english or self.text}"

    @property
    def shown_example(self) -> str:
        return f": {self.example}" if self.example else ""

    def __str__(self) -> str:
        return super().__str__() + self.shown_example


class Note(Value):
    """Something that the report should say, and that decides nothing."""

    kind: NoteKind
    text: str
    path: str | None = None
    line: int = 0
    english: str = added_field("")  # That of the overruled finding which the note is about.

    def __str__(self) -> str:
        if self.path and self.line:
            return f"{self.path}:{self.line}: {self.text}"
        if self.path:
            return f"{self.path}: {self.text}"
        return self.text


class CriterionResult(Value):
    id: str
    verdict: Result
    reason: str = ""
    evidence: tuple[str, ...] = ()
    repairable: bool = False
    tests: tuple[str, ...] = added_field(())  # The tests that detect the change, and that the reviewer chose for it.

    @property
    def last_evidence(self) -> str | None:
        return next(reversed(self.evidence), None)


class Feedback(Value):
    """One thing for the worker to repair.

    With `restore`, the subject is a file whose change must be undone. If `only_tests` is set too, that concerns only
    the tests that the reason names, and the rest of the change may stay.
    """

    subject: str
    reason: str
    evidence: str | None = None
    restore: bool = False
    only_tests: bool = False

    def __str__(self) -> str:
        # Any other subject is a path or an id.
        subject = tr(self.subject) if self.subject in (tr_noop("the change"), tr_noop("the tree")) else self.subject
        return f"{subject}: {self.reason}"


class Judgment(Value):
    """The result of the verifier's rules for one tree."""

    outcome: VerdictOutcome
    criteria: tuple[CriterionResult, ...]
    violations: tuple[Violation, ...] = ()
    # Objections to the source, from the reviewer or from the rules. The user can overrule them.
    findings: tuple[Objection, ...] = ()
    # The criteria that should have failed before the change, and whose tests pass with it and without it.
    undetected: tuple[str, ...] = ()
    notes: tuple[Note, ...] = ()
    feedback: tuple[Feedback, ...] = ()
    signature: str = ""  # It is equal for failures that are the same.

    def result(self, criterion: str) -> CriterionResult | None:
        return next((result for result in self.criteria if result.id == criterion), None)

    @property
    def only_breaks_earlier_tasks(self) -> bool:
        """Whether all that is left is to decide if the task supersedes some checks of completed ones."""
        is_all = bool(self.findings) and len(self.findings) == len(self.feedback)
        return is_all and all(finding.rule == "earlier_task" for finding in self.findings)

    def notes_of(self, *kinds: NoteKind) -> tuple[Note, ...]:
        return tuple(note for note in self.notes if note.kind in kinds)

    def violations_for_the_user(self, touched_by_worker: Collection[str]) -> tuple[Violation, ...]:
        """Returns the violations that no worker may be told to undo: they aren't its own, or undoing would lose
        data.
        """
        found = []
        for violation in self.violations:
            change = violation.change
            is_the_workers = change.path in touched_by_worker or change.kind == "runner"
            if not is_the_workers or not change.reversible:
                found.append(violation)
        return tuple(found)

    def violations_to_ask(self, touched_by_worker: Collection[str]) -> tuple[Violation, ...]:
        """Returns what one question is about. Accepting the user's own edits must not accept the worker's with them."""
        return self.violations_for_the_user(touched_by_worker) or self.violations


class ProofRow(Value):
    """One line of a proof. A row whose verdict is NOT_RUN is a note.

    `criterion` is set if the row is about one criterion. `waiver` is what to accept if the finding is meant, or an
    empty string if declaring a refactoring is the way through. A failure is `repairable` if the author of the change
    must mend it, whatever the change is for.
    """

    subject: str
    verdict: Result
    reason: str
    criterion: str | None = None
    path: str | None = None
    line: int = 0
    waiver: str | None = None
    repairable: bool = False

    @property
    def fails(self) -> bool:
        return self.verdict in ("FAIL", "INDETERMINATE")


class ProofResult(Value):
    """All that the judge has to say about a change with no task. It passes exactly if none of its rows fails."""

    judgment: Judgment
    rows: tuple[ProofRow, ...]
    files: dict[str, FileStatus]
    summary: str  # One sentence that says whether the change is proved, and why not.

    @property
    def passes(self) -> bool:
        return self.judgment.outcome == "APPROVED"


class Verdict(Judgment):
    """A judgment that is bound to a task's contract, plan and tree."""

    contract_digest: str
    plan_digest: str
    tree: str
    verifier: str
    at: str


def digest_of_violations(violations: tuple[Violation, ...]) -> str:
    return digest([[violation.key, violation.change.key] for violation in violations])
