"""SIGKILL at every commit and effect of a whole task."""

import json
import shutil
import signal
from functools import partial

import pytest

from tests.support.launcher import die_at, signal_at
from tests.support.world import FIX, GATED, QUICK_CONTRACT, UNITTEST_CONTRACT, World, until

# `make test` kills a task at every eleventh point, and `make test-slow` at all the others.
SHARES = 11
# The check leaves a by-product, which no crash may turn into a change of the worker's.
LITTERING = QUICK_CONTRACT.replace("grep -q", "date > .coverage; grep -q")
PLAN = """\
steps:
  - {id: S-1, title: Prepare, criteria: [AC-001]}
  - {id: S-2, title: Fix, criteria: [AC-001], depends_on: [S-1]}
"""
WORKER = f"""
if attempt == 1:
    write("tests/" + step["id"] + ".txt", "notes")
else:
    {FIX}
"""
REVIEWER = "reply(criteria=[dict(criterion='AC-001', supported=True, reason='it adds')], findings=[], probes=[])"
STEPS = [(1, "S-1"), (1, "S-2"), (2, "S-1")]


def prepared(folder):
    world = World(folder).worker(WORKER).player("verify", REVIEWER)
    world.configure(sandbox="off")
    (folder / "contract.md").write_text(f"---\n{LITTERING}---\n")
    (folder / "plan.md").write_text(f"---\n{PLAN}---\n")
    return world.setup()


def follow(world, answer):
    """Does what each answer names as the next step. None if the process was killed on the way."""
    for _ in range(10):
        if answer is None or answer["next"] is None:
            return answer
        assert answer["code"] in (None, "NOT_COMPLETED") and not answer.get("warnings"), answer
        verb = answer["next"].split()[1] if answer.get("task") else "contract"
        given = ["--from", world.folder / f"{verb}.md"] if verb in ("contract", "plan") else []
        answer = world.approve(answer) if verb == "approve" else world.gee(verb, *given)
    raise AssertionError(answer)


def run_until(world, number):
    trail = world.folder / "trail"
    world.fault = partial(die_at, trail, number)
    answer = follow(world, world.gee("status"))
    world.fault = None
    return answer, trail.read_text().splitlines()


@pytest.fixture(scope="module")
def points(tmp_path_factory):
    world = prepared(tmp_path_factory.mktemp("whole"))
    answer, trail = run_until(world, 0)
    assert (answer.state, world.steps()) == ("COMPLETED", STEPS)
    return trail


def says_completed(world):
    texts = [path.read_text() for path in world.root.glob(".geness/tasks/*/*.md")]
    return any(sign in text.replace("READY_TO_COMPLETE", "") for text in texts for sign in ("COMPLETED", "completed\n"))


def crash_and_resume(world, points, number):
    answer, trail = run_until(world, number)
    assert (answer, trail) == (None, points[:number])
    assert not says_completed(world) or world.events("TaskCompleted")
    finished = [(ended["attempt"], ended["step"]) for ended in world.events("StepEnded")]
    interrupted = any(json.loads(view)["task"]["doing"] for (view,) in world.sql("SELECT view FROM tasks"))

    # Either command may be the first to find the wreck.
    answer = world.gee("resume") if interrupted and number % 4 < 2 else None
    assert not (answer or {}).get("warnings")
    answer = follow(world, world.gee("status"))

    assert (answer.state, answer["task"]["attempts"], answer.get("warnings")) == ("COMPLETED", 2, None)
    assert list(dict.fromkeys(world.steps())) == STEPS
    assert [world.steps().count(step) for step in finished] == [1] * len(finished)
    assert len(world.events("TaskCompleted")) == 1
    documents = sorted(path.name for path in world.document(answer, "").iterdir())
    assert documents == [".gitattributes", "plan.md", "run.md", "spec.md", "verification.md"]
    assert "COMPLETED" in world.document(answer, "verification.md").read_text()
    assert not world.strays()


def test_the_points_cover_every_effect_of_the_loop(points):
    effects = {point.split()[-1] for point in points if point.startswith("before effect")}
    loop = {"RunPreflight", "TakeSnapshot", "Proceed", "RunWorker", "RunChecks", "Learn"}
    assert effects == loop | {"ReviewChange", "InspectEvidence", "WriteReports"}


@pytest.mark.parametrize("share", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, SHARES))])
def test_a_task_killed_at_any_point_completes_when_resumed(points, share, tmp_path):
    for number in range(1 + share, len(points) + 1, SHARES):
        world = prepared(tmp_path / str(number))
        try:
            crash_and_resume(world, points, number)
        except AssertionError as failure:
            failure.add_note(f"Killed at point {number}, {points[number - 1]}")
            raise
        finally:
            world.close()
        shutil.rmtree(world.folder)


def test_a_worker_dies_with_the_run_even_if_it_ignores_sigterm(calc):
    calc.worker("import signal; signal.signal(signal.SIGTERM, signal.SIG_IGN); write('../deaf', '')" + GATED)
    calc.ready(QUICK_CONTRACT)
    run = calc.at_work("impl")
    until((calc.folder / "deaf").exists)
    run.signal(signal.SIGKILL)
    until(lambda: not calc.strays())

    status = calc.clear("status")
    assert (status["next"], status["task"]["running"]) == ("gee resume", False)
    calc.open_gate()
    assert calc.clear("resume")["task"]["attempts"] == 1


def test_resuming_ends_a_worker_whose_keeper_died_too(calc):
    calc.worker("write('../keeper', str(os.getppid()))" + GATED).ready(QUICK_CONTRACT)
    run = calc.at_work("impl")
    keeper = int(until(lambda: (calc.folder / "keeper").exists() and (calc.folder / "keeper").read_text()))
    run.signal(signal.SIGSTOP)
    run.stopped()
    next(process for process in calc.strays() if process.pid == keeper).kill()
    run.signal(signal.SIGKILL)
    run.printed()
    assert calc.strays()

    assert calc.worker().clear("resume").state == "COMPLETED"
    assert not calc.strays()


def test_an_interview_killed_while_its_model_thinks_goes_on(calc):
    calc.player("brief", "reply(questions=[], recommendations=[], facts=[], refinements=[], restatement=None)")
    assert calc.gee("brief", "fix add", fault=partial(signal_at, "before effect ConsultInterviewer", 9)) is None
    assert calc.clear("status")["next"] == "gee resume"
    answer = calc.gee("resume")
    assert (answer.state, answer["task"]["doing"]) == ("INTERVIEWING", None) and answer["interview"]["question"]


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_report_written_just_before_an_interruption_is_not_taken_for_a_hand_edit(calc, number):
    calc.worker().ready(QUICK_CONTRACT)
    calc.gee("impl", fault=partial(signal_at, "after writing run.md", number))
    answer = calc.clear("cancel")
    assert (answer.state, answer.get("warnings")) == ("CANCELLED", None)
    assert not list(calc.root.glob(".geness/tasks/*/*edited*"))


GUTTING = "edit('tests/test_calc.py', 'add(2, 3) == 5', 'True'); write('../gutted', '')" + GATED


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_new_approval_never_freezes_what_an_interrupted_worker_did(unittest_calc, number):
    unittest_calc.worker(GUTTING).ready(UNITTEST_CONTRACT)
    run = unittest_calc.at_work("impl")
    until((unittest_calc.folder / "gutted").exists)
    run.signal(number)
    run.printed()
    unittest_calc.worker("append('calc.py', '# looked at\\n')").clear("reopen", "--to", "plan")

    answer = unittest_calc.approve(unittest_calc.gee("plan"))
    assert (answer.state, answer["pending"]["kind"]) == ("BLOCKED", "changes")
    assert "tests/test_calc.py" in answer.said


@pytest.mark.parametrize("stage", ["plan", "impl"])
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_what_an_interrupted_check_left_is_not_taken_for_a_change(calc, stage, number):
    waits = "echo $$ > result.txt; touch busy; while test -e ../hold; do sleep 0.05; done; rm busy; grep -q"
    calc.configure(sandbox="off")
    calc.worker().approve(calc.submit(QUICK_CONTRACT.replace("grep -q", waits)))
    if stage == "impl":
        calc.approve(calc.clear("plan"), "--no-run")
    (calc.folder / "hold").touch()
    run = calc.start(stage)
    until((calc.root / "busy").exists)
    run.signal(number)
    run.printed()
    until(lambda: not calc.strays())
    (calc.folder / "hold").unlink()

    answer = follow(calc, calc.gee("resume"))
    assert (answer.state, answer["task"]["attempts"]) == ("COMPLETED", 1)
