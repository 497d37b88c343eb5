"""What a worker and the plan role are told of the work before theirs."""

import pytest

from tests.supervisor.drafts import QUICK_ADDS, SENTENCE, draft, drafts
from tests.support.hosts import STEP
from tests.support.world import FIX

CONTRACT = """\
goal: Write three files
acceptance_criteria:
  - {outcome: a is written, mechanical: grep good a.txt}
  - {outcome: b is written, mechanical: grep good b.txt}
  - {outcome: c is written, mechanical: grep good c.txt}
execution:
  allowed_scope: ["*.txt"]
"""
PLAN = """\
steps:
  - {id: a, title: Write a, criteria: [AC-001]}
  - {id: b, title: Write b, criteria: [AC-002], depends_on: [a]}
  - {id: c, title: Write c, criteria: [AC-003], depends_on: [b]}
"""


def test_a_step_is_checked_as_it_ends_and_knows_the_steps_before_it(calc):
    calc.worker("""
        is_careless = step["id"] == "a" and not envelope["feedback"]
        write(step["id"] + ".txt", "bad" if is_careless else "good")
        reply(status="done", summary="I wrote " + step["id"])
    """)

    done = calc.approve(calc.planned(CONTRACT, PLAN))

    assert (done.state, calc.steps()) == ("COMPLETED", [(1, "a"), (1, "a"), (1, "b"), (1, "c")])
    _, again, _, last = calc.envelopes()
    assert [item["subject"] for item in again["feedback"]] == ["AC-001"] and last["feedback"] == []
    assert last["earlier_attempts"][0]["steps"][-1] == {"step": "b", "summary": "I wrote b", "files": ["b.txt"]}
    assert "Write a" in last["prompt"] and "I wrote b" in last["prompt"] and "Write c" in again["prompt"]


@pytest.mark.slow
def test_one_attempt_repairs_every_failing_step(calc):
    calc.worker("""
        write(step["id"] + ".txt", "good")
        if (attempt, step["id"]) == (1, "c"):
            write("a.txt", "spoilt")
            write("c.txt", "spoilt")
    """)

    done = calc.approve(calc.planned(CONTRACT, PLAN))

    assert (done.state, calc.steps()[3:]) == ("COMPLETED", [(2, "a"), (2, "c")])
    first, second = calc.envelopes()[3:]
    assert [[item["subject"] for item in each["feedback"]] for each in (first, second)] == [["AC-001"], ["AC-003"]]
    assert "AC-003" in first["earlier_attempts"][0]["failure"] and "attempt 2 of at most 6" in first["prompt"]


def test_after_an_amendment_the_half_done_work_is_the_workers_own(quick):
    quick.worker("append('calc.py', '# half\\n'); reply(status='blocked')").approve(quick.clear("do", SENTENCE))
    drafts(quick, draft(QUICK_ADDS, constraints=["Be exact"]))

    quick.worker().approve(quick.clear("amend", "Be exact"))

    before, after = quick.envelopes()
    assert (before["own_files"], after["own_files"]) == ([], ["calc.py"]) and "your own" in after["prompt"]


def test_a_repeated_failure_brings_a_new_plan_from_a_role_that_hears_what_was_tried(quick):
    quick.player("plan", f"reply(steps=[{STEP | {'id': 'other'}}], probes=[], wrong_assumption=None)")
    quick.worker(f"""
        {FIX} if step["id"] == "other" else append("calc.py", "#")
        reply(status="done", summary="I added a comment")
    """)

    done = quick.approve(quick.clear("do", SENTENCE))

    assert (done.state, quick.steps()) == ("COMPLETED", [(1, "build"), (2, "build"), (3, "build"), (4, "other")])
    (replaced,) = [line for line in quick.document(done, "run.md").read_text().splitlines() if "replaced" in line]
    assert replaced.startswith("- Plan 1 was replaced: ") and "same failure" in replaced
    (asked,) = quick.envelopes("plan")
    assert all(text in asked["prompt"] for text in ("I added a comment", "same failure", "exited 1"))
    assert quick.envelopes()[-1]["feedback"] and quick.clear("trace", "--replay").said.startswith("All ")
