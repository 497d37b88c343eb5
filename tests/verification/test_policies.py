"""Test policies, accepted diffs, by-products, preflight and prepare."""

import pytest

from tests.support.terminal import Terminal
from tests.support.world import CALC, FIX, TEST_CLASS, UNITTEST, UNITTEST_CALC, World
from tests.verification.contracts import FIXED, PYTEST, by_hand, contract, criterion, reason, report_of

TEST = "tests/test_calc.py"
TRIPLE = f"edit('calc.py', '2 * a', '3 * a'); edit('{TEST}', '== 8', '== 12')"
RETUNE = f"edit('{TEST}', 'double(4) == 8', 'double(5) == 10')"


@pytest.mark.slow
def test_a_changed_expectation_goes_back_with_its_original_and_then_to_the_user(unittest_calc):
    worker = f"{FIX}; {TRIPLE}\nfor item in envelope['feedback']: shutil.copy(item['original'], '../offered')"
    held = unittest_calc.player("impl", worker).build(contract(criterion(UNITTEST)))
    assert (unittest_calc.folder / "offered").read_text() == UNITTEST_CALC[TEST]
    assert (held.state, held["pending"]["kind"], held["task"]["attempts"]) == ("BLOCKED", "changes", 2)

    done = unittest_calc.approve(held)
    assert done.state == "COMPLETED"
    report = report_of(unittest_calc, done)
    assert "The user accepted it" in report
    assert "-        assert double(4) == 8\n+        assert double(4) == 12" in report


@pytest.mark.slow
def test_a_changed_expectation_that_the_user_turns_down_goes_back_to_the_worker(unittest_calc):
    worker = (
        f"sh('git checkout -q .'); {FIX}\nif attempt == 1: {TRIPLE}; reply(status='done', outdated_tests=['{TEST}'])"
    )
    held = unittest_calc.player("impl", worker).build(contract(criterion(UNITTEST)))
    assert (held["pending"]["kind"], held["task"]["attempts"]) == ("changes", 1)
    declined = Terminal(unittest_calc, "approve").says("n", after="[y/N] ")
    assert declined.ends() == 1
    outcome = " ".join(declined.screen.rpartition("[y/N]")[2].split())
    assert "send it back with `gee reject`" in outcome and "no terminal" not in outcome

    assert "gee approve" not in unittest_calc.gee("reject")["task"]["blocker"]["action"]
    done = unittest_calc.gee("resume")
    assert (done.state, done["task"]["attempts"]) == ("COMPLETED", 2), done


@pytest.mark.slow
def test_the_verdict_is_the_same_whatever_the_worker_says_of_its_edit(world):
    reasons = []
    for words in ("", "reply(status='done', summary='It is outdated.', outdated_tests=['test_double'])"):
        other = World(world.folder / str(len(words))).setup(UNITTEST_CALC).player("impl", f"{FIX}; {TRIPLE}; {words}")
        held = other.build(contract(criterion(UNITTEST), retry={"max_successors": 0}))
        reasons.append((held["task"]["verdict"], reason(held)))
        other.close()
    assert reasons[0] == reasons[1]
    assert reasons[0][0] == "REVISE"


def test_an_edit_of_a_test_that_no_check_runs_is_the_users_to_accept(calc):
    held = calc.player("impl", f"{FIX}; {RETUNE}").build(contract())
    assert "test_double, which could not be run as it was, because no check runs it" in held.said
    assert calc.approve(held).state == "COMPLETED"


def test_a_protected_test_file_may_not_even_gain_a_test(calc):
    worker = f"{FIX}; append('{TEST}', 'def test_zero():\\n    assert add(0, 1) == 1\\n')"
    held = calc.player("impl", worker).build(contract(protected_paths=[TEST], retry={"max_successors": 0}))
    assert f"{TEST} is protected" in held.said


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
    report = report_of(calc, done)
    assert done.state == "COMPLETED"
    assert "+    assert double(5) == 10" in report
    assert "The worker may " in report


def test_under_the_open_policy_a_test_in_a_submodule_may_not_lose_its_assertion(world):
    library = World(world.folder / "library").commit({TEST: "def test_one():\n    assert int('1') == 1\n"})
    world.git("-c", "protocol.file.allow=always", "submodule", "--quiet", "add", library.root, "lib")
    world.setup().player("impl", f"""{FIX}; edit('lib/{TEST}', "assert int('1') == 1", "int('1')")""")
    held = world.build(contract(test_policy="open", allowed_scope=["**"]))
    assert f"lib/{TEST} now has a test that can't fail" in held.said
    assert held["task"]["attempts"] == 2


def test_the_goals_wording_does_not_unfreeze_a_check_script(world):
    world.setup(CALC | {"check.py": "from calc import add\n\nassert add(2, 3) == 5\n"})
    text = contract(criterion("python check.py"), allowed_scope=["*.py"])
    world.player("impl", "write('check.py', 'print(1)')")
    held = world.build(text.replace("Fix add", "Fix the bug that check.py finds"))
    assert "check.py is part of a check" in held.said
    assert held["task"]["attempts"] == 2


@pytest.mark.slow
def test_after_the_offer_of_a_guard_is_turned_down_a_test_that_detects_the_change_completes(world):
    world.setup(CALC | {TEST: f"{TEST_CLASS}    def test_zero(self):\n        assert add(1, 0) == 1\n"})
    held = world.player("impl", "edit('calc.py', 'a - b', '-b + a')").build(contract(criterion(UNITTEST)))
    assert held["proposals"][0]["edits"] == ['AC-001.baseline: "passes"']
    world.gee("reject")
    by_hand(world, f"edit('calc.py', '-b', 'b'); edit('{TEST}', '== 1', '== 1 and add(2, 3) == 5')")
    assert world.gee("resume").state == "COMPLETED"


def test_new_tests_must_fail_themselves_even_beside_one_that_failed_before(unittest_calc):
    passing = f"{TEST_CLASS}    def test_new(self):\n        assert double(1) == 2\n"
    worker = f"write('tests/test_new.py', {passing!r})"
    held = unittest_calc.player("impl", worker).build(contract(criterion(UNITTEST), test_policy="test-first"))
    assert "No test of AC-001 fails without the change" in held.said
    assert {envelope["step"]["kind"] for envelope in unittest_calc.envelopes()} == {"tests"}


def test_no_failing_test_may_turn_green_in_the_step_for_tests(unittest_calc):
    worker = f"edit('{TEST}', '== 5', '== -1'); write('tests/test_new.py', 'from calc import triple')"
    held = unittest_calc.player("impl", worker).build(contract(criterion(UNITTEST), test_policy="test-first"))
    assert "test_add failed before and passes now" in held.said


@pytest.mark.parametrize(
    ("check", "hold", "correction"),
    [
        (criterion("true"), "already passes", "passes"),
        (criterion("false", baseline="passes"), "already broken", "fails"),
        (criterion(f"{PYTEST} tests/test_new.py"), "finds no test yet", "tests/**"),
        (criterion(f"{PYTEST} -k double"), "The scope lets no test be added", "tests/**"),
    ],
    ids=["passing", "broken guard", "unwritten test", "green suite"],
)
def test_preflight_holds_a_check_that_would_prove_nothing_and_offers_the_correction(calc, check, hold, correction):
    held = calc.plan(contract(check, allowed_scope=["calc.py"]))
    assert (held["code"], held["pending"]["kind"]) == ("PREFLIGHT_HOLD", "proposal")
    assert hold in held.said
    assert correction in held["proposals"][0]["edits"][0]


@pytest.mark.slow
def test_a_check_of_a_test_file_that_is_yet_to_be_written_needs_no_correction(calc):
    worker = f"{FIX}; write('tests/test_new.py', 'import calc\\ndef test_new(): assert calc.add(1, 1) == 2')"
    done = calc.player("impl", worker).build(contract(criterion(f"{PYTEST} tests/test_new.py")))
    assert (done.state, done["task"]["attempts"]) == ("COMPLETED", 1)


def test_what_a_check_writes_is_no_change(calc):
    done = calc.player("impl", FIX).build(
        contract(criterion(f"date +%N >>run.log; {FIXED} && mkdir -p out && >out/a.js"))
    )
    changes = report_of(calc, done).split("\n\n")[1]
    assert (done.state, changes) == ("COMPLETED", "- modified `calc.py` (+1 -1)")


def test_a_check_that_edits_the_source_voids_its_result(calc):
    calc.ready(contract(criterion(f"{FIXED} && echo '#' >>calc.py")))
    by_hand(calc, FIX)
    assert reason(calc.gee("verify")) == "doesn't count, because running the checks edited calc.py"


def test_a_check_cannot_plant_a_shadow_of_the_runner_as_a_by_product(calc):
    calc.ready(contract(criterion(f"{FIXED} && touch pytest.py")))
    by_hand(calc, FIX)
    assert "pytest.py can change how" in calc.gee("verify").said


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
