"""What `run.md` and `plan.md` tell a reader who has only the repository."""

import json
import re

from tests.support.hosts import STEP
from tests.support.world import FIX, QUICK_CONTRACT
from tests.verification.contracts import contract, criterion

RUN = """\
# Run: Fix add

**COMPLETED**, RUN, TIME.

- Started: DATE
- Ended: DATE
- Built by: the user's own command, under the profile custom
- Approvals: APPROVALS
- Plan 1 was replaced: One step is too few

| attempt | steps | outcome | used | sent back | files | evidence |
| --- | --- | --- | --- | --- | --- | --- |
| 1 | build | REVISE | TIME | REASON | `calc.py`, `tests/a\\|b.txt` | EVIDENCE |
| 2 | build | APPROVED | TIME |  | `calc.py` | EVIDENCE |
| outside the attempts | drafting, review and further checks | | TIME | | | |
"""
CHANGING = {
    r"(?<=Approvals: ).*": "APPROVALS",
    r"run-\w{26}": "RUN",
    r"\d{4}-\d\d-\d\dT[\d:]+Z": "DATE",
    r"\d+\.\d s": "TIME",
    r"ev-\w{16}": "EVIDENCE",
    r"AC-001: [^|]*(?= \|)": "REASON",
}


def test_run_md_tells_each_attempt_and_each_replaced_plan_and_stays_the_same(calc):
    calc.worker(f"{FIX} if attempt == 2 else (append('calc.py', '#'), write('tests/a|b.txt', 'x'))")
    calc.plan(QUICK_CONTRACT)
    calc.clear("reject", "--note", "One step is too few")
    (calc.folder / "plan.md").write_text("---\nsteps: [{id: build, title: Other, criteria: [AC-001]}]\n---\n")

    done = calc.approve(calc.clear("plan", "--from", calc.folder / "plan.md"))

    path = calc.document(done, "run.md")
    written = masked = path.read_text()
    for pattern, word in CHANGING.items():
        masked = re.sub(pattern, word, masked)
    assert masked == RUN
    first, second = (calc.clear("evidence", name)["evidence"] for name in re.findall(r"ev-\w{16}", written))
    assert (first["run"]["exit_code"], second["run"]["exit_code"]) == (1, 0)

    path.unlink()
    calc.clear("done")
    assert path.read_text() == written


def test_plan_md_traces_each_requirement_to_its_criteria_and_their_steps(calc):
    criteria = [criterion(source_refs=["D-001"]), criterion("grep -q triple calc.py", outcome="It triples")]
    decisions = [{"id": "D-001", "text": "Add"}, {"id": "D-002", "text": "Later", "needs_criterion": False}]
    steps = [STEP | {"id": "a", "criteria": ["AC-001"]}, STEP | {"id": "b", "criteria": ["AC-001", "AC-002"]}]
    calc.player("plan", f"reply(steps={steps}, probes=[], wrong_assumption=None)")
    calc.approve(calc.submit(json.dumps(json.loads(contract(*criteria)) | {"decisions": decisions}) + "\n"))

    planned = calc.clear("plan")

    text = calc.document(planned, "plan.md").read_text()
    assert "- D-001 → AC-001 (a, b)\n- D-002 → no criterion\n- The goal → AC-002 (b)\n" in text
