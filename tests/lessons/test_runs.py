"""Lessons, as real runs leave and receive them."""

import json
from pathlib import Path

import pytest

from geness.lessons.memory import Memory
from geness.project.identity import locate
from geness_protocols.lesson import Failure, Lesson, LessonChanged
from tests.documents.samples import document
from tests.lessons.samples import AT
from tests.support.terminal import Terminal
from tests.support.world import CALC, FIX, QUICK_CONTRACT, UNITTEST_CONTRACT
from tests.verification.contracts import SUPPORTED, contract, criterion

LEARNER = """
if attempt == 1:
    append('calc.py', '# tried\\n')
else:
    {fix}
    reply(status='done', lesson={{'actual_rule': {rule!r}}})
"""
GUARD = "grep -q 'return a + b' calc.py"


def learn(world, rule, contract=QUICK_CONTRACT, fix=FIX, **options):
    """A run whose first attempt fails."""
    assert world.player("impl", LEARNER.format(fix=fix, rule=rule)).build(contract, **options).state == "COMPLETED"


def listed(world):
    return [(lesson["status"], lesson["actual_rule"]) for lesson in world.clear("lessons")["lessons"]]


@pytest.mark.slow
def test_a_failure_is_recalled_once_a_second_run_in_another_worktree_meets_it(unittest_calc):
    other = unittest_calc.folder / "other"
    unittest_calc.commit().git("worktree", "add", "--quiet", "-b", "other", other)
    learn(unittest_calc, "Addition uses a plus sign", UNITTEST_CONTRACT)
    assert listed(unittest_calc) == [("candidate", "Addition uses a plus sign")]
    assert unittest_calc.clear("lessons", "search", "addition")["lessons"] == []

    unittest_calc.clear("setup", "--yes", cwd=other)
    learn(unittest_calc, "Never subtract here", UNITTEST_CONTRACT.replace("Fix add", "Fix the sum"), cwd=other)
    assert [envelope["lessons"] for envelope in unittest_calc.envelopes()[:3]] == [[], [], []]
    assert listed(unittest_calc) == [("verified", "Addition uses a plus sign")]

    unittest_calc.write({"calc.py": CALC["calc.py"].replace("a - b", "a + b").replace("2 * a", "3 * a")})
    learn(
        unittest_calc,
        "Doubling is times two",
        UNITTEST_CONTRACT.replace("Fix add", "Fix double"),
        "edit('calc.py', '3 *', '2 *')",
    )
    third = unittest_calc.envelopes()[4]
    assert [lesson["actual_rule"] for lesson in third["lessons"]] == ["Addition uses a plus sign"]
    assert "Addition uses a plus sign" in third["prompt"]
    assert listed(unittest_calc) == [("verified", "Addition uses a plus sign"), ("candidate", "Doubling is times two")]


def test_five_attempts_of_one_run_promote_nothing(calc):
    front = QUICK_CONTRACT.replace("grep -q", "cat calc.py; grep -q")
    worker = f"append('calc.py', f'# {{chr(103 + attempt) * 3}}\\n') if attempt < 6 else {FIX}"
    assert calc.player("impl", worker).build(front)["task"]["attempts"] == 6
    assert {status for status, _ in listed(calc)} == {"candidate"}


@pytest.mark.slow
def test_a_guard_is_proved_compiled_and_then_stops_a_run(calc):
    learn(calc, "Addition uses a plus sign")
    name = calc.clear("lessons", "list")["lessons"][0]["id"]
    in_this_folder = f'test "$PWD" = {calc.root}'
    for useless, sandbox, said in [
        ("true", "auto", "fail every time"),
        ("false", "auto", "pass every time"),
        (in_this_folder, "off", "pass every time"),
        (in_this_folder, "auto", "fail every time"),
    ]:
        calc.configure(sandbox=sandbox)
        refused = calc.gee("lessons", "guard", name, useless)
        assert refused["code"] == "GUARD_UNPROVEN" and said in refused.said
    assert calc.clear("lessons", "guard", name, GUARD)["lessons"][0]["status"] == "verified"
    calc.configure(approvals={"unattended": False})
    assert calc.gee("lessons", "guard", name, "--compile")["code"] == "USER_APPROVAL_REQUIRED"
    calc.configure(approvals={"unattended": True})
    assert calc.clear("lessons", "guard", name, "--compile")["lessons"][0]["status"] == "compiled"

    careless = "append('calc.py', '# triple\\n'); edit('calc.py', 'a + b', 'a - b')"
    calc.commit().player("impl", f"if attempt == 1:\n    {careless}\nelse:\n    {FIX}")
    done = calc.build(QUICK_CONTRACT.replace("a + b", "triple"))
    assert (done.state, done["task"]["attempts"]) == ("COMPLETED", 2)
    assert calc.envelopes()[-2]["lessons"] == [] and GUARD in json.dumps(calc.envelopes()[-1]["feedback"])
    assert "has stopped 1 run" in dict(calc.clear("lessons", "show", name)["details"])["What next"]
    calc.configure(approvals={"unattended": False})
    assert calc.gee("lessons", "deprecate", name)["code"] == "USER_APPROVAL_REQUIRED"
    assert Terminal(calc, "lessons", "deprecate", name).agrees("Go on?").ends() == 0
    assert listed(calc)[0][0] == "deprecated"


def test_a_plan_must_address_a_pinned_lesson(calc, shelved):
    name = shelved("Keep add commutative", scope=("calc.py",))
    elsewhere = shelved("Mind the docs", scope=("docs/a.md",))
    for each in (name, elsewhere):
        assert calc.clear("lessons", "pin", each)["lessons"][0]["status"] == "enforced"
    derived = calc.document(calc.plan(QUICK_CONTRACT), "plan.md").read_text()
    assert name in derived and elsewhere not in derived
    path, step = calc.folder / "plan.md", "steps:\n  - id: a\n    title: A\n    criteria: [AC-001]\n"
    path.write_text(document(step))
    assert f"enforced lesson {name}" in calc.gee("plan", "--from", path).said
    path.write_text(document(f"{step}    lessons: [{name}]\n"))
    assert calc.clear("plan", "--from", path)["pending"]["kind"] == "plan"


def test_the_user_edits_rejects_deprecates_and_supersedes(calc, shelved):
    old, new, false, dated = (shelved(f"Coupons {word}") for word in ("stack", "never stack", "are free", "are paper"))
    unproven = shelved("Coupons may expire", status="candidate")
    assert "Only a verified lesson" in calc.gee("lessons", "pin", unproven).said
    assert "another run" in dict(calc.clear("lessons", "show", unproven)["details"])["What next"]
    assert calc.gee("lessons", "show", "L-").exit == calc.gee("lessons", "supersede", old, old).exit == 2
    for words in (
        ["edit", new, "쿠폰은 겹치지 않는다"],
        ["supersede", old, new[:9]],
        ["reject", false],
        ["deprecate", dated],
    ):
        calc.clear("lessons", *words)
    calc.clear("lessons", "rebuild")
    assert [lesson["id"] for lesson in calc.clear("lessons", "search", "coupons", "쿠폰")["lessons"]] == [new]
    assert [status for status, _ in listed(calc)] == ["verified", "superseded", "rejected", "deprecated", "candidate"]


def test_a_damaged_log_holds_planning_until_it_is_salvaged(calc, shelved, memory):
    shelved("Addition uses a plus sign")
    memory.proven.log.write_bytes(b"<<<<<<< junk\n" + memory.proven.log.read_bytes())
    held = calc.plan(QUICK_CONTRACT)
    assert held.exit == 1 and "damaged at line 1" in held.said and "gee lessons rebuild --salvage" in str(held)
    calc.clear("lessons", "rebuild", "--salvage")
    assert "Addition uses a plus sign" in calc.document(calc.clear("plan"), "plan.md").read_text()


@pytest.mark.slow
def test_two_unrelated_failures_of_one_linter_verify_nothing(calc):
    calc.commit({"lint.sh": "! grep -Hn -o 'print\\|TODO' calc.py\n"})
    linter = criterion("sh lint.sh", outcome="It lints", baseline="passes")
    for number, slip in enumerate(["print", "TODO"]):
        work = f"append('calc.py', '# done{number} {slip}\\n') if attempt == 1 else edit('calc.py', '{slip}', '')"
        done = calc.worker(work).build(contract(criterion(f"grep -q done{number} calc.py"), linter))
        assert (done.state, done["task"]["attempts"]) == ("COMPLETED", 2)

    assert [(status, rule.split(": ")[1][:5]) for status, rule in listed(calc)] == [
        ("candidate", "TODO."),
        ("probationary", "print"),
    ]


@pytest.mark.slow
def test_a_reviewers_finding_is_verified_when_it_recurs_in_nearly_the_same_words(calc):
    texts = [
        "add drops the sign of a negative number",
        "add drops the fraction of a negative number",
        "Here `add` drops the sign of the negative number!",
    ]
    statuses = []
    for number, text in enumerate(texts):
        finding = {"criterion": "AC-001", "path": "calc.py", "line": 2, "text": text}
        findings = f"[{finding}] * ('slip' in open('calc.py').read())"
        calc.player("verify", f"reply({SUPPORTED}, findings={findings}, probes=[])")
        calc.worker(f"append('calc.py', '# done{number} slip\\n') if attempt == 1 else edit('calc.py', 'slip', '')")
        assert calc.build(contract(criterion(f"grep -q done{number} calc.py"))).state == "COMPLETED"
        statuses.append([status for status, _ in listed(calc)])

    assert statuses == [["candidate"], ["candidate", "probationary"], ["verified", "probationary"]]
    assert f"(review in calc.py::add): {texts[0]}." in listed(calc)[0][1]


@pytest.mark.slow
def test_a_lesson_of_an_earlier_release_keeps_its_id_when_its_test_fails_again(unittest_calc, monkeypatch):
    monkeypatch.setenv("GENESS_HOME", str(unittest_calc.home))
    memory = Memory(locate(unittest_calc.root))
    learn(unittest_calc, "Addition uses a plus sign", UNITTEST_CONTRACT)
    (as_released,) = {Failure(**each) for event in unittest_calc.events("VerdictGiven") for each in event["failures"]}
    lesson = Lesson(id=as_released.fingerprint, failure=as_released, runs=("run-0",), last_failed_at=AT)
    memory.append([LessonChanged(at=AT, why="released", lesson=lesson).model_dump(mode="json")])
    unittest_calc.write({"calc.py": CALC["calc.py"]})

    learn(unittest_calc, "Old", UNITTEST_CONTRACT)

    assert [each["id"] for each in memory.where(status=["verified"])] == [lesson.id]


@pytest.mark.slow
def test_the_example_takes_a_lesson_through_its_whole_life(world):
    done = world.run("python", Path(__file__).parents[2] / "examples/lesson/walk.py")

    assert done.returncode == 0, done.stderr
    assert [line.partition(": ")[2] for line in done.stdout.splitlines()[:4]] == [
        "attempts 2, lesson candidate: An item may have no discount.",
        "attempts 2, lesson verified: An item may have no discount.",
        "attempts 1, lesson verified: An item may have no discount.",
        "attempts 2, lesson compiled: An item may have no discount.",
    ]
    shown = " ".join(done.stdout.split())
    assert "Symbols cart.py::total Task types feature" in shown and "has stopped 1 run" in shown
    assert "failed in 2, could have recurred in 1, recalled in 2" in shown
    assert "the request names cart.py::total" in shown
