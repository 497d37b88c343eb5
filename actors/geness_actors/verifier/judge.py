"""The one judge. A task, `gee check`, `gee prove` and the gate all get their verdict from these pure functions."""

from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import TypeVar, cast

from geness_actors.verifier import (
    accounting,
    comparing,
    detection,
    file_rules,
    hard_coding,
    review,
    showing,
    tests_step,
)
from geness_actors.verifier.criteria import judge_check, judge_criterion
from geness_actors.verifier.lost_tests import lost_tests
from geness_actors.verifier.test_rules import TestRules
from geness_actors.verifier.waivers import Waivable, Waivers
from geness_protocols.proof.evidence import Observation, Review
from geness_protocols.proof.policy import CriterionPolicy, History, Policy, Waiver
from geness_protocols.proof.verdict import (
    CriterionResult,
    Feedback,
    Judgment,
    Note,
    Objection,
    VerdictOutcome,
    Violation,
)
from geness_protocols.value import listed, short_digest
from geness_protocols.wording import ENGLISH, current_language, speaking, tr, tr_noop

UNDETECTED = tr_noop("no test detects the change. Add a test that fails without it and passes with it")


Objected = TypeVar("Objected", bound=Violation | Objection)
Judge = Callable[[Policy, Observation, History], Judgment]


def _signed_in_english(judge: Judge) -> Judge:
    """A signature hashes the feedback, and a failure must be known again after the user changes their language."""

    @wraps(judge)
    def signed(policy: Policy, seen: Observation, history: History) -> Judgment:
        judgment = judge(policy, seen, history)
        if current_language() is ENGLISH:
            return judgment
        with speaking(ENGLISH):
            return judgment.replace(signature=judge(policy, seen, history).signature)

    return signed


def _with_english(find: Callable[[], list[Objected]]) -> list[Objected]:
    """Gives each objection its English wording too, by which an overruling and a lesson know it."""
    found = find()
    if current_language() is ENGLISH:
        return found
    with speaking(ENGLISH):
        wordings = [each.reason if isinstance(each, Violation) else each.text for each in find()]
    return [cast(Objected, each.replace(english=english)) for each, english in zip(found, wordings, strict=True)]


@_signed_in_english
def judge_change(policy: Policy, seen: Observation, history: History) -> Judgment:
    """Judges a finished change. If the policy needs a review, see `awaits_review` before relying on the result."""
    test_rules = TestRules(policy, seen, history)
    objections = _with_english(lambda: _distinct(_violations(policy, seen, test_rules)))
    raised = _with_english(lambda: _findings(policy, seen, history, test_rules))
    everything: list[Waivable] = [*objections, *raised]
    waivers = Waivers(policy.waivers, everything)
    waived = [(each, waiver) for each in everything if (waiver := waivers.of(each))]
    accepted = [violation for violation in objections if violation.is_accepted(history.accepted)]
    overruled = [finding for finding in raised if _is_overruled(finding, history)]
    violations = tuple(each for each in objections if not (each.is_accepted(history.accepted) or waivers.of(each)))
    findings = tuple(each for each in raised if not (_is_overruled(each, history) or waivers.of(each)))

    results = [judge_criterion(criterion, seen, history) for criterion in policy.criteria]
    results = [_with_objections(policy, seen, result, violations, findings) for result in results]
    unshown: tuple[str, ...] = ()
    current_review = _current_review(seen, history)
    if current_review and policy.needs_review:
        results = [_with_review(policy, result, current_review) for result in results]
        shown = [showing.with_its_tests(policy, result, seen, history, current_review) for result in results]
        required = {criterion.id for criterion in policy.required}
        unshown = tuple(
            new.id for old, new in zip(results, shown, strict=True) if new.verdict != old.verdict and new.id in required
        )
        results = shown
    feedback = [
        *_undo_requests(violations),
        *_other_repairs(policy, seen, history),
        *_repairs(policy, results),
        *(
            Feedback(subject=tr_noop("the change"), reason=str(each))
            for each in findings
            if not _about(each, policy, seen)
        ),
    ]

    # A missing test is worth a word only once everything else holds.
    undetected = unshown
    if not feedback:
        undetected = _undetected(policy, seen, history, results, everything, waivers)
        results = [_failing_if_undetected(result, undetected) for result in results]
        feedback = _repairs(policy, results)

    notes = [
        *(_waived_note(finding, waiver) for finding, waiver in waived),
        *(_accepted_note(violation, tr("The user accepted it")) for violation in accepted),
        *(_accepted_note(violation, tr("The contract allows it")) for violation in test_rules.accepted_in_advance()),
        *(_overruled_note(finding) for finding in overruled),
        *detection.detection_notes(policy, seen, history),
        *hard_coding.tested_literal_notes(seen, {finding.path for finding in raised if finding.rule == "hard_coded"}),
        *file_rules.test_setup_notes(policy, seen),
        *accounting.notes(
            seen, test_rules.pairs, {each.key for each in (*objections, *test_rules.accepted_in_advance())}
        ),
        *comparing.notes(seen, {(finding.path, finding.name) for finding in raised}),
    ]
    return Judgment(
        outcome=_outcome(policy, results, feedback),
        criteria=tuple(results),
        violations=violations,
        findings=findings,
        undetected=undetected,
        notes=tuple(dict.fromkeys(notes)),
        feedback=tuple(feedback),
        signature=_signature(seen, feedback),
    )


def awaits_review(policy: Policy, seen: Observation, history: History, judgment: Judgment) -> bool:
    """Whether the checks hold, so that the reviewer must be heard before there is a verdict."""
    if not policy.needs_review or judgment.feedback or _current_review(seen, history):
        return False
    required = {criterion.id for criterion in policy.required}
    return all(result.verdict in ("PASS", "NOT_RUN") for result in judgment.criteria if result.id in required)


@_signed_in_english
def judge_tests_step(policy: Policy, seen: Observation, history: History) -> Judgment:
    """Judges the first step of a `test-first` task. APPROVED means that its tests can be frozen."""
    test_rules = TestRules(policy, seen, history)
    objections = _with_english(
        lambda: _distinct(
            [*_violations(policy, seen, test_rules), *tests_step.corrected_tests(policy, seen, test_rules.pairs)]
        )
    )
    violations = tuple(violation for violation in objections if not violation.is_accepted(history.accepted))
    feedback = [*_undo_requests(violations), *tests_step.repairs(policy, seen, history)]
    undetected: tuple[str, ...] = ()
    if not feedback:
        undetected = tests_step.undetected_criteria(policy, seen)
        reason = tr("the new tests pass without the change, so they prove nothing")
        feedback = [Feedback(subject=criterion, reason=reason) for criterion in undetected]
    return Judgment(
        outcome="REVISE" if feedback else "APPROVED",
        criteria=tuple(CriterionResult(id=criterion.id, verdict="NOT_RUN") for criterion in policy.criteria),
        violations=violations,
        undetected=undetected,
        feedback=tuple(feedback),
        signature=_signature(seen, feedback),
    )


def _violations(policy: Policy, seen: Observation, test_rules: TestRules) -> list[Violation | Objection]:
    lost = lost_tests(policy, seen, test_rules.pairs)
    return [*file_rules.file_violations(policy, seen), *test_rules.violations(), *lost]


def _distinct(objections: Iterable[Violation | Objection]) -> list[Violation]:
    """Returns the violations, with the first reason that was found for each file or test."""
    by_key: dict[str, Violation] = {}
    for objection in objections:
        if isinstance(objection, Violation):
            by_key.setdefault(objection.key, objection)
    return list(by_key.values())


def _current_review(seen: Observation, history: History) -> Review | None:
    if history.review and history.review.tree == seen.tree:
        return history.review
    return None


def _findings(policy: Policy, seen: Observation, history: History, test_rules: TestRules) -> list[Objection]:
    lost = lost_tests(policy, seen, test_rules.pairs)
    findings = [objection for objection in lost if isinstance(objection, Objection)]
    compared = list(comparing.objections(seen, not detection.is_source_change_undetected(policy, seen, history)))
    # What running the code has found in a file needn't be said again from its syntax.
    pinned_files = {finding.path for finding in compared if finding.rule == "hard_coded"}
    findings.extend(finding for finding in hard_coding.hard_coded_answers(seen) if finding.path not in pinned_files)
    findings.extend([*compared, *accounting.objections(seen)])
    findings.extend(review.repeated_probe_findings(seen))
    current_review = _current_review(seen, history)
    if current_review and policy.needs_review:
        findings.extend(review.review_findings(policy, current_review))
    findings.extend(broken.objection for broken in seen.broken_criteria)
    optional = {criterion.id for criterion in policy.criteria if not criterion.required}
    return [finding for finding in dict.fromkeys(findings) if finding.criterion not in optional]


def _is_overruled(finding: Objection, history: History) -> bool:
    return finding.key in history.overruled or str(finding) in history.overruled


def _about(finding: Objection, policy: Policy, seen: Observation) -> list[str]:
    """Returns the criteria that a finding fails. One that fails none still keeps the change from being approved."""
    required = [criterion.id for criterion in policy.required]
    if finding.criterion in required:
        return [finding.criterion]
    if finding.rule in ("review", "earlier_task"):
        return []
    # The rules' own findings say that running the code proved less than it seems to.
    return [criterion.id for criterion in policy.required if _runs_the_code(criterion, seen)] or required


def _runs_the_code(criterion: CriterionPolicy, seen: Observation) -> bool:
    """It is false for a guard such as a linter, which no test and no answer of the program can sway."""
    for check in criterion.checks:
        runs_tests = any(run.runs_tests for run in seen.runs_of(check.key))
        if runs_tests or check.layer == "acting" or seen.comparison_of(check.key):
            return True
    return not criterion.is_guard


def _with_objections(
    policy: Policy,
    seen: Observation,
    result: CriterionResult,
    violations: tuple[Violation, ...],
    findings: tuple[Objection, ...],
) -> CriterionResult:
    """Takes the pass away from a criterion while a finding or a violation that concerns it stands."""
    criterion = next(each for each in policy.criteria if each.id == result.id)
    if not _runs_the_code(criterion, seen):
        violations = tuple(each for each in violations if each.rule in ("protected", "scope"))
    against = [finding for finding in findings if result.id in _about(finding, policy, seen)]
    if against and result.verdict != "INDETERMINATE":
        reasons = [str(finding) for finding in against]
        if result.verdict == "FAIL":
            reasons.append(result.reason)
        return result.replace(verdict="FAIL", reason="; ".join(reasons), repairable=True)
    if violations and result.verdict == "PASS":
        reason = tr("doesn't count, because {path} changed.", path=violations[0].change.path)
        return result.replace(verdict="INDETERMINATE", reason=reason, repairable=False)
    return result


def _with_review(policy: Policy, result: CriterionResult, current_review: Review) -> CriterionResult:
    is_required = any(criterion.id == result.id for criterion in policy.required)
    if is_required and result.verdict in ("PASS", "NOT_RUN"):
        return review.unless_unreviewed(result, current_review)
    return result


def _undetected(
    policy: Policy,
    seen: Observation,
    history: History,
    results: list[CriterionResult],
    raised: list[Waivable],
    waivers: Waivers,
) -> tuple[str, ...]:
    passing = [result.id for result in results if result.verdict == "PASS"]
    if len(passing) == len(results) and lacks_a_detecting_test(policy, seen, history, raised, waivers):
        return tuple(passing)
    return tuple(name for name in detection.undetected_criteria(policy, seen, history) if name in passing)


def lacks_a_detecting_test(
    policy: Policy, seen: Observation, history: History, raised: Sequence[Waivable], waivers: Waivers
) -> bool:
    """Whether no test detects a change of the product, and nothing else accounts for it."""
    if not detection.is_source_change_undetected(policy, seen, history) or policy.refactoring:
        return False
    # A finding of one of these kinds already says what changed, and its waiver is the author's word for that.
    is_explained = any(finding.rule in ("untested", "stand_in", "changed_expectation") for finding in raised)
    loses_an_old_test = any(each.old_tests and each.old_tests.regression for each in seen.comparisons)
    is_accepted = all(waivers.of_path(change.path) for change in detection.product_changes(seen))
    return not (is_explained or loses_an_old_test or is_accepted or comparing.inputs_with_same_behavior(seen))


def _failing_if_undetected(result: CriterionResult, undetected: tuple[str, ...]) -> CriterionResult:
    if result.id not in undetected:
        return result
    return result.replace(verdict="FAIL", reason=tr(UNDETECTED), repairable=True)


def _undo_requests(violations: tuple[Violation, ...]) -> list[Feedback]:
    """Returns one request for each file."""
    by_path: dict[str, list[Violation]] = {}
    for violation in violations:
        by_path.setdefault(violation.change.path, []).append(violation)
    requests = []
    for path, of_file in by_path.items():
        reason = listed(list(dict.fromkeys(violation.reason for violation in of_file)))
        only_tests = all(violation.test and violation.change.declares_tests for violation in of_file)
        requests.append(Feedback(subject=path, reason=reason, restore=True, only_tests=only_tests))
    return requests


def _other_repairs(policy: Policy, seen: Observation, history: History) -> list[Feedback]:
    """Returns what fails outside the criteria: an unchanged tree, and the guards of compiled lessons."""
    feedback = []
    if policy.needs_change and not seen.changes:
        feedback.append(
            Feedback(
                subject=tr_noop("the tree"), reason=tr("nothing has changed, and no task completes without a change")
            )
        )
    guards = [run.check for run in seen.last_runs if run.check.layer == "guard"]
    for guard in sorted(guards, key=lambda guard: guard.owner):
        result = judge_check(guard, False, seen, history)
        if result.verdict != "PASS":
            reason = tr("its guard `{command}` {reason}", command=guard.command, reason=result.reason)
            feedback.append(Feedback(subject=result.id, reason=reason, evidence=result.last_evidence))
    return feedback


def _repairs(policy: Policy, results: list[CriterionResult]) -> list[Feedback]:
    required = {criterion.id for criterion in policy.required}
    feedback = []
    for result in results:
        if result.id in required and result.verdict != "PASS" and result.repairable:
            feedback.append(Feedback(subject=result.id, reason=result.reason, evidence=result.last_evidence))
    return feedback


def _outcome(policy: Policy, results: list[CriterionResult], feedback: list[Feedback]) -> VerdictOutcome:
    if feedback:
        return "REVISE"
    required = {criterion.id for criterion in policy.required}
    if all(result.verdict == "PASS" for result in results if result.id in required):
        return "APPROVED"
    return "BLOCKED"


def _signature(seen: Observation, feedback: list[Feedback]) -> str:
    failed_runs = [run.signature for run in seen.runs if run.failure_reason]
    return short_digest([str(item) for item in feedback], failed_runs)


def _accepted_note(violation: Violation, by_whom: str) -> Note:
    text = tr("This file {reason}. {by_whom}.", reason=violation.reason, by_whom=by_whom)
    return Note(kind="accepted", path=violation.change.path, line=violation.line, text=text)


def _waived_note(finding: Waivable, waiver: Waiver) -> Note:
    if isinstance(finding, Violation):
        text = tr(
            "This file {reason}{shown_difference}. Waived by {declared_by}.",
            reason=finding.reason,
            shown_difference=finding.shown_difference,
            declared_by=waiver.declared_by,
        )
        return Note(kind="waived", path=finding.change.path, line=finding.line, text=text)
    text = tr(
        "{text}{shown_example}. Waived by {declared_by}.",
        text=finding.text.rstrip("."),
        shown_example=finding.shown_example,
        declared_by=waiver.declared_by,
    )
    return Note(kind="waived", path=finding.path, line=finding.line, text=text)


def _overruled_note(finding: Objection) -> Note:
    text = tr("{text}. Overruled by the user.", text=finding.text.rstrip("."))
    if finding.rule == "earlier_task":
        text = tr(
            "{text}{shown_example}. The user let this task supersede it.",
            text=finding.text,
            shown_example=finding.shown_example,
        )
    return Note(kind="accepted", path=finding.path, line=finding.line, text=text, english=finding.english)
