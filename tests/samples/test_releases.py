"""A task that a released Geness left at any stage still opens, keeps its digests, and can be finished."""

import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from geness.documents.spec_and_plan import parse_contract, parse_plan
from geness.supervisor.replay import first_difference
from geness_protocols.agreement.profile import Profile
from geness_protocols.task.state import Task
from tests.samples.make_release import GUARD, LESSON, PLACEHOLDER, UNCOMMITTED_LINE, commit_project
from tests.support.world import FIX, QUICK_CONTRACT

HERE = Path(__file__).parent
LATEST = HERE / "release-0498bd3"
# The samples of tasks that have a contract.
SAMPLES = sorted(path.parent for path in HERE.glob("release-*/*/sample.json") if path.parent.name != "interviewing")


def each_of(folders):
    return pytest.mark.parametrize("folder", folders, ids=lambda folder: f"{folder.parent.name}/{folder.name}")


each_sample = each_of(SAMPLES)


def read_sample(folder):
    return json.loads((folder / "sample.json").read_text())


def unpack(world, folder):
    """Puts a sample's project and state into the world, and returns the status that the release reported."""
    sample = read_sample(folder)
    assert commit_project(world, sample["committed"]) == sample["head"]
    for name, text in sample["files"].items():
        path = world.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text.replace(f"{PLACEHOLDER}/", f"{world.folder}/"))
    with closing(sqlite3.connect(world.folder / sample["database"])) as database:
        database.executescript((folder / "runtime.sql").read_text())
    return sample["status"]


def assert_trace_reads(world, task_id):
    entries = world.clear("trace", task_id, "--replay")["trace"]
    assert [entry["seq"] for entry in entries] == list(range(1, len(world.journal()) + 1))

    lines = world.clear("trace", task_id, "--format", "jsonl")["text"].splitlines()
    assert [json.loads(line) for line in lines] == entries
    assert world.clear("trace", task_id, "--format", "mermaid")["text"].startswith("sequenceDiagram")
    assert entries[0]["events"][0]["told"] in world.screen("trace", task_id)


def finish(world, answer):
    """Types the next step that each answer names."""
    for _ in range(4):
        if answer.state != "COMPLETED":
            answer = world.approve(answer) if answer["pending"] else world.gee(*answer["next"].split()[1:])
    return answer


def test_the_samples_cover_every_stage():
    stages = set()
    for folder in SAMPLES:
        status = read_sample(folder)["status"]
        pending = status["pending"] or {"kind": None}
        stages.add((status["task"]["state"], pending["kind"]))

    assert stages >= {
        ("SPEC_READY", "contract"),
        ("PLAN_READY", "plan"),
        ("PLAN_APPROVED", None),
        ("RUNNING", None),
        ("BLOCKED", None),
        ("BLOCKED", "changes"),
        ("COMPLETED", None),
    }


@each_sample
def test_the_stored_state_and_the_documents_give_the_released_digests(folder):
    sample = read_sample(folder)
    released = sample["status"]["task"]
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript((folder / "runtime.sql").read_text())
        ((_, state),) = database.execute("SELECT * FROM states")
    task = Task.model_validate_json(state)
    contract = parse_contract(sample["files"][f"repo/{released['dir']}/spec.md"], "spec.md", Profile())

    assert task.contract.digest == contract.digest == released["contract_digest"]
    if released["plan_digest"]:
        plan = parse_plan(sample["files"][f"repo/{released['dir']}/plan.md"], "plan.md")
        assert task.planning.plan.digest_under(contract) == plan.digest_under(contract) == released["plan_digest"]


@each_sample
def test_a_task_opens_as_it_was_left_and_ends_with_a_proof_that_holds(world, folder):
    released = unpack(world, folder)
    task_id = released["task"]["id"]

    answer = world.gee("status", task_id, "--verbose")
    assert answer["pending"] == released["pending"]
    for key in ("state", "contract_digest", "plan_digest", "attempts"):
        assert answer["task"][key] == released["task"][key]
    if folder.name == "changes_pending":
        assert f"-{UNCOMMITTED_LINE}" in answer["text"]
    assert_trace_reads(world, task_id)

    answer = finish(world, answer)
    assert answer.state == "COMPLETED", answer
    assert answer["task"]["contract_digest"] == released["task"]["contract_digest"]
    assert released["task"]["plan_digest"] in (None, answer["task"]["plan_digest"])
    assert {line["verdict"] for line in world.clear("check")["checks"]} == {"PASS"}


@pytest.mark.slow
@each_of([folder for folder in SAMPLES if folder.name == "completed"])
def test_a_released_proof_covers_its_own_diff_and_still_notices_a_fault(world, folder):
    unpack(world, folder)
    checks = world.clear("check", "--base", "HEAD")["checks"]
    # A row that is NOT_RUN and names no criterion only informs, as of lines that no test runs.
    judged = [line for line in checks if line["verdict"] != "NOT_RUN" or line["subject"].startswith("AC-")]
    assert {line["verdict"] for line in judged} == {"PASS"}
    assert any(line["subject"].startswith("AC-") for line in judged)

    world.write({"calc.py": read_sample(folder)["committed"]["calc.py"]})
    assert world.gee("check")["code"] == "CHECK_FAILED"


def test_the_second_release_stored_a_proof_of_version_2():
    sample = read_sample(LATEST / "completed")
    report = sample["files"][f"repo/{sample['status']['task']['dir']}/verification.md"]

    assert re.search(r'schema_version"?: 2', report)


def test_a_released_interview_goes_on(world):
    released = unpack(world, LATEST / "interviewing")
    assert world.gee("status")["interview"] == released["interview"]
    assert_trace_reads(world, released["task"]["id"])
    assert world.clear("trace", "--replay").said.startswith("All ")

    question = released["interview"]["question"]
    assert world.gee("answer", question["id"], "Only the checkout")["interview"]["question"] != question


@each_of([folder for folder in SAMPLES if folder.parent == LATEST])
def test_a_journal_of_the_last_release_is_decided_again_in_the_same_way(world, folder):
    task_id = unpack(world, folder)["task"]["id"]

    assert first_difference(task_id, world.journal()) is None


def test_released_configs_still_apply(world):
    unpack(world, LATEST / "short_path_pending")

    assert world.clear("config")["config"]["sandbox"] == "off"
    assert "each new task runs `python -m pytest -q`" in world.screen("setup")


def test_a_released_lesson_is_found_and_its_guard_stops_a_run(world):
    unpack(world, LATEST / "guarded_lesson")
    (lesson,) = world.clear("lessons", "search", "addition")["lessons"]
    assert (lesson["status"], lesson["actual_rule"], lesson["guard"]) == ("verified", LESSON, GUARD)

    world.clear("lessons", "guard", lesson["id"], "--compile")
    careless = "append('calc.py', '# triple\\n'); edit('calc.py', 'a + b', 'a - b')"
    world.commit().worker(f"if attempt == 1:\n    {careless}\nelse:\n    {FIX}")
    done = world.build(QUICK_CONTRACT.replace("a + b", "triple"))
    assert (done.state, done["task"]["attempts"]) == ("COMPLETED", 2)
    assert GUARD in json.dumps(world.envelopes()[-1]["feedback"])


def test_no_sample_names_a_path_of_the_machine_that_made_it():
    stored = [path for path in HERE.glob("release-*/**/*") if path.is_file()]
    machine_path = re.compile(r"/(tmp|home|root|Users)/|site-packages")

    assert stored and [path for path in stored if machine_path.search(path.read_text())] == []
