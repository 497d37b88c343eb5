"""What Geness reports and records about a task, in its answers and its documents."""

import json
import re

from tests.supervisor.drafts import GREEN, SENTENCE, details, draft, drafts
from tests.support.client import converse
from tests.support.terminal import Terminal
from tests.support.world import CALC, FIX, QUICK_CONTRACT


def fields_of(text):
    return dict(re.findall(r"^- ([^:\n]+): (.*)$", text, re.MULTILINE))


def test_each_stage_ends_with_a_report_which_verbose_status_shows_again(calc):
    waiting = calc.worker().submit(QUICK_CONTRACT)
    assert "report" not in waiting

    contract = calc.approve(waiting)["report"]
    plan = calc.approve(calc.clear("plan"), "--no-run")["report"]
    done = calc.clear("impl")["report"]

    assert [report["stage"] for report in (contract, plan, done)] == ["contract", "plan", "done"]
    assert contract["used"] == ["QA by code"] and "interview" in contract["not_used"]
    assert contract["next"].startswith("plan:") and plan["next"].startswith("impl:") and done["next"] is None
    assert done["summary"][0] == "The verdict is APPROVED: 1 of 1 criteria pass."
    assert done["items"] == [{"name": "AC-001", "result": "PASS", "text": "add returns the sum"}]
    assert done["saved"] == f"{waiting['task']['dir']}/verification.md" and done["recommended"]

    verbose = calc.clear("status", "verbose")
    assert {"Profile", "Approved", "Attempt 1", "AC-001", "Changed"} <= {label for label, _ in verbose["details"]}
    assert verbose["report"] == done
    assert "The verdict is APPROVED" in calc.screen("status", "verbose")


def test_a_derived_plan_states_its_stop_conditions_and_the_state_of_the_memory(calc):
    waiting = calc.worker().plan(QUICK_CONTRACT)

    for text in (details(calc.gee("status", "-v")), calc.document(waiting, "plan.md").read_text()):
        assert "a file outside the allowed scope" in text and "UNINITIALIZED" in text
    calc.approve(waiting)
    assert "a file outside the allowed scope" in calc.envelopes()[0]["prompt"]


def test_the_trace_shows_each_routed_sentence(calc):
    calc.approve(calc.submit(QUICK_CONTRACT))

    calc.clear("break the work into steps")

    (routed,) = calc.clear("trace")["routes"]
    assert (routed["sentence"], routed["intent"], routed["chosen"]) == ("break the work into steps", "plan", False)
    assert "break the work into steps" in calc.screen("trace")


def test_the_project_and_the_run_record_their_times(calc):
    project = calc.root / ".geness/project.json"
    created = json.loads(project.read_text())["created_at"]
    ready = calc.worker().ready(QUICK_CONTRACT)

    calc.clear("impl")
    calc.clear("setup")

    run = fields_of(calc.document(ready, "run.md").read_text())
    assert created <= run["Started"] <= run["Ended"] == calc.events("TaskCompleted")[0]["at"]
    assert json.loads(project.read_text())["created_at"] == created


def test_a_handoff_has_every_field(calc):
    stopped = calc.worker(f"{FIX}\nreply(status='blocked', summary='no database')").build(QUICK_CONTRACT)
    task_id = stopped["task"]["id"]

    issue = calc.clear("handoff", "--parent", 7, "--depends-on", 8, "--phase", "Beta", "--owner", "Kim")["text"]
    checkpoint = calc.clear("handoff", "--checkpoint", "--issue", 9)["text"]

    expected = {"Phase": "Beta", "Parent": "#7", "Owner": "Kim", "Public stage/concern": "impl (BLOCKED)"}
    assert expected.items() <= fields_of(issue).items() and f"geness-task-id: {task_id}" in issue
    for line in ("- `calc.py`", "- #8", "- [ ] AC-001: add returns the sum", "- AC-001: `grep -q 'a + b' calc.py`"):
        assert f"\n{line}" in issue
    expected = {"Task": f"{task_id} / #9", "Task status": "BLOCKED", "Commit": "not committed"}
    assert expected.items() <= fields_of(checkpoint).items() and fields_of(checkpoint)["Recorded at"]
    for line in ("- `calc.py`: modified, source for: Fix add", "- not run: `grep", "- worker / ", "- `gee resume`"):
        assert f"\n{line}" in checkpoint


def test_in_chat_a_refined_answer_counts_once_the_user_confirms_it(calc):
    refined = {"decision": "Raise TypeError for None", "reason": "Callers catch it", "constraints": ["No new types"]}

    async def talk(call):
        await call("brief", topic="fix add")
        assert (await call("answer", ids=["Q-003"], texts=["blow up"], reason="Why not"))["code"] == "BAD_INPUT"
        assert (await call("answer", ids=["Q-003"], texts=["blow up"], **refined))["interview"]["unconfirmed"]
        await call("answer", ids=["Q-001", "Q-002", "Q-004", "Q-005"], texts=["add adds", "calc.py", "false", "double"])
        await call("approve")
        await call("approve")
        return await call.finish(await call("contract")), call.shown[0].message

    waiting, form = converse(calc, talk)

    assert all(text in form for text in ("You said: blow up", "Raise TypeError", "Callers catch it", "No new types"))
    assert "Raise TypeError for None" in details(waiting) and "Constraints: No new types" in details(waiting)


def test_a_drafter_can_propose_a_writable_folder(world):
    cache = world.user / "cache"
    drafts(world, draft(writable=[str(cache)]))

    waiting = world.setup(GREEN).clear("do", SENTENCE)

    assert f"Permits: writing to {cache}" in details(world.gee("status", "-v"))
    assert "writable:" in world.document(waiting, "spec.md").read_text()


def test_after_a_reopening_the_workers_changes_are_not_called_the_users_edits(calc):
    calc.commit().write({"notes.txt": "mine\n"})
    calc.worker("append('calc.py', '# half\\n')\nreply(status='contract_wrong', summary='no')").build(QUICK_CONTRACT)
    calc.approve(calc.clear("contract"))

    calc.clear("plan")

    assert dict(calc.gee("status", "-v")["details"])["Your edits"] == "notes.txt: kept"


def with_a_stand_in_for_claude(world):
    program = world.folder / "stand-in"
    program.write_text("#!/bin/sh\necho '9.8.7 (Claude Code)'\n")
    program.chmod(0o755)
    world.configure(hosts={"claude": {"path": str(program)}})
    return world.commit(CALC)


def test_a_task_records_the_versions_of_its_hosts(world):
    with_a_stand_in_for_claude(world).configure(roles={"verify": "claude"})
    world.clear("setup", "--yes")

    done = world.ready(QUICK_CONTRACT)
    world.gee("verify")

    assert "Host: claude 9.8.7" in details(world.gee("status", "-v"))
    assert "Host: claude 9.8.7" in world.document(done, "run.md").read_text()
    assert "claude 9.8.7" in world.screen("trace")


def test_an_installed_host_is_offered_as_the_reviewer_of_work_done_by_hand(world):
    with_a_stand_in_for_claude(world).clear("setup", "--yes")
    world.submit(QUICK_CONTRACT)
    assert "Advice: claude is installed, and can review" in details(world.gee("status", "-v"))

    terminal = Terminal(world, "setup").agrees("keep them passing?", "independently?")

    assert terminal.ends() == 0, terminal.screen
    assert world.clear("config", "get", "roles.verify")["text"].strip() == "claude"


def test_a_project_check_that_the_contract_starts_in_another_way_is_not_added(calc):
    calc.write({".geness/config.yaml": "checks: [pytest]\n"})
    assert len(calc.submit()["task"]["criteria"]) == 1


def test_work_that_is_under_way_by_hand_has_no_report_yet(calc):
    calc.ready(QUICK_CONTRACT)
    working = calc.gee("impl")
    assert (working.state, working.get("report")) == ("RUNNING", None)


def test_a_file_given_to_restore_in_place_of_a_task_names_the_option(calc):
    assert calc.gee("restore", "notes.txt")["next"] == "gee restore --path notes.txt"
