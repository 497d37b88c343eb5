"""The mistakes of a task's attempts, in the form in which lessons count them."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from geness import runners
from geness.languages import registry
from geness.lessons import search_terms
from geness.lessons.diagnosis import Diagnosis, normalised
from geness.store.files import write_private
from geness.supervisor.context import TaskContext
from geness_protocols.agreement.scope import filtered, matches
from geness_protocols.lesson import REVIEW, Failure, failure_of_test
from geness_protocols.proof.check import CheckRun
from geness_protocols.proof.evidence import Observation

_MOST_FAILURES = 5
_MOST_TESTS_PER_RUN = 3
_MOST_NEARBY_FILES = 30
# Two statements of a model are about the same mistake if this share of all their words is in both.
_SAME_WORDING = 0.75


@dataclass(frozen=True)
class Mistakes:
    """All of its methods block."""

    context: TaskContext

    def of_attempt(self, reported: Sequence[Failure]) -> tuple[Failure, ...]:
        """`reported` are the failures as an actor named them. Those of checks and of models are made more exact."""
        run = self.context.task.run
        failures = [self._in_a_models_words(each) for each in reported if each.command is None]
        if run.verdict and run.observation and run.verdict.outcome == "REVISE":
            failed_commands = {each.command for each in reported}
            failed = [each for each in run.observation.last_runs if each.check.command in failed_commands]
            failures += self.of_runs(each for each in failed if each.check.layer not in ("guard", "review"))
            diagnosis = self._diagnosis(run.observation)
            # A doubt about a criterion, or a failed probe, names no place in the code that a lesson could be about.
            changed = {change.path for change in run.observation.changes}
            placed = [finding for finding in run.verdict.findings if finding.line or finding.path in changed]
            failures += [self._as_known(diagnosis.of_finding(finding)) for finding in placed]
        return tuple({failure.fingerprint: failure for failure in failures}.values())[:_MOST_FAILURES]

    def of_runs(self, runs: Iterable[CheckRun]) -> Iterator[Failure]:
        task = self.context.task
        for run in (each for each in runs if each.failure_reason):
            diagnosis = self._diagnosis(task.run.observation or Observation(tree=""))
            is_guard = self.context.session.policy.is_guard(run.check)
            # What already failed under a guard is no mistake of this task's.
            tests = [test for test in run.failing_tests if not (is_guard and test.failed_before)]
            named = [test for test in tests if test.file or test.error]
            for test in named[:_MOST_TESTS_PER_RUN]:
                # An earlier release knew a lesson by its test, and that lesson keeps its id.
                by_its_test = failure_of_test(run, test)
                is_stored = self.context.memory.where(id=[by_its_test.fingerprint])
                yield by_its_test if is_stored else diagnosis.of_test(run, test)
            if not named and (tests or not run.failing_tests):
                # A silent guard may fail for any reason, so nothing shows that two of its failures are the same.
                yield from diagnosis.of_output(run, if_silent=task.run_id if is_guard else "")

    def _diagnosis(self, seen: Observation) -> Diagnosis:
        context = self.context
        tree = context.session.snapshot or context.session.scan()
        in_scope = filtered(tree.files, context.task.execution.allowed_scope)
        source = [path for path in in_scope if registry.is_supported(path) and not matches(path, runners.TESTS)]
        nearby = source if len(source) <= _MOST_NEARBY_FILES else []
        return Diagnosis(context.root, seen, nearby, context.evidence.output)

    def _in_a_models_words(self, failure: Failure) -> Failure:
        """A worker or the plan role that objects to a contract names no check, so only its reason tells the mistake."""
        reason = (self.context.task.note or "").partition(": ")[2]
        if failure.phase == "verify" or not reason:
            return failure
        return self._as_known(failure.replace(violated=normalised(reason), check=reason))

    def _as_known(self, failure: Failure) -> Failure:
        """Returns the failure of a lesson that says nearly the same words of the same place, if any does."""
        if failure.phase == "verify" and failure.command != REVIEW:
            return failure
        words = set(search_terms.word_terms(failure.violated))
        for record in self.context.memory.where(command=[failure.command or ""]):
            known = Failure.model_validate(record["failure"])
            known_words = set(search_terms.word_terms(known.violated))
            is_alike = len(words & known_words) >= _SAME_WORDING * len(words | known_words)
            if words and is_alike and (known.kind, known.place) == (failure.kind, failure.place):
                return known
        return failure

    def keep(self, attempt: int, failures: Sequence[Failure]) -> None:
        """They can be worked out only while the faulty code is there, and the next attempt needs them."""
        data = self.context.redactor.data([failure.model_dump(mode="json") for failure in failures])
        write_private(self.context.evidence.folder / f"mistakes-{attempt}", json.dumps(data).encode())

    def kept(self, attempt: int) -> tuple[Failure, ...]:
        try:
            data = json.loads((self.context.evidence.folder / f"mistakes-{attempt}").read_bytes())
            return tuple(map(Failure.model_validate, data))
        except (OSError, ValueError):
            return ()
