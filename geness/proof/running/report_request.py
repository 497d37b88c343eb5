"""Gets a per-test report out of a command, without changing the command."""

import re
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager

from geness import runners
from geness.process.capture import KEPT_BYTES, Capture
from geness.runners import jest
from geness.runners.base import Invocation
from geness.runners.cases import UNNAMED, Case, stopped_by_a_test
from geness.runners.formats import junit, selection
from geness.runners.formats.files import LARGEST_REPORT, read_report

_STOPS_AT_A_FAILURE = re.compile(r"\s(-[qsv]*[xf][qsv]*|--(bail|exitfirst|maxfail|fail-?fast|stop-on-failure))\b")
# These run a script in each package of a workspace, and no variable makes them go on after a failure.
_STOPS_AT_A_FAILING_PACKAGE = re.compile(r"\byarn workspaces (run|foreach)\b|\blerna (run|exec)\b(?!.*--no-bail)")


class ReportRequest:
    """Asks every runner that one command may start for its report, and joins the answers.

    `invoked` holds the runners that the command names. After `cases`, `counted_by` names those that gave only counts.
    Building a request, `environment`, `refused` and `cases` all block.
    """

    def __init__(self, invocation: Invocation, has_unreported_tests: bool = False) -> None:
        self.invocation = invocation
        self._junit_file = invocation.scratch / "report.xml"
        self.invoked = runners.invoked_in(invocation.command)
        self.runs_tests = bool(self.invoked) or has_unreported_tests
        self.counted_by: list[str] = []

        commands = [invocation.command]
        for runner in self.invoked:
            commands.extend(map(invocation.project.read, runner.command_files))
        self._reached = runners.invoked_in("\n".join(commands))
        asked = [runner for runner in runners.RUNNERS if runner.always_asked or runner in self._reached]
        self._reports = [(runner, runner.report(invocation)) for runner in asked]

    @property
    def kept_bytes(self) -> int:
        """How much to keep from each end of the output. For some runners, the output is the report."""
        if any(report.is_printed for _, report in self._reports):
            return LARGEST_REPORT // 2
        return KEPT_BYTES

    @property
    def is_selected(self) -> bool:
        """Whether some runner left out tests because of the selection. It is known after the run."""
        return selection.was_followed(self.invocation.scratch)

    def environment(self, base: dict[str, str]) -> dict[str, str]:
        """Returns the environment for the next try of the command."""
        environment = base | dict(runners.every(lambda runner: runner.env.items()))
        environment["GENESS_JUNIT"] = str(self._junit_file)
        selection.ask(self.invocation, environment)
        for _, report in self._reports:
            report.ask(environment)
        return environment

    @contextmanager
    def listening(self) -> Iterator[None]:
        with ExitStack() as stack:
            for _, report in self._reports:
                stack.enter_context(report.listening())
            yield

    def refused(self, capture: Capture) -> bool:
        """Whether a runner refused the way in which it was asked, so that the command has to run again."""
        output = capture.text
        # Every report is told, since one refusal may concern several.
        answers = [report.ask_differently(output) for _, report in self._reports]
        return any(answers)

    def cases(self, output: str) -> list[Case] | None:
        """Returns the tests that the command ran, or None if it gave no report of any kind."""
        answers: dict[str, list[Case]] = {}
        for runner, report in self._reports:
            named = report.read(output)
            if named is not None:
                answers[runner.name] = named

        told_to_go_on = set(answers)
        written = self._written_cases()
        if written is None:
            answers |= self._counts(output, answers)
        elif not any(runner.replaces_junit and runner.name in answers for runner in runners.RUNNERS):
            answers["GENESS_JUNIT"] = written
        if not answers:
            return [] if self.is_selected else None

        cases = []
        for name, answer in answers.items():
            may_have_stopped = name not in told_to_go_on and _STOPS_AT_A_FAILURE.search(self.invocation.command)
            cases.extend(stopped_by_a_test(answer) if may_have_stopped else answer)
            if any(case.name == UNNAMED for case in answer):
                self.counted_by.append(name)
        if self._may_have_left_a_run_out(answers):
            return stopped_by_a_test(cases)
        return cases

    def _counts(self, output: str, answered: Collection[str]) -> dict[str, list[Case]]:
        """Reads the printed counts of the runners that gave no names."""
        expected = self.invoked
        if not answered:  # A config file may mention a runner that it doesn't run, so this is the last resort.
            expected = self._reached
        counts = {}
        for runner, report in self._reports:
            if runner in expected and runner.name not in answered:
                counted = report.count(output)
                if counted is not None:
                    counts[runner.name] = counted
        return counts

    def _written_cases(self) -> list[Case] | None:
        """Reads the JUnit XML or jest's JSON that the command wrote to $GENESS_JUNIT."""
        data = read_report(self._junit_file)
        if not data:
            return None
        if data.lstrip().startswith(b"{"):
            return jest.parse_json(self.invocation.project, data)
        return junit.parse(self.invocation.project, data)

    def _may_have_left_a_run_out(self, answered: Collection[str]) -> bool:
        """Whether a failure may have kept a later run from starting, as in `pytest unit && pytest integration`."""
        if _STOPS_AT_A_FAILING_PACKAGE.search(self.invocation.command):
            return True
        started: list[str] = []
        for step in re.split(r"&&|\n", self.invocation.command):
            started.extend(runner.name for runner in runners.invoked_in(step)[:1])
        each_one_answered = len(set(started)) == len(started) and set(started) <= set(answered)
        return len(started) > 1 and not each_one_answered
