"""Test policies, accepted diffs, by-products, preflight and prepare."""

import pytest

from tests.support.world import CALC, FIX
from tests.verification.contracts import FIXED, PYTEST, by_hand, contract, criterion, reason

TEST = "tests/test_calc.py"
RETUNE = f"edit('{TEST}', 'double(4) == 8', 'double(5) == 10')"


def test_a_frozen_test_goes_back_with_its_original_and_then_to_the_user(calc):
    worker = f"{FIX}; {RETUNE}\nfor item in envelope['feedback']: shutil.copy(item['original'], '../offered')"
    held = calc.player("impl", worker).build(contract())
    assert (calc.folder / "offered").read_text() == CALC[TEST]
    assert (held.state, held["pending"]["kind"], held["task"]["attempts"]) == ("BLOCKED", "changes", 2)

    done = calc.approve(held)
    assert done.state == "COMPLETED"
    report = calc.document(done, "verification.md").read_text()
    assert "accepted by the user" in report
    assert "+    assert double(5) == 10" in report


def test_an_acceptance_covers_that_exact_diff_only(calc):
    calc.ready(contract())
    by_hand(calc, f"{FIX}; {RETUNE}")
    held = calc.gee("verify")
    calc.write({TEST: ""})
    again = calc.approve(held)
    assert again.state != "COMPLETED"
    assert again["pending"]["digest"] != held["pending"]["digest"]


@pytest.mark.parametrize("rules", [{"test_policy": "open"}, {"editable_tests": [TEST]}], ids=str)
def test_an_unfrozen_test_may_change_and_the_report_shows_how(calc, rules):
    done = calc.player("impl", f"{FIX}; {RETUNE}").build(contract(**rules))
    report = calc.document(done, "verification.md").read_text()
    assert done.state == "COMPLETED"
    assert "+    assert double(5) == 10" in report
    assert "The worker may edit" in report


def test_new_tests_must_fail_themselves_even_beside_one_that_failed_before(calc):
    worker = "write('tests/test_new.py', 'import calc\\ndef test_new(): assert calc.double(1) == 2')"
    held = calc.player("impl", worker).build(contract(criterion(PYTEST), test_policy="test-first"))
    assert "the new tests pass without the change" in held.said
    assert {envelope["step"]["kind"] for envelope in calc.envelopes()} == {"tests"}


def test_no_failing_test_may_turn_green_in_the_step_for_tests(calc):
    worker = f"edit('{TEST}', '== 5', '== -1'); write('tests/test_new.py', 'from calc import triple')"
    held = calc.player("impl", worker).build(contract(criterion(PYTEST), test_policy="test-first"))
    assert "test_add failed before and passes now" in held.said


@pytest.mark.parametrize(
    ("check", "hold", "correction"),
    [
        (criterion("true"), "already passes", "passes"),
        (criterion("false", baseline="passes"), "already broken", "fails"),
        (criterion(f"{PYTEST} tests/test_new.py"), "finds no test yet", "test-first"),
    ],
    ids=["passing", "broken guard", "unwritten test"],
)
def test_preflight_holds_a_check_that_would_prove_nothing_and_offers_the_correction(calc, check, hold, correction):
    held = calc.plan(contract(check))
    assert (held["code"], held["pending"]["kind"]) == ("PREFLIGHT_HOLD", "proposal")
    assert hold in held.said
    assert correction in held["proposals"][0]["edits"][0]


def test_what_a_check_writes_is_no_change(calc):
    done = calc.player("impl", FIX).build(
        contract(criterion(f"date +%N >>run.log; {FIXED} && mkdir -p out && >out/a.js"))
    )
    changes = calc.document(done, "verification.md").read_text().split("## Changes")[1].split("##")[0]
    assert (done.state, changes.strip()) == ("COMPLETED", "- modified `calc.py`")


def test_a_check_that_edits_the_source_voids_its_result(calc):
    calc.ready(contract(criterion(f"{FIXED} && echo '#' >>calc.py")))
    by_hand(calc, FIX)
    assert reason(calc.gee("verify")) == "is void, since running the checks edited calc.py"


def test_a_check_cannot_plant_a_shadow_of_the_runner_as_a_by_product(calc):
    calc.ready(contract(criterion(f"{FIXED} && touch pytest.py")))
    by_hand(calc, FIX)
    assert "pytest.py hooks or shadows" in calc.gee("verify").said


def test_prepare_runs_at_preflight_and_again_only_when_a_manifest_changed(world):
    worker = f"append('calc.py', '#'); attempt == 2 and (write('requirements.txt', 'new'), {FIX})"
    rules = {"prepare": "cat requirements.txt >>../prepared", "allowed_scope": ["calc.py", "requirements.txt"]}
    done = world.setup(CALC | {"requirements.txt": "old "}).player("impl", worker).build(contract(**rules))
    assert (done.state, done["task"]["attempts"]) == ("COMPLETED", 2)
    assert (world.folder / "prepared").read_text() == "old new"


def test_prepare_is_not_run_on_a_manifest_that_the_task_may_not_change(world):
    world.setup(CALC | {"requirements.txt": "old"}).player("impl", f"{FIX}; write('requirements.txt', 'new')")
    held = world.build(contract(prepare="cat requirements.txt >>../prepared"))
    assert "requirements.txt is out of scope" in held.said
    assert (world.folder / "prepared").read_text() == "old"


def test_a_failing_prepare_holds_the_plan_and_says_why(calc):
    held = calc.plan(contract(prepare="echo no such package; exit 4"))
    assert "execution.prepare failed: exit 4: no such package" in held.said
