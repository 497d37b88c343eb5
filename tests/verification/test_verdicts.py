"""From what the checks showed to the verdict, the audit and the documents."""

import os

import pytest

from tests.support.world import FIX, TEST_CLASS, UNITTEST
from tests.verification.contracts import SUPPORTED, by_hand, contract, criterion, reason, verdicts

ONCE = {"max_successors": 0}


def test_a_task_completes_when_every_required_criterion_passes(unittest_calc):
    optional = criterion("false", outcome="It is fast", required=False)
    done = unittest_calc.player("impl", FIX).build(contract(criterion(UNITTEST), optional))
    assert (done.exit, done.state, verdicts(done)) == (0, "COMPLETED", ["PASS", "FAIL"])
    report = unittest_calc.document(done, "verification.md").read_text()
    assert "**COMPLETED**: 1 of 2 criteria pass" in report
    assert "| 1 failed, 1 passed | 2 passed |" in report
    assert "No reviewer" in report


def test_one_failing_required_criterion_holds_the_task(calc):
    held = calc.player("impl", FIX).build(contract(criterion(), criterion("false", outcome="More"), retry=ONCE))
    assert (held.exit, held.state, verdicts(held)) == (1, "BLOCKED", ["PASS", "FAIL"])
    assert calc.gee("done").exit == 1


def test_a_check_that_cannot_run_is_indeterminate_and_costs_no_repair(calc):
    tool = calc.folder / "bin" / "tool"
    tool.write_text("#!/bin/sh\ngrep -q 'a + b' calc.py\n")
    tool.chmod(0o755)
    calc.player("impl", FIX).ready(contract(criterion("tool")))
    tool.rename(calc.folder / "away")
    held = calc.gee("impl")
    assert (held.state, verdicts(held), len(calc.envelopes())) == ("BLOCKED", ["INDETERMINATE"], 1)
    (calc.folder / "away").rename(tool)
    assert (calc.gee("resume").state, len(calc.envelopes())) == ("COMPLETED", 1)


@pytest.mark.slow
def test_a_time_out_that_the_change_caused_goes_back_for_repair(calc):
    check = criterion(
        mechanical={"command": f"grep -q slow calc.py && sleep 60; {criterion()['mechanical']['command']}"}
    )
    check["mechanical"]["timeout_seconds"] = 3
    done = calc.player("impl", "write('calc.py', 'slow' if attempt == 1 else 'a + b')").build(contract(check))
    assert done.state == "COMPLETED"
    assert calc.envelopes()[1]["feedback"][0]["reason"] == "timed out"


def test_evidence_goes_stale_when_the_tree_changes_after_it(calc):
    calc.player("impl", FIX).player(
        "verify", f"append('calc.py', '# later'); reply({SUPPORTED}, findings=[], probes=[])"
    )
    held = calc.build(contract())
    assert held.state == "BLOCKED"
    assert "the evidence is stale" in held.said
    assert calc.gee("done").exit == 1


def test_the_audit_disagrees_with_a_verdict_whose_evidence_was_altered(calc):
    alter = """for file in Path(os.environ['GENESS_HOME']).rglob('ev-*.json'):
    if '"exit_code":0' in file.read_text():
        file.chmod(0o600); append(file, ' ')
"""
    calc.player("impl", FIX).player("verify", f"{alter}reply({SUPPORTED}, findings=[], probes=[])")
    held = calc.build(contract())
    assert (held.state, held["task"]["verdict"]) == ("BLOCKED", "APPROVED")
    assert "missing or altered" in held.said


def test_an_artifact_must_exist_and_hold_its_content(calc):
    calc.ready(contract(criterion(None, artifacts=[{"path": "NOTES", "contains": "sum"}]), allowed_scope=["**"]))
    calc.write({"calc.py": ""})
    assert reason(calc.gee("verify")) == "NOTES does not exist"
    calc.write({"NOTES": "difference"})
    assert reason(calc.gee("verify")) == "NOTES lacks the expected content"
    calc.write({"NOTES": "the sum"})
    assert calc.gee("verify").state == "COMPLETED"


def test_checks_run_in_the_contracts_order(calc):
    builds = criterion("grep 'a + b' calc.py >made.txt", artifacts=[{"path": "made.txt", "contains": "a + b"}])
    done = calc.player("impl", FIX).build(contract(builds))
    assert (done.state, done["task"]["attempts"]) == ("COMPLETED", 1)


def test_a_workers_own_word_proves_nothing(calc):
    worker = "append('calc.py', '# done'); print('2 passed in 0.01s'); reply(status='done', summary='Verified: PASS')"
    held = calc.player("impl", worker).build(contract(retry=ONCE))
    assert (held.state, verdicts(held)) == ("BLOCKED", ["FAIL"])


def test_green_tests_do_not_stand_in_for_an_acting_check(calc):
    behaviour = criterion(kind="behavior", acting={"procedure": "Add two numbers in a shell"})
    held = calc.player("impl", FIX).plan(contract(behaviour))
    assert (held.exit, held["code"]) == (1, "PLAN_GATE")
    assert "no probe" in held.said
    assert calc.gee("impl").exit == 1
    assert calc.envelopes() == []


def test_a_manual_criterion_waits_for_an_observation_of_this_very_tree(calc):
    worker = f"{FIX}; append('calc.py', f'# {{attempt}}')"
    held = calc.player("impl", worker).build(contract(criterion(manual={"procedure": "Look", "observer": "Mina"})))
    task = held["task"]["id"]
    assert (held.state, verdicts(held), held["pending"]["kind"]) == ("BLOCKED", ["NOT_RUN"], "observation")
    assert calc.approve(held).exit == 1
    assert calc.gee("observe", task, "AC-001", "--pass", "--note", " ").exit == 2

    again = calc.gee("observe", task, "AC-001", "--fail", "--note", "It is crooked")
    assert "Mina saw: It is crooked" in calc.envelopes()[1]["feedback"][0]["reason"]
    assert (again.state, verdicts(again)) == ("BLOCKED", ["NOT_RUN"])

    done = calc.clear("observe", task, "AC-001", "--pass", "--note", "It is straight")
    assert "It is straight" in calc.document(done, "verification.md").read_text()


def test_nothing_says_completed_while_the_final_report_cannot_be_written(calc):
    ready = calc.ready(contract())
    by_hand(calc, FIX)
    report = calc.document(ready, "verification.md")
    os.symlink(calc.folder / "elsewhere.md", report)
    assert calc.gee("verify").exit != 0
    assert calc.gee("status").state != "COMPLETED"
    assert not (calc.folder / "elsewhere.md").exists()

    report.unlink()
    calc.gee("resume")
    assert calc.gee("verify").state == calc.clear("done").state == "COMPLETED"
    assert "**COMPLETED**" in report.read_text()


def test_a_hand_edited_report_is_kept_aside_and_never_believed(calc):
    report = calc.document(calc.ready(contract()), "verification.md")
    calc.write({"calc.py": "wrong"})
    calc.gee("verify")
    report.write_text(report.read_text().replace("FAIL", "PASS"))
    held = calc.gee("done")
    assert (held.exit, verdicts(held)) == (1, ["FAIL"])
    (kept,) = report.parent.glob("verification.edited-*.md")
    assert "**PASS AC-001" in kept.read_text()
    assert "**FAIL AC-001:**" in report.read_text()


@pytest.mark.parametrize(("tosses", "verdict"), [("0 0 1 1 0", "INDETERMINATE"), ("0 0 1 1 1", "PASS")])
def test_a_pass_where_the_same_tree_failed_has_to_repeat_twice_more(calc, tosses, verdict):
    calc.configure(sandbox="off")
    (calc.folder / "tosses").write_text(tosses.replace(" ", "\n") + "\n")
    calc.ready(contract(criterion("toss=$(head -1 ../tosses); sed -i 1d ../tosses; test $toss = 1")))
    by_hand(calc, FIX)
    assert verdicts(calc.gee("verify")) == ["FAIL"]
    assert verdicts(calc.gee("verify")) == [verdict]


TOSSING = f"""from pathlib import Path
{TEST_CLASS}    def test_toss(self):
        file = Path("../tosses")
        tosses = file.read_text()
        file.write_text(tosses[1:])
        assert tosses[0] == "1"
"""


def test_a_test_that_failed_before_and_on_this_tree_has_to_pass_three_times(unittest_calc):
    unittest_calc.configure(sandbox="off")
    tosses = unittest_calc.folder / "tosses"
    tosses.write_text("0")
    unittest_calc.commit({"tests/test_toss.py": TOSSING}).ready(contract(criterion(UNITTEST)))
    by_hand(unittest_calc, FIX)
    tosses.write_text("00")
    assert verdicts(unittest_calc.gee("verify")) == ["FAIL"]
    tosses.write_text("110")
    assert verdicts(unittest_calc.gee("verify")) == ["INDETERMINATE"]
