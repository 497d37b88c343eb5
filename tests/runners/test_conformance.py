"""Each real runner is taken through the same situations: before a fix, after it, and after a test is dropped."""

import shutil

import pytest

from tests.runners.projects import Project
from tests.runners.situations import SUITES
from tests.verification.outside import lend_node_runners


def every_situation():
    for suite in SUITES:
        for situation in suite.situations:
            installed = pytest.mark.skipif(not shutil.which(suite.program), reason=f"{suite.program} is not installed")
            yield pytest.param(suite, situation, id=f"{suite.runner}: {situation.name}", marks=installed)


def with_moved_lines(files):
    return {name: f"\n\n{text}" for name, text in files.items()}


@pytest.mark.parametrize(("suite", "situation"), list(every_situation()))
def test_a_fix_loses_no_test_and_a_dropped_test_is_missing(tmp_path, suite, situation):
    project = Project(tmp_path / "calc", suite.files | situation.files)
    if suite.program == "npm":
        lend_node_runners(project.root)
    command = f"{suite.command} {situation.options}"

    before = project.run(command)
    failing = project.compare(before, before).failing
    assert before.run.exit_code != 0
    assert len(failing) == len(situation.failing), (failing, before.output)
    for file, ending in situation.failing:
        assert any(test.file == file and test.name.endswith(ending) for test in failing), (ending, failing)
    assert all(test.failed_before and test.unloaded == situation.unloaded for test in failing), failing

    project.write(suite.fix | with_moved_lines(situation.files))
    fixed = project.run(command)
    summary = project.compare(fixed, before)
    assert fixed.run.replace(tests=summary).failure_reason is None, fixed.output
    assert (summary.missing, summary.newly_skipped, summary.skipped) == ((), (), situation.skipped)
    assert all(case.file and (project.root / case.file).is_file() for case in fixed.cases), fixed.cases
    assert len({case.name for case in fixed.cases}) == len(fixed.cases)

    project.write(situation.dropped)
    (missing,) = project.compare(project.run(command), before).missing
    assert missing.name.endswith(situation.lost)
