"""The plan's probes are withheld from the worker, and from the code that it writes, until one fails."""

import json

from tests.support.world import CALC, FIX
from tests.verification.contracts import PYTEST, confined, contract, criterion

PLAN = """
steps: [{id: S1, title: Fix add, criteria: [AC-001]}]
probes:
  - {criterion: AC-001, command: "python -c 'import calc; print(calc.add(4100, 23))'", expect: "4123"}
  - {criterion: AC-001, command: "python -c 'import calc; print(calc.add(5200, 0))'", expect: "5200"}
  - {criterion: AC-001, command: "python -c 'import calc; calc.add(None, 1)'", expect: {exit_code: 1},
     malformed_input: true}
"""
BEHAVIOUR = contract(criterion(PYTEST, kind="behavior", acting={"procedure": "Add two numbers"}))


def test_the_worker_is_shown_only_a_probe_that_has_failed(calc):
    worker = f"sh('git checkout -q calc.py'); edit('calc.py', 'a - b', 'a + min(b, 9)') if attempt == 1 else {FIX}"
    done = calc.approve(calc.player("impl", worker).planned(BEHAVIOUR, PLAN))
    first, second = map(json.dumps, calc.envelopes())
    assert done.state == "COMPLETED"
    assert "probes that you are not shown" in first
    assert ("4100" in first, "5200" in first) == (False, False)
    assert ("4100" in second, "5200" in second) == (True, False)


@confined
def test_no_run_of_the_workers_code_can_read_the_plan(world):
    """The new test makes Geness run copies of the tree too. Each run notes the documents that it finds."""
    notes = world.folder / "found"
    search = f"find .geness $TMPDIR/*/original/.geness -name plan.md >>{notes} 2>/dev/null; echo run >>{notes}"
    worker = f"{FIX}; append('tests/test_calc.py', 'def test_one():\\n    assert add(0, 1) == 1\\n')"
    planned = world.setup(CALC).player("impl", worker).planned(BEHAVIOUR.replace(PYTEST, f"{search}; {PYTEST}"), PLAN)
    world.approve(planned, "--no-run")
    notes.write_text("")
    assert world.gee("impl").state == "COMPLETED"
    assert notes.read_text().split() == ["run"] * 4
