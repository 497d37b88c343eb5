"""Test strength is advice: it names the changed lines that no test notices, within its time."""

import pytest

from tests.gauntlet.projects import FIX_JS, NODE
from tests.verification.contracts import confined, report_of

pytestmark = confined

UNTESTED = "append('calc.js', 'exports.half = (a) => a / 2;\\nconsole.log(\"loaded\", 1 + 1);\\n')"


def built(world, worker, seconds, project=NODE):
    world.configure(strength={"max_seconds": seconds})
    done = world.setup(project.files).player("impl", worker).build(project.contract)
    assert (done.state, done["task"]["attempts"]) == ("COMPLETED", 1), done
    return report_of(world, done)


@pytest.mark.slow
def test_a_changed_line_that_no_test_notices_is_listed_and_logging_is_not_tried(world):
    report = built(world, FIX_JS + UNTESTED, 120)
    assert "The tests noticed 1 of 2" in report
    assert "- calc.js:3: no test fails with " in report
    assert (world.root / "calc.js").read_text().count("a / 2") == 1


@pytest.mark.slow
def test_at_most_seven_lines_are_tried_and_the_rest_is_counted(world):
    worker = FIX_JS + "for n in range(9): append('calc.js', f'exports.f{n} = (a) => a * {n + 3};\\n')"
    report = built(world, worker, 120)
    assert "The tests noticed 1 of 7" in report
    assert "3 of 10 changed lines were not tried" in report


@pytest.mark.slow
def test_the_report_says_what_the_budget_left_out(world):
    report = built(world, FIX_JS + UNTESTED, 1, NODE.replace(command="sleep 1.1; node --test"))
    assert "seconds ran out. The setting strength.max_seconds gives them more" in report.replace("\\", "")


def test_a_budget_of_zero_turns_it_off(world):
    report = built(world, FIX_JS + UNTESTED, 0)
    assert "notice" not in report
    assert "tried" not in report
