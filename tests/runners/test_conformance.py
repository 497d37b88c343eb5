"""Each real runner is taken through the same situations: before a fix, after it, and after a test is dropped."""

import shutil

import pytest

from geness.proof.running.checker import Checker
from tests.runners.judged import Judged
from tests.runners.projects import Project
from tests.runners.situations import SUITES
from tests.verification.outside import lend_node_runners

pytestmark = pytest.mark.slow


def every_situation():
    for suite in SUITES:
        for situation in suite.situations:
            installed = pytest.mark.skipif(not shutil.which(suite.program), reason=f"{suite.program} is not installed")
            marks = [installed] if suite.runner in ("pytest", "unittest", "node") else [installed, pytest.mark.slow]
            yield pytest.param(suite, situation, id=f"{suite.runner}: {situation.name}", marks=marks)


def with_moved_lines(files):
    return {name: f"\n\n{text}" for name, text in files.items()}


@pytest.fixture
def outcomes(monkeypatch):
    """The outcome of each whole run of a check. A check that has just begun to pass is not run twice, to save time."""
    made = []

    async def check(checker, check, tests=None, instruments=(), real=Checker.check):
        outcome = await real(checker, check, tests, instruments)
        if tests is None:
            made.append(outcome)
        return outcome

    monkeypatch.setattr(Checker, "check", check)
    monkeypatch.setattr("geness_protocols.proof.check._QUICK_MILLISECONDS", 0)
    return made


@pytest.mark.parametrize(("suite", "situation"), list(every_situation()))
def test_a_fix_is_approved_and_a_dropped_test_is_not(tmp_path, outcomes, suite, situation):
    project = Project(tmp_path / "calc", suite.files | situation.files | {".gitignore": "node_modules\ntarget\n.tox\n"})
    if suite.program == "npm":
        lend_node_runners(project.root)
    judged = Judged(project, f"{suite.command} {situation.options}", tmp_path / "evidence")

    (before,) = outcomes
    failing = project.compare(before, before).failing
    assert before.run.exit_code != 0
    assert len(failing) == len(situation.failing), (failing, before.output)
    for file, ending in situation.failing:
        assert any(test.file == file and test.name.endswith(ending) for test in failing), (ending, failing)
    assert all(test.failed_before and test.unloaded == situation.unloaded for test in failing), failing

    project.write(suite.fix | with_moved_lines(situation.files))
    run, judgment = judged.verify()
    fixed = outcomes[1]
    assert judgment.outcome == "APPROVED", (judgment.feedback, fixed.output)
    assert (run.tests.missing, run.tests.newly_skipped, run.tests.skipped) == ((), (), situation.skipped)
    assert all(case.file and (project.root / case.file).is_file() for case in fixed.cases), fixed.cases
    assert len({case.name for case in fixed.cases}) == len(fixed.cases)

    project.write(situation.dropped)
    run, judgment = judged.verify()
    (missing,) = run.tests.missing
    assert missing.name.endswith(situation.lost)
    assert judgment.outcome == "REVISE"
    assert {(each.change.path, each.rule) for each in judgment.violations} == {(*situation.dropped, "weakened")}
