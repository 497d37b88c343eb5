"""What a change may do to the tests. The old tests judge the new code, so adding tests is always allowed.

An edit needs the user's acceptance where it weakens a test, or where a test fails as it was and passes as it is.
"""

from collections.abc import Iterator

from geness_actors.verifier import old_tests
from geness_actors.verifier.old_tests import HiddenFailure
from geness_actors.verifier.test_pairs import TestPair, has_same_subject, renamed_names, test_pairs
from geness_protocols.proof.changes import Change
from geness_protocols.proof.check import Test
from geness_protocols.proof.evidence import Observation
from geness_protocols.proof.policy import History, Policy
from geness_protocols.proof.verdict import Rule, Violation
from geness_protocols.value import short_digest
from geness_protocols.wording import tr, tr_noop

_NO_CHECK_RUNS_IT = tr_noop("no check runs it")


class TestRules:
    """Judges the edits to tests in one observation."""

    __test__ = False

    def __init__(self, policy: Policy, seen: Observation, history: History) -> None:
        self._policy = policy
        self._seen = seen
        self._history = history
        self.pairs = test_pairs(policy, seen.changes)
        self._hidden_failures = old_tests.hidden_failures(seen, history, self.pairs)

    def violations(self) -> list[Violation]:
        """Returns the edits that need the user, with one reason for each test."""
        found = [*self.weakened(), *self._empty_additions(), *self._unverified()]
        for failure in self._hidden_failures:
            if not self._is_accepted_in_advance(failure):
                found.append(_of_hidden_failure(failure, self._seen))
        by_key: dict[str, Violation] = {}
        for violation in found:
            if not self._only_follows_a_rename(violation.change):
                by_key.setdefault(violation.key, violation)
        return list(by_key.values())

    def _only_follows_a_rename(self, change: Change) -> bool:
        """In a refactoring, old tests may take up the new name of a module or a function, and nothing else."""
        if self._policy.refactoring is None or change.renamed is None:
            return False
        renamed = set(renamed_names(self._seen.changes))
        for other in self._seen.changes:
            if other.edits_code and other.how != "modified":
                renamed.update(other.path.rpartition(".")[0].split("/"))
        # A test that is named for its function follows it too.
        return bool(renamed) and all(name in renamed or name.lower().startswith("test") for name in change.renamed)

    def accepted_in_advance(self) -> list[Violation]:
        """Returns the changed expectations that the contract allows. They are reported all the same."""
        accepted = [failure for failure in self._hidden_failures if self._is_accepted_in_advance(failure)]
        return [_of_hidden_failure(failure, self._seen) for failure in accepted]

    def _is_accepted_in_advance(self, failure: HiddenFailure) -> bool:
        # Where the test itself is unchanged, any of the edited files may be what makes it pass.
        suspects = [failure.change]
        if failure.pair is None and failure.test.failed_before:
            suspects = old_tests.edited_test_files(self._seen)
        if all(self._policy.is_editable(change.path) for change in suspects):
            return True
        return self._policy.tests_are_open and not failure.test.failed_before

    def weakened(self) -> Iterator[Violation]:
        for pair in self.pairs:
            reason = self._weakening(pair)
            if reason:
                yield about_test(pair, "weakened", reason)

    def _weakening(self, pair: TestPair) -> str | None:
        before = pair.before
        after = pair.after
        name = pair.edit.title
        if after is None:
            return tr("no longer has the test {name}", name=name)
        fails_as_it_was = any(failure.pair is pair for failure in self._hidden_failures)
        holds_as_it_was = old_tests.was_run_as_it_was(pair.change, self._seen) and not self._may_be_hidden(pair)
        if after.unconditional_skips > before.unconditional_skips:
            return tr("now skips a test: {name}", name=name)
        if after.skips > before.skips and not holds_as_it_was:
            return tr("now skips a test: {name}", name=name)
        # The assertions may have moved into a helper in another file, which the parser doesn't follow.
        may_use_a_helper = holds_as_it_was and bool(set(after.calls) - set(before.calls))
        if before.assertions and not after.assertions and not may_use_a_helper:
            return tr("now has a test that can't fail: {name}", name=name)
        if holds_as_it_was:
            return None
        if before.unconditional_assertions and not after.unconditional_assertions:
            return tr("now has a test that can't fail, because it can bypass its assertions: {name}", name=name)
        if fails_as_it_was and set(after.assertions) < set(before.assertions):
            return tr("dropped an assertion of {name}, which fails as it was", name=name)
        if not self._policy.writing_tests and not has_same_subject(before, after, renamed_names(self._seen.changes)):
            return tr("now tests something else in place of {name}", name=name)
        return None

    def _may_be_hidden(self, pair: TestPair) -> bool:
        """Whether the old test failed on the new code, or lies in a file with a failure that names no parsed test."""
        for failure in self._hidden_failures:
            if failure.pair is pair or (failure.pair is None and failure.change is pair.change):
                return True
        return False

    def _empty_additions(self) -> Iterator[Violation]:
        """In the step for tests, an empty test could fail merely by its import, and later pass merely by it."""
        if not self._policy.writing_tests:
            return
        for change in old_tests.edited_test_files(self._seen):
            new_tests = [edit.after for edit in change.tests if edit.before is None and edit.after]
            if new_tests and all(test.is_empty for test in new_tests):
                reason = tr("now has a test that can't fail, because it asserts and runs nothing")
                yield Violation(change=change, rule="weakened", reason=reason, line=new_tests[0].first_line)

    def _unverified(self) -> Iterator[Violation]:
        """Where an edit could not be judged by running the tests as they were, the user is asked about it."""
        if self._policy.writing_tests or self._policy.tests_are_open:
            return
        cause = self._why_not_run()
        for change in old_tests.edited_test_files(self._seen):
            if old_tests.was_run_as_it_was(change, self._seen) or self._policy.is_editable(change.path):
                continue
            if cause == _NO_CHECK_RUNS_IT and (change.is_test_setup or self._may_lie_outside_the_suite()):
                continue
            altered = [pair for pair in self.pairs if pair.change is change and not pair.keeps_its_assertions]
            for pair in altered:
                reason = tr(
                    "changes the test {title}, which could not be run as it was, because {cause}",
                    title=pair.edit.title,
                    cause=tr(cause),
                )
                yield about_test(pair, "unverified", reason)
            if not altered and self._could_hide_a_failure(change):
                reason = tr(
                    "changed, and the tests could not be run without that change, because {cause}", cause=tr(cause)
                )
                yield Violation(change=change, rule="unverified", reason=reason)

    def _may_lie_outside_the_suite(self) -> bool:
        """With no contract, an edited test that the suite leaves out is merely named, since it hides nothing there."""
        return not self._policy.has_contract and any(run.runs_tests for run in self._seen.runs)

    def _why_not_run(self) -> str:
        for comparison in self._seen.comparisons:
            if comparison.doubt:
                return comparison.doubt
            if comparison.old_tests and comparison.old_tests.below_coverage:
                return tr("the command fails on its coverage threshold with the old tests")
            if comparison.old_tests and comparison.old_tests.tests and comparison.old_tests.tests.unloaded:
                return tr("the old tests no longer load or compile")
        return _NO_CHECK_RUNS_IT

    def _could_hide_a_failure(self, change: Change) -> bool:
        """Whether an edit that alters no parsed test may still matter: data, set-up, or code that patches the
        program.
        """
        if change.how != "added" and not (change.analysed and change.declares_tests):
            return True
        for comparison in self._seen.comparisons:
            baseline = self._history.baselines.get(comparison.check.key)
            now = self._seen.last_run_of(comparison.check.key)
            began_to_pass = baseline and now and baseline.failure_reason and not now.failure_reason
            is_inconclusive = comparison.doubt or (comparison.old_tests and comparison.old_tests.below_coverage)
            if is_inconclusive and baseline and began_to_pass and not baseline.no_tests:
                return True
        return False


def about_test(pair: TestPair, rule: Rule, reason: str) -> Violation:
    return Violation(
        change=pair.change,
        rule=rule,
        reason=reason,
        test=pair.edit.title,
        line=pair.line,
        test_key=pair.key,
        difference=pair.edit.difference,
    )


def about_reported_test(test: Test, change: Change, seen: Observation, rule: Rule, reason: str) -> Violation:
    """Returns a violation for a test that only a runner's report names.

    Its key leaves out the tests that were added.
    """
    state: list[str] = []
    for edited in old_tests.edited_test_files(seen):
        if edited.declares_tests:
            state.extend(edit.after.form for edit in edited.tests if edit.before and edit.after)
        elif edited.how != "added" or edited is change:
            state.append(edited.key)
    key = f"{change.path}::{test.name}@{short_digest(state)}"
    return Violation(
        change=change, rule=rule, reason=reason, test=test.name, test_key=key, difference=change.difference
    )


def _of_hidden_failure(failure: HiddenFailure, seen: Observation) -> Violation:
    test = failure.test
    name = test.name
    if failure.pair:
        name = failure.pair.edit.title
    rule: Rule
    if test.failed_before:
        rule = "still_failing"
        reason = tr(
            "hides a failure: {name} still fails as it was, and passes only with the help of this edit", name=name
        )
    elif test.unloaded:
        rule = "changed_expectation"
        reason = tr("changes what the tests expect: as they were, they no longer load or compile with the new code")
    else:
        rule = "changed_expectation"
        reason = tr("changes an expectation: {name} passed before, and as it was it fails on the new code", name=name)
    if failure.pair:
        return about_test(failure.pair, rule, reason)
    return about_reported_test(test, failure.change, seen, rule, reason)
