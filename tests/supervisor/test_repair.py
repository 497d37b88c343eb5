"""The bounded loop, with a command as the worker."""

import re
from functools import partial

import pytest

from geness.supervisor import actor_pool
from geness_protocols.task.state import Task
from tests.support.world import FIX, QUICK_CONTRACT, UNITTEST_CONTRACT

SECOND_TRY = "edit('calc.py', 'a - b', 'a * b') if attempt == 1 else edit('calc.py', 'a * b', 'a + b')"
# Its output tells one wrong fix from another.
TELLING = QUICK_CONTRACT.replace("grep -q", "cat calc.py; grep -q")
ALWAYS_NEW = "append('calc.py', f'x = {attempt}\\n')"
THREE_STEPS = """\
steps:
  - {id: S-3, title: Last, criteria: [AC-001], depends_on: [S-2]}
  - {id: S-1, title: First, criteria: [AC-001]}
  - {id: S-2, title: Second, criteria: [AC-001], depends_on: [S-1]}
"""


def stop_of(answer):
    assert (answer.exit, answer.state, answer["code"]) == (1, "BLOCKED", "TASK_BLOCKED"), answer
    return answer["task"]["blocker"]["category"], answer["task"]["attempts"]


@pytest.mark.slow
def test_a_wrong_fix_goes_back_with_the_failing_output(unittest_calc):
    answer = unittest_calc.worker(SECOND_TRY).build(UNITTEST_CONTRACT)

    assert (answer.exit, answer.state, answer["task"]["attempts"], answer["next"]) == (0, "COMPLETED", 2, None)
    first, second = unittest_calc.envelopes()
    (feedback,) = second["feedback"]
    assert (first["feedback"], feedback["subject"]) == ([], "AC-001")
    assert "in test_add" in feedback["output"] and "in test_add" in second["prompt"]


def test_the_times_in_the_run_report_add_up(calc):
    reviewer = "reply(criteria=[dict(criterion='AC-001', supported=True, reason='')], findings=[], probes=[])"
    calc.player("verify", f"time.sleep(0.2); {reviewer}")
    answer = calc.worker(f"append('calc.py', '#'); attempt == 2 and {FIX}").build(
        QUICK_CONTRACT.replace("grep", "sleep 0.2; grep")
    )

    report = calc.document(answer, "run.md").read_text()
    total, *attempts, outside = (int(f"{whole}{tenth}") for whole, tenth in re.findall(r"(\d+)\.(\d) s\b", report))
    assert len(attempts) == 2 and min(*attempts, outside) >= 1
    assert total == sum(attempts) + outside == round(answer["task"]["usage"]["milliseconds"] / 100)


def test_the_envelope_and_the_environment_say_what_to_do(calc):
    calc.worker(f"""
        assert Path(os.environ["GENESS_PROMPT_FILE"]).read_text() == envelope["prompt"]
        assert (os.environ["GENESS_ROLE"], os.getcwd()) == ("impl", envelope["root"])
        {FIX}
    """)
    task = calc.build(QUICK_CONTRACT)["task"]

    (envelope,) = calc.envelopes()
    expected = {"protocol_version": 1, "role": "impl", "task_id": task["id"], "root": str(calc.root), "attempt": 1}
    expected |= {key: task[key] for key in ("contract_digest", "plan_digest")} | {"lessons": [], "feedback": []}
    assert task["state"] == "COMPLETED" and envelope.items() >= expected.items()
    assert envelope["run_id"].startswith("run-") and envelope["step"]["kind"] == "build"
    assert envelope["scope"]["allowed_scope"] == ["calc.py", "tests"]
    assert envelope["criteria"][0]["outcome"] == "add returns the sum"
    assert envelope["budget"] == {"seconds": 7200, "max_successors": 5, "max_attempts": 6}


@pytest.mark.parametrize(
    ("script", "contract", "stop", "reason"),
    [
        ("pass", QUICK_CONTRACT, ("no_progress", 1), "changed nothing"),
        ("edit('calc.py', 'a - b', 'a * b')", QUICK_CONTRACT, ("no_progress", 2), "changed nothing"),
        ("write('calc.py', f'x = {attempt % 2}')", TELLING, ("no_progress", 3), "earlier"),
        (ALWAYS_NEW, QUICK_CONTRACT, ("no_progress", 3), "same failure"),
        (ALWAYS_NEW, TELLING, ("budget", 6), "All 6 attempts"),
        (ALWAYS_NEW, TELLING + "  retry: {max_successors: 0}\n", ("budget", 1), "spent"),
    ],
    ids=["idle", "wrong", "oscillating", "the same failure", "ever new failures", "no successor"],
)
def test_a_worker_that_gets_nowhere_is_stopped(calc, script, contract, stop, reason):
    answer = calc.worker(script).build(contract)
    assert stop_of(answer) == stop and reason in answer.said

    assert stop_of(calc.gee("resume")) == stop
    assert len(calc.envelopes()) == stop[1]


def test_only_the_user_grants_more_attempts_and_the_digest_stays(calc):
    blocked = calc.worker(ALWAYS_NEW).build(TELLING + "  retry: {max_successors: 0}\n")
    calc.configure(approvals={"unattended": False})
    refused = calc.gee("resume", "--attempts", 2)
    assert (refused.exit, refused["code"], len(calc.envelopes())) == (1, "USER_APPROVAL_REQUIRED", 1)

    calc.configure(approvals={"unattended": True})
    assert stop_of(calc.gee("resume", "--attempts", 2)) == ("budget", 3)
    done = calc.worker().approve(calc.gee("status"))
    assert (done.state, done["task"]["attempts"]) == ("COMPLETED", 4)
    assert done["task"]["contract_digest"] == blocked["task"]["contract_digest"]


def shorten_the_minutes():
    Task.seconds_left = property(lambda task: 0 if task.run.attempts[task.run.fresh_from :] else 1)


def test_time_that_ran_out_is_not_given_again_by_resuming(calc):
    calc.worker("time.sleep(600)").ready(QUICK_CONTRACT)
    calc.fault = shorten_the_minutes
    assert stop_of(calc.gee("impl")) == stop_of(calc.gee("resume")) == ("budget", 1)
    assert len(calc.events("WorkBegan")) == 1 and not calc.strays()


def test_the_user_can_finish_what_the_worker_could_not(calc):
    stop_of(calc.worker("pass").build(QUICK_CONTRACT))
    assert calc.gee("verify").exit == 1
    calc.write({"calc.py": "a + b"})
    assert calc.clear("verify").state == "COMPLETED" and len(calc.envelopes()) == 1


def test_a_worker_may_say_that_it_is_blocked(calc):
    answer = calc.worker("reply(status='blocked', summary='no database')").build(QUICK_CONTRACT)
    assert stop_of(answer) == ("worker", 1) and "no database" in answer.said
    assert calc.worker().clear("resume").state == "COMPLETED"


def test_a_worker_may_say_that_the_contract_is_wrong(calc):
    answer = calc.worker("reply(status='contract_wrong', summary='add is meant to subtract')").build(QUICK_CONTRACT)
    assert (answer.exit, answer.state, answer["next"]) == (1, "REOPENED", "gee contract")
    assert "meant to subtract" in answer.said
    assert calc.gee("impl").exit == 1 and len(calc.envelopes()) == 1

    calc.worker().approve(calc.clear("contract"))
    assert calc.approve(calc.clear("plan")).state == "COMPLETED"


@pytest.mark.parametrize("command", [["no-such-agent"], ["sh", "-c", "echo not logged in >&2; exit 1"]])
def test_a_worker_that_cannot_start_costs_no_attempt(calc, command):
    calc.configure(roles={"impl": {"command": command}})
    assert stop_of(calc.build(QUICK_CONTRACT)) == ("environment", 0)
    assert calc.worker().clear("resume")["task"]["attempts"] == 1


def test_steps_run_in_dependency_order_from_their_checkpoints(calc):
    calc.worker(f"""
        if (attempt, step["id"]) == (1, "S-2"):
            reply(status="blocked", summary="not yet")
        elif step["id"] == "S-3":
            {FIX}
    """)
    assert stop_of(calc.approve(calc.planned(QUICK_CONTRACT, THREE_STEPS))) == ("worker", 1)
    assert calc.clear("resume").state == "COMPLETED"

    assert calc.steps() == [(1, "S-1"), (1, "S-2"), (2, "S-2"), (2, "S-3")]
    assert [each["checkpoint"]["done_steps"] for each in calc.envelopes()] == [[], ["S-1"], ["S-1"], ["S-1", "S-2"]]


def test_a_replay_agrees_with_the_journal_even_if_that_is_older_than_a_field_until_it_is_altered(calc):
    calc.worker(SECOND_TRY).build(QUICK_CONTRACT)
    journal = calc.journal()
    assert f"All {len(journal)} messages" in calc.clear("trace", "--replay").said
    assert (calc.journal(), len(calc.envelopes())) == (journal, 2)

    calc.sql("UPDATE journal SET entry = replace(entry, ?, '')", ',"swaps_test":false')
    calc.sql("UPDATE journal SET entry = replace(entry, ?, '')", ',"missing":null')
    assert calc.journal() != journal
    calc.clear("trace", "--replay")

    seq = next(entry["seq"] for entry in journal if entry["type"] == "ChecksRan")
    calc.sql("UPDATE journal SET entry = replace(entry, '\"REVISE\"', '\"APPROVED\"') WHERE seq = ?", seq)
    answer = calc.gee("trace", "--replay")
    assert answer.exit == 1 and answer.said.startswith(f"#{seq} ChecksRan")
    calc.clear("trace", "--replay", "--until", seq - 1)


def test_a_replay_notices_a_value_that_was_taken_out_of_the_journal(calc):
    calc.plan(QUICK_CONTRACT)
    seq = next(entry["seq"] for entry in calc.journal() if entry["type"] == "PreflightRan")
    calc.sql("UPDATE journal SET entry = json_remove(entry, '$.events[0].data.survey.branch') WHERE seq = ?", seq)
    answer = calc.gee("trace", "--replay")
    assert answer.exit == 1 and answer.said.startswith(f"#{seq} PreflightRan")


def break_the_verifier(times):
    rules, faults = actor_pool.RULES["verifier"], [RuntimeError("a fault")] * times

    def faulty(task, message):
        if faults:
            raise faults.pop()
        return rules(task, message)

    actor_pool.RULES["verifier"] = faulty


def test_a_crashed_actor_is_replaced(calc):
    calc.worker().ready(QUICK_CONTRACT)
    assert calc.clear("impl", fault=partial(break_the_verifier, 1)).state == "COMPLETED"
    assert "verifier crashed" in "".join(log.read_text() for log in calc.home.rglob("*.log"))


def test_an_actor_that_keeps_crashing_is_a_fault_that_loses_nothing(calc):
    calc.worker().ready(QUICK_CONTRACT)
    answer = calc.gee("impl", fault=partial(break_the_verifier, 2))
    assert (answer.exit, answer["code"]) == (3, "SYSTEM_FAULT")
    assert calc.clear("resume").state == "COMPLETED" and len(calc.envelopes()) == 1
