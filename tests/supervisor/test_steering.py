"""What the user can do to a task: work by hand, edit its contract, pause, cancel, reopen and detach."""

import os
import signal

from tests.support.world import CALC, FIX, GATED, QUICK_CONTRACT, until

FIXED = {"calc.py": CALC["calc.py"].replace("a - b", "a + b")}


def edit_contract(world, answer, old, new):
    spec = world.document(answer, "spec.md")
    assert old in spec.read_text()
    spec.write_text(spec.read_text().replace(old, new))


def test_with_no_worker_a_person_verifies_as_often_as_they_like(calc):
    answer = calc.build(QUICK_CONTRACT + "  retry: {max_successors: 0}\n")
    assert (answer.exit, answer.state, answer["next"]) == (0, "RUNNING", "gee verify")
    for wrong in ("a * b", "a / b", "a * b"):
        calc.write({"calc.py": wrong})
        answer = calc.gee("verify")
        assert (answer.exit, answer.state, answer["task"]["criteria"][0]["verdict"]) == (1, "RUNNING", "FAIL")
    calc.write(FIXED)
    assert calc.gee("done").exit == 1
    assert calc.clear("verify").state == calc.clear("done").state == "COMPLETED"


def test_a_new_snapshot_takes_in_what_a_pull_brought(calc):
    calc.build(QUICK_CONTRACT)
    calc.commit({"README.md": "theirs", "tests/test_calc.py": "# theirs"}).write(FIXED)
    assert calc.gee("verify")["pending"]["kind"] == "changes"

    calc.gee("resume", "--snapshot")
    answer = calc.gee("verify")
    assert answer.state == "COMPLETED", answer
    assert len(calc.events("SnapshotApproved")) == 1


def test_a_contract_edited_after_its_approval_does_not_run(calc):
    ready = calc.worker().ready(QUICK_CONTRACT)
    edit_contract(calc, ready, "grep -q 'a + b'", "grep -q 'a'")
    for command in ("impl", "resume", "verify", "done", "plan"):
        answer = calc.gee(command)
        assert (answer.exit, answer.state, answer["code"]) == (1, "REOPENED", "USER_APPROVAL_REQUIRED")
    stale = calc.gee("approve", "--digest", ready["task"]["contract_digest"])
    assert (stale["code"], calc.envelopes()) == ("STALE_DIGEST", [])


def test_edited_prose_changes_nothing_and_is_kept(calc):
    spec = calc.document(calc.worker().ready(QUICK_CONTRACT), "spec.md")
    spec.write_text(spec.read_text() + "A note of mine.\n")
    assert calc.clear("impl").state == "COMPLETED" and "A note of mine." in spec.read_text()


def test_a_contract_edited_during_the_run_stops_it(calc):
    ready = calc.worker(GATED).ready(QUICK_CONTRACT)
    run = calc.at_work("impl")
    edit_contract(calc, ready, "Fix add", "Fix everything")
    calc.open_gate()
    assert run.answer().state == "REOPENED" and not calc.events("VerdictGiven")


def test_a_contract_that_became_unreadable_blocks_until_it_is_mended(calc):
    ready = calc.worker(GATED).ready(QUICK_CONTRACT)
    run = calc.at_work("impl")
    edit_contract(calc, ready, "goal:", "gaol:")
    calc.open_gate()
    answer = run.answer()
    assert answer.state == "BLOCKED" and "spec.md" in answer.said
    assert calc.gee("resume").exit == 2

    edit_contract(calc, ready, "gaol:", "goal:")
    assert calc.clear("resume").state == "COMPLETED" and len(calc.envelopes()) == 1


def test_pausing_ends_the_worker_and_costs_no_attempt(calc):
    calc.worker(GATED).ready(QUICK_CONTRACT)
    run = calc.at_work("impl")
    paused = calc.clear("pause")
    assert (paused.state, paused["next"]) == ("PAUSED", "gee resume")
    assert (run.answer().exit, run.answer().state, calc.strays()) == (1, "PAUSED", [])
    assert calc.clear("pause").state == "PAUSED"
    calc.open_gate()
    assert calc.clear("resume")["task"]["attempts"] == 1


def test_ctrl_c_pauses(calc):
    calc.worker(GATED).ready(QUICK_CONTRACT)
    run = calc.at_work("impl")
    os.killpg(run.pid, signal.SIGINT)
    answer = run.answer()
    assert (answer["decision"], answer["next"], calc.strays()) == ("HOLD", "gee resume", [])
    assert calc.clear("status").state == "PAUSED"
    calc.open_gate()
    assert calc.clear("resume").state == "COMPLETED"


def test_a_paused_worker_still_answers_for_what_it_changed(calc):
    calc.worker("write('stray.txt', '')" + GATED).ready(QUICK_CONTRACT)
    run = calc.at_work("impl")
    until((calc.root / "stray.txt").exists)
    calc.clear("pause")
    run.printed()

    calc.worker(f"{FIX}\nfor item in envelope['feedback']: os.remove(item['subject'])")
    assert calc.clear("resume")["task"]["attempts"] == 2


def test_cancelling_is_final_and_keeps_the_work(calc):
    calc.worker("append('calc.py', '# begun')" + GATED).ready(QUICK_CONTRACT)
    run = calc.at_work("impl")
    until(lambda: "# begun" in (calc.root / "calc.py").read_text())
    cancelled = calc.clear("cancel")
    assert (cancelled.state, run.answer().exit, calc.strays()) == ("CANCELLED", 1, [])
    assert "# begun" in (calc.root / "calc.py").read_text()
    assert "CANCELLED" in calc.document(cancelled, "run.md").read_text()
    for command in ("resume", "verify", "done", "reopen", "pause", "plan"):
        answer = calc.gee(command)
        assert (answer.exit, answer.state) == (1, "CANCELLED")


def test_reopening_keeps_the_work_and_needs_new_approvals(calc):
    calc.worker("append('calc.py', '# begun'); reply(status='blocked')").build(QUICK_CONTRACT)
    assert calc.clear("reopen").state == "REOPENED"
    assert calc.gee("impl").exit == 1

    calc.worker().approve(calc.clear("contract"))
    done = calc.approve(calc.clear("plan"))
    assert (done.state, done["task"]["attempts"]) == ("COMPLETED", 2)
    assert "# begun" in (calc.root / "calc.py").read_text()


def test_on_another_branch_resuming_says_where_to_go(calc):
    calc.worker("pass").build(QUICK_CONTRACT)
    calc.git("switch", "--quiet", "--create", "other")
    answer = calc.gee("resume")
    assert (answer.exit, answer["code"], answer["next"]) == (1, "WRONG_PLACE", "git switch main")
    assert "git switch main" in calc.worker().gee("resume", "--attempts", 1)["task"]["blocker"]["action"]
    assert len(calc.envelopes()) == 1

    calc.git("switch", "--quiet", "main")
    assert calc.clear("resume").state == "COMPLETED"


def test_a_task_can_move_to_another_branch_with_a_new_snapshot(calc):
    calc.worker().ready(QUICK_CONTRACT)
    calc.git("switch", "--quiet", "--create", "other")
    answer = calc.gee("resume", "--snapshot")
    assert answer.state == "COMPLETED", answer


def test_a_task_folder_that_left_with_its_branch_is_not_written_anew(calc):
    calc.git("branch", "other")
    ready = calc.worker().ready(QUICK_CONTRACT)
    calc.commit().git("switch", "--quiet", "other")
    calc.clear("setup", "--yes")
    assert calc.gee("resume")["code"] == "WRONG_PLACE" and not calc.document(ready, "").exists()


def test_a_detached_run_goes_on_alone_and_is_not_started_twice(calc):
    calc.worker(GATED).ready(QUICK_CONTRACT)
    detached = calc.at_work("impl", "--detach").answer()
    assert (detached.exit, detached["task"]["running"]) == (0, True)
    assert calc.gee("impl", "--detach")["code"] == "WRITER_ACTIVE"

    watching = calc.start("status", "--watch")
    calc.open_gate()
    assert watching.answer().state == "COMPLETED" and len(calc.envelopes()) == 1
    until(lambda: not calc.strays())


def test_exit_codes_with_a_contract_pending(calc):
    codes = {"status": 0, "tasks": 0, "impl": 1, "approve": 1, "plan": 1, "impl nothing": 2, "impl --what": 2}
    assert calc.submit(QUICK_CONTRACT).exit == 0
    assert {command: calc.gee(*command.split()).exit for command in codes} == codes
