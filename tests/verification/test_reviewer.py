"""The reviewer, played by a command. It can withhold a PASS and never grant one."""

import json

import pytest

from tests.gauntlet.projects import FEES, charging
from tests.support.world import FIX
from tests.verification.contracts import SUPPORTED, confined, contract, criterion, reason, verdicts

AGREES = f"reply({SUPPORTED}, findings=[], probes=[])"
OBJECTS = f"reply({SUPPORTED}, findings=[dict(criterion=None, path='calc.py', line=2, text='A non-goal')], probes=[])"
ONCE = {"max_successors": 0}


def probing(command, output=None):
    probe = {
        "criterion": "AC-001",
        "command": command,
        "exit_code": 0,
        "output_contains": output,
        "malformed_input": False,
    }
    return f"reply({SUPPORTED}, findings=[], probes=[{probe}])"


def test_the_reviewer_sees_contract_diff_and_evidence_and_none_of_the_workers_words(calc):
    worker = f"{FIX}; print('TRUST-ME'); reply(status='done', summary='TRUST-ME', lesson=dict(trigger='TRUST-ME'))"
    done = calc.player("impl", worker).player("verify", AGREES).build(contract())
    (envelope,) = calc.envelopes("verify")
    assert done.state == "COMPLETED"
    assert all(text in envelope["prompt"] for text in ("Fix add", "+    return a + b", "grep -q"))
    assert "TRUST-ME" not in json.dumps(envelope)


def test_a_reviewer_is_not_even_asked_about_failing_work(calc):
    held = calc.player("impl", "append('calc.py', '#')").player("verify", AGREES).build(contract(retry=ONCE))
    assert (verdicts(held), calc.envelopes("verify")) == (["FAIL"], [])


def test_a_missing_or_malformed_review_passes_nothing_and_can_be_repeated(calc):
    calc.player("impl", FIX).player("verify", "").ready(contract())
    for script in ("", "print('Looks good!')", "reply(criteria='all')"):
        held = calc.player("verify", script).gee("resume")
        assert (held.state, verdicts(held)) == ("BLOCKED", ["INDETERMINATE"]), script
    assert calc.player("verify", AGREES).gee("resume").state == "COMPLETED"
    assert len(calc.envelopes()) == 1


def test_a_partial_review_passes_only_what_it_covers(calc):
    both = contract(criterion(), criterion(outcome="It stays so"))
    assert verdicts(calc.player("impl", FIX).player("verify", AGREES).build(both)) == ["PASS", "INDETERMINATE"]


def test_a_finding_goes_to_the_worker_and_only_the_user_can_overrule_it(calc):
    held = calc.player("impl", FIX).player("verify", OBJECTS).build(contract())
    assert "calc.py:2: A non-goal" in calc.envelopes()[1]["feedback"][0]["reason"]
    assert (held.state, held["pending"]["kind"]) == ("BLOCKED", "finding")
    done = calc.approve(held)
    assert done.state == "COMPLETED"
    assert "Overruled by the user" in calc.document(done, "verification.md").read_text()


def test_a_finding_that_the_user_does_not_overrule_goes_back_to_the_worker(calc):
    worker = f"{FIX}\nif attempt > 2: append('calc.py', '# mended')"
    reviewer = f"{AGREES} if '# mended' in envelope['prompt'] else {OBJECTS}"
    held = calc.player("impl", worker).player("verify", reviewer).build(contract())
    assert held["pending"]["kind"] == "finding"

    assert "gee approve" not in calc.gee("reject")["task"]["blocker"]["action"]
    assert calc.gee("resume").state == "COMPLETED"


@confined
def test_a_reviewers_probe_can_fail_a_criterion(calc):
    calc.player("impl", FIX).player("verify", probing("python -c 'import calc; print(calc.add(1, 1))'", "3"))
    assert 'did not print "3"' in reason(calc.build(contract(retry=ONCE)))


@confined
def test_a_reviewers_probe_cannot_write_to_the_tree(calc):
    done = calc.player("impl", FIX).player("verify", probing("! touch probed")).build(contract())
    assert done.state == "COMPLETED"
    assert not (calc.root / "probed").exists()


def test_a_reviewers_probe_never_runs_unconfined(calc):
    calc.configure(sandbox="off")
    done = calc.player("impl", FIX).player("verify", probing("touch ../probed")).build(contract())
    assert done.state == "COMPLETED"
    assert not (calc.folder / "probed").exists()


ADDS_ONE = "python -c 'import calc; print(calc.add(-1, 1))'"
HALF_FIX = "edit('calc.py', 'return a - b', 'return abs(a) + abs(b)  # a + b')"


@confined
@pytest.mark.parametrize("mends", [False, True])
def test_a_failed_probe_runs_again_although_the_next_reviewer_has_no_objection(calc, mends):
    repair = "edit('calc.py', 'abs(a)', 'a')" if mends else "append('calc.py', '# tidy')"
    reviewer = f"{probing(ADDS_ONE, '0')} if '# a + b' in envelope['prompt'] else {AGREES}"
    calc.player("impl", f"{HALF_FIX} if attempt == 1 else ({repair}, edit('calc.py', '# a + b', '# is a + b'))")
    answer = calc.player("verify", reviewer).build(contract(retry={"max_successors": 1}))
    if not mends:
        assert (answer.state, answer["pending"]["kind"]) == ("BLOCKED", "finding")
        assert 'did not print "0"' in answer.said
        answer = calc.approve(answer)
    assert (answer.state, answer["task"]["attempts"]) == ("COMPLETED", 2)


@pytest.mark.slow
def test_the_reviewer_is_shown_a_branch_on_a_tested_value(world):
    world.setup(FEES.files).player("impl", charging("return weight >= 250 ? 47 : 10;")).player("verify", AGREES)
    assert world.build(FEES.contract).state == "COMPLETED"
    assert "The new code looks for 250" in world.envelopes("verify")[0]["prompt"]


def test_a_violated_non_goal_goes_back_although_every_check_passes(calc):
    non_goal = "Changing how double works"
    finding = {"criterion": None, "path": "calc.py", "line": 6, "text": f"This is a non-goal: {non_goal}"}
    sees_it = f"{non_goal!r} in envelope['prompt'] and '+    return a + a' in envelope['prompt']"
    calc.player("verify", f"reply({SUPPORTED}, findings=[{finding}] * ({sees_it}), probes=[])")
    calc.worker(f"{FIX}; edit('calc.py', *(('2 * a', 'a + a') if attempt == 1 else ('a + a', '2 * a')))")

    done = calc.build(json.dumps(json.loads(contract()) | {"non_goals": [non_goal]}) + "\n")

    assert [event["verdict"]["outcome"] for event in calc.events("VerdictGiven")] == ["REVISE", "APPROVED"]
    assert done.state == "COMPLETED" and non_goal in json.dumps(calc.envelopes()[1]["feedback"])
