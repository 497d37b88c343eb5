"""The judge's whole answer on a change with no task: every row, the status of each file, and the outcome."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import get_args

from geness_actors.verifier import accounting, blame, comparing, detection, judge
from geness_actors.verifier.criteria import judge_check
from geness_actors.verifier.waivers import Waivable, Waivers
from geness_protocols.proof.check import Check, Comparison
from geness_protocols.proof.evidence import Observation, TestStrength
from geness_protocols.proof.policy import CriterionPolicy, History, Policy
from geness_protocols.proof.verdict import FileStatus, Judgment, NoteKind, ProofResult, ProofRow, Result, Violation
from geness_protocols.value import listed
from geness_protocols.wording import tr, tr_noop, tr_plural

_MAX_ROWS_OF_A_KIND = 20
_SUBJECT_OF_RULE = {
    "protected": "test run",
    "scope": "scope",
    "changed_expectation": "old tests",
    "still_failing": "old tests",
    "unverified": "old tests",
    "weakened": "weakened",
    "lost_test": "weakened",
    "hard_coded": "hard-coded",
    "untested": "untested",
    "stand_in": "build",
    "ignored_file": "ignored file",
    "review": "review",
    "earlier_task": "review",
}
_SUBJECT_OF_NOTE: dict[NoteKind, str] = {
    "new_exception": "now raises",
    "behavior": "behavior",
    "not_run": "not run",
    "known_failure": "known failure",
    "flaky": "flaky",
    "loosened": "worth a look",
    "tested_literal": "worth a look",
    "test_setup": "worth a look",
    "unused": "not checked",
    "not_checked": "not checked",
    "not_compared": "not checked",
}
_WHY_NOT_PROVED = {
    "checks": tr_noop("a check fails"),
    "test run": tr_noop("the change interferes with the test run"),
    "old tests": tr_noop("an old test no longer holds"),
    "weakened": tr_noop("a test was lost or weakened"),
    "hard-coded": tr_noop("an answer looks hard-coded"),
    "untested": tr_noop("no test shows the changed behavior"),
    "build": tr_noop("the tests ran a build in place of the source"),
    "ignored file": tr_noop("the change needs a file that Git ignores"),
    "detection": tr_noop("no test detects the change"),
}


def judge_proof(
    policy: Policy, seen: Observation, history: History, strength: TestStrength | None = None
) -> ProofResult:
    if seen.runs or policy.has_contract:
        judgment = judge.judge_change(policy, seen, history)
    else:
        is_inert = all(change.inert for change in seen.changes)
        judgment = Judgment(outcome="APPROVED" if is_inert else "BLOCKED", criteria=())
    writer = _RowWriter(policy, seen, history, judgment)
    rows = _capped(writer.rows(strength))
    if judgment.outcome != "APPROVED" and not any(row.fails for row in rows):
        unproved = [result.reason for result in judgment.criteria if result.verdict != "PASS"]
        rows.append(ProofRow(subject="checks", verdict="FAIL", reason=listed(unproved) or tr("no check was run")))
    return ProofResult(judgment=judgment, rows=tuple(rows), files=writer.files, summary=writer.summary(rows))


def _capped(rows: Iterable[ProofRow]) -> list[ProofRow]:
    """Keeps the first rows of each kind, and adds one that says how many are left out."""
    by_kind: dict[tuple[str, Result, str | None], list[ProofRow]] = {}
    for row in rows:
        by_kind.setdefault((row.subject, row.verdict, row.criterion), []).append(row)
    kept = []
    for (subject, verdict, _), of_kind in by_kind.items():
        kept += of_kind[:_MAX_ROWS_OF_A_KIND]
        if len(of_kind) > _MAX_ROWS_OF_A_KIND:
            reason = tr("and {count} more", count=len(of_kind) - _MAX_ROWS_OF_A_KIND)
            kept.append(ProofRow(subject=subject, verdict=verdict, reason=reason))
    return kept


def _passed(subject: str, reason: str) -> ProofRow:
    return ProofRow(subject=subject, verdict="PASS", reason=reason)


def _noted(subject: str, reason: str) -> ProofRow:
    return ProofRow(subject=subject, verdict="NOT_RUN", reason=reason)


@dataclass(frozen=True)
class _RowWriter:
    policy: Policy
    seen: Observation
    history: History
    judgment: Judgment

    def rows(self, strength: TestStrength | None) -> Iterator[ProofRow]:
        yield from self._waived()
        check_rows = list(self._checks())
        yield from check_rows
        findings = [self._finding(each) for each in self._standing]
        # While a check fails, the lack of a finding shows little.
        checks_pass = bool(self.seen.runs) and not any(row.fails for row in check_rows)
        for subject in dict.fromkeys(["frozen files", *_SUBJECT_OF_RULE.values()]):
            found = [row for row in findings if row.subject == subject]
            yield from found or self._without_a_finding(subject, checks_pass)
        if checks_pass and not self.policy.has_contract:
            yield from self._detection()
        yield from self._strength(strength)
        yield from self._notes()

    @cached_property
    def files(self) -> dict[str, FileStatus]:
        return {change.path: accounting.status_of(change, self.seen) for change in self.seen.changes}

    @cached_property
    def _standing(self) -> list[Waivable]:
        return [*self.judgment.violations, *self.judgment.findings]

    @cached_property
    def _waivers(self) -> Waivers:
        return Waivers(self.policy.waivers, self._standing)

    @cached_property
    def _is_undetected(self) -> bool:
        return detection.is_source_change_undetected(self.policy, self.seen, self.history)

    def _waived(self) -> Iterator[ProofRow]:
        for note in self.judgment.notes_of("waived"):
            yield ProofRow(subject="waived", verdict="NOT_RUN", reason=str(note), path=note.path, line=note.line)
        refactoring = self.policy.refactoring
        if refactoring and self._is_undetected and not comparing.inputs_with_same_behavior(self.seen):
            reason = tr(
                "No test detects the change. It is declared a refactoring by {declared_by}",
                declared_by=refactoring.declared_by,
            )
            yield _noted("waived", f"{reason}: {refactoring.why}" if refactoring.why else f"{reason}.")

    def _checks(self) -> Iterator[ProofRow]:
        if not self.seen.runs and not self.policy.has_contract:
            yield _noted("checks", tr("only documents changed, so nothing was run"))
            return
        for criterion in self.policy.criteria:
            for check in criterion.checks:
                yield self._check(criterion, check)
            if self.policy.has_contract and criterion.id in self.judgment.undetected:
                reason = tr("no test fails on the base and passes now")
                yield ProofRow(subject="detection", verdict="FAIL", reason=reason, criterion=criterion.id)

    def _check(self, criterion: CriterionPolicy, check: Check) -> ProofRow:
        result = judge_check(check, criterion.is_guard, self.seen, self.history)
        if self.policy.has_contract:
            return ProofRow(subject=check.layer, verdict=result.verdict, reason=result.reason, criterion=criterion.id)
        reason = f"`{check.command}`: {result.reason}"
        run = self.seen.last_run_of(check.key)
        if result.verdict != "PASS" and run and any(denial.needs == "network" for denial in run.denials):
            reason += tr(". To allow that, pass --network")
        # In a proof, a row that neither passes nor fails is a note.
        verdict: Result = "PASS" if result.verdict == "PASS" else "FAIL"
        repairable = blame.must_mend_check(result, run, self.history.baselines.get(check.key), self.seen)
        return ProofRow(subject="checks", verdict=verdict, reason=reason, repairable=repairable)

    def _finding(self, finding: Waivable) -> ProofRow:
        subject = _SUBJECT_OF_RULE[finding.rule]
        if finding.rule == "protected" and self.policy.has_contract:
            subject = "frozen files"
        if isinstance(finding, Violation):
            path = finding.change.path
            place = f"{path}:{finding.line}" if finding.line else path
            reason = tr("{path} {reason}", path=place, reason=finding.reason) + finding.shown_difference
        else:
            path = finding.path
            reason = str(finding)
        waiver = None if self.policy.has_contract or finding.rule == "stand_in" else self._waivers.name_for(finding)
        row = ProofRow(subject=subject, verdict="FAIL", reason=reason, path=path, line=finding.line, waiver=waiver)
        return row.replace(repairable=blame.must_mend_finding(finding, self.seen))

    def _without_a_finding(self, subject: str, checks_pass: bool) -> Iterator[ProofRow]:
        if subject in ("frozen files", "scope") and self.policy.has_contract:
            count = len(self.seen.changes)
            yield _passed(
                subject,
                tr_plural("{count} changed file checked", "{count} changed files checked", count),
            )
        if not checks_pass:
            return
        if subject == "old tests":
            yield from self._old_tests_hold()
        elif subject == "weakened" and not self.judgment.notes_of("waived", "loosened"):
            yield _passed(subject, self._unless_accepted(tr("no test was removed, skipped or emptied")))
        elif subject == "hard-coded" and not self.judgment.notes_of("waived"):
            yield from self._nothing_hard_coded()

    def _old_tests_hold(self) -> Iterator[ProofRow]:
        """Yields no row unless the tests that ran show it."""
        seen = self.seen
        old_runs = [comparison.old_tests for comparison in seen.comparisons if comparison.old_tests]
        if not any(run.runs_tests for run in seen.last_runs):
            return
        if not any(change.edits_tests or change.is_test_setup for change in seen.changes):
            yield _passed("old tests", tr("no test was edited"))
        elif any(each.doubt for each in seen.comparisons) or not any(map(_shows_old_tests, seen.comparisons)):
            yield _noted("old tests", tr("they could not be run as they were"))
        elif self.policy.has_contract or not any(run.failing_names - self._failing_now for run in old_runs):
            yield _passed("old tests", self._unless_accepted(tr("as they were, they hold on the new code")))
        elif not self.judgment.notes_of("waived") and not self._standing:
            yield _noted("old tests", tr("they follow a renamed module or name, and expect what they did before"))

    @cached_property
    def _failing_now(self) -> set[str]:
        return {name for run in self.seen.last_runs for name in run.failing_names}

    def _nothing_hard_coded(self) -> Iterator[ProofRow]:
        sources = [change for change in detection.product_changes(self.seen) if change.how != "deleted"]
        if any(change.analysed for change in sources) or (self.policy.has_contract and not sources):
            yield _passed("hard-coded", tr("no answer was found that is pinned to a test's input"))
        elif sources:
            yield _noted("hard-coded", tr("no parser reads the changed source"))

    def _unless_accepted(self, statement: str) -> str:
        if self.judgment.notes_of("accepted"):
            return tr("{statement}, apart from what was accepted", statement=statement)
        return statement

    def _detection(self) -> Iterator[ProofRow]:
        if detection.is_only_a_missing_name(self.policy, self.seen, self.history):
            reason = tr(
                "Without the change the tests fail only because a new name can't be imported, compiled or found."
            )
            yield _noted("detection", reason)
            return
        for note in self.judgment.notes_of("detection"):
            yield _passed("detection", note.text)
        if not self._is_undetected:
            return
        inputs = comparing.inputs_with_same_behavior(self.seen)
        is_waived = self.judgment.outcome == "APPROVED"
        if inputs:
            yield _passed(
                "behavior", tr("every changed line ran, and old and new code agree on {inputs} inputs", inputs=inputs)
            )
        elif not is_waived and judge.lacks_a_detecting_test(
            self.policy, self.seen, self.history, self._standing, self._waivers
        ):
            first = detection.product_changes(self.seen)[0]
            paths = listed([change.path for change in detection.product_changes(self.seen)])
            reason = tr("no test fails without the change to {paths}. Add one that does", paths=paths)
            yield ProofRow(subject="detection", verdict="FAIL", reason=reason, path=first.path, waiver="")
        elif is_waived and not self.policy.refactoring:
            yield _noted("detection", tr("no test fails without the change, which was accepted"))

    def _strength(self, strength: TestStrength | None) -> Iterator[ProofRow]:
        if strength is None:
            return
        for mutant in strength.survivors:
            reason = tr(
                "{path}:{line}: no test fails with {description}",
                path=mutant.path,
                line=mutant.line,
                description=mutant.description,
            )
            yield ProofRow(subject="unnoticed", verdict="NOT_RUN", reason=reason, path=mutant.path, line=mutant.line)
        if strength.left_out:
            yield _noted("strength", strength.left_out)
        elif strength.mutants and not strength.survivors and not self.seen.not_run:
            yield _passed(
                "strength",
                tr(
                    "the tests noticed {noticed} of {tried} deliberate faults",
                    noticed=len(strength.mutants),
                    tried=len(strength.mutants),
                ),
            )

    def _notes(self) -> Iterator[ProofRow]:
        for note in self.judgment.notes_of("accepted"):
            yield _passed("accepted", str(note))
        for kind, subject in _SUBJECT_OF_NOTE.items():
            for note in self.judgment.notes_of(kind):
                yield ProofRow(subject=subject, verdict="NOT_RUN", reason=str(note), path=note.path, line=note.line)
        if any(run.sandbox is None and not run.check.artifact for run in self.seen.runs):
            yield _noted("sandbox", tr("the checks ran with no sandbox, so they could reach whatever you can"))
        if self.files:
            yield _noted("files", "; ".join(self._files_by_status()))

    def _files_by_status(self) -> Iterator[str]:
        for status in get_args(FileStatus):
            paths = [path for path in self.files if self.files[path] == status]
            if paths:
                yield f"{tr(status.replace('_', ' '))}: {listed(paths)}"

    def summary(self, rows: Sequence[ProofRow]) -> str:
        failing = [row for row in rows if row.fails]
        if failing:
            reasons = dict.fromkeys(tr(_WHY_NOT_PROVED.get(row.subject, _WHY_NOT_PROVED["checks"])) for row in failing)
            return tr("Not proved: {reasons}.", reasons=tr(", and ").join(reasons))
        unchecked = [path for path, status in self.files.items() if status == "not_checked"]
        if unchecked and "run" not in self.files.values():
            return tr("Nothing fails, but nothing shows that a check used {unchecked}.", unchecked=listed(unchecked))
        claim = self._claim(rows)
        if unchecked:
            return tr("Proved, apart from {unchecked}: {claim}.", unchecked=listed(unchecked), claim=claim)
        return tr("Proved: {claim}.", claim=claim)

    def _claim(self, rows: Sequence[ProofRow]) -> str:
        if not self.seen.runs:
            return tr("only documents changed")
        if any(row.subject == "waived" for row in rows):
            return tr("the checks pass, with what the author waived")
        if self.judgment.notes_of("detection"):
            return tr("the checks pass, and a test detects the change")
        if comparing.inputs_with_same_behavior(self.seen):
            return tr("the checks pass, and the code behaves as before on the inputs tried")
        return tr("the checks pass, and no test has to detect this change")


def _shows_old_tests(comparison: Comparison) -> bool:
    """With no report, a run that fails on its coverage threshold doesn't show whether its tests pass."""
    run = comparison.old_tests
    return run is None or run.tests is not None or not run.below_coverage
