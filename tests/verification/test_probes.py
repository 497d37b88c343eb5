"""The plan's probes are withheld from the worker, and from the code that it writes, until one fails."""

import json

import pytest

from tests.support.world import FIX, UNITTEST, UNITTEST_CALC
from tests.verification.contracts import confined, contract, criterion

PLAN = """
steps: [{id: S1, title: Fix add, criteria: [AC-001]}]
probes:
  - {criterion: AC-001, command: "python -c 'import calc; print(calc.add(4100, 23))'", expect: "4123"}
  - {criterion: AC-001, command: "python -c 'import calc; print(calc.add(5200, 0))'", expect: "5200"}
  - {criterion: AC-001, command: "python -c 'import calc; calc.add(None, 1)'", expect: {exit_code: 1},
     malformed_input: true}
"""


def behaviour(command):
    return criterion(command, kind="behavior", acting={"procedure": "Add two numbers"})


@pytest.mark.slow
def test_the_worker_is_shown_only_a_probe_that_has_failed(unittest_calc):
    worker = f"sh('git checkout -q calc.py'); edit('calc.py', 'a - b', 'a + min(b, 9)') if attempt == 1 else {FIX}"
    done = unittest_calc.approve(unittest_calc.player("impl", worker).planned(contract(behaviour(UNITTEST)), PLAN))
    first, second = map(json.dumps, unittest_calc.envelopes())
    assert done.state == "COMPLETED"
    assert "probes that you are not shown" in first
    assert ("4100" in first, "5200" in first) == (False, False)
    assert ("4100" in second, "5200" in second) == (True, False)


@pytest.mark.slow
@confined
def test_no_run_of_the_workers_code_can_read_the_plan(world):
    """The new test makes Geness run copies of the tree too. Each run notes the documents that it finds."""
    notes = world.folder / "notes/found"
    search = f"find .geness $TMPDIR/*/original/.geness -name plan.md >>{notes} 2>/dev/null; echo run >>{notes}"
    worker = f"{FIX}; append('tests/test_calc.py', '    def test_one(self):\\n        assert add(0, 1) == 1\\n')"
    searching = contract(behaviour(f"{search}; {UNITTEST}"), writable=[str(notes.parent)])
    planned = world.setup(UNITTEST_CALC).player("impl", worker).planned(searching, PLAN)
    world.approve(planned, "--no-run")
    notes.write_text("")
    assert world.gee("impl").state == "COMPLETED"
    lines = notes.read_text().split()
    # How often a deciding test is repeated depends on the clock.
    assert set(lines) == {"run"} and len(lines) >= 4
