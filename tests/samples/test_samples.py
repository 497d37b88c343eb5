"""What earlier versions stored can still be read, and its unfinished work finished."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.samples.make import ROOT, places

SAMPLES = sorted(Path(__file__).parent.glob("v*"))


@pytest.fixture(params=SAMPLES, ids=lambda sample: sample.name)
def old(world, request):
    files = json.loads((request.param / "files.json").read_text())
    (marker,) = json.loads(files["markers/geness.json"])["workspaces"]
    parts = places(world, marker["project"], marker["workspace"])
    for name, text in files.items():
        part, _, within = name.partition("/")
        (path := parts[part] / within).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text.replace(f'"{ROOT}"', json.dumps(str(world.root))))
    with closing(sqlite3.connect(parts["workspace"] / "runtime.sqlite3")) as db:
        db.executescript((request.param / "runtime.sql").read_text())
    return world


def test_version_1_is_among_the_samples():
    assert SAMPLES[0].name == "v1"


def test_everything_in_a_sample_opens(old):
    tasks = old.clear("tasks")["tasks"]
    assert [task["state"] for task in tasks] == ["COMPLETED", "BLOCKED", "INTERVIEWING"]
    for task in tasks:
        assert old.clear("status", task["id"], "--verbose").state == task["state"]
        assert old.clear("trace", task["id"], "--replay")["trace"]
    for evidence in old.home.rglob("ev-*.json"):
        old.clear("evidence", evidence.stem)
    assert "verified" in [lesson["status"] for lesson in old.clear("lessons", "list")["lessons"]]


def test_its_blocked_task_completes_and_both_proofs_hold(old):
    answer = old.clear("resume", "fix-add-again")
    assert (answer.state, answer["task"]["attempts"]) == ("COMPLETED", 3)
    # That release didn't record who wrote a file, so what the next worker overwrites is kept as if it were the user's.
    assert ["gee restore" in warning for warning in answer["warnings"]] == [True]
    assert len({line["task"] for line in old.clear("check")["checks"]}) == 2


def test_its_interview_goes_on(old):
    question = old.clear("status", "결제")["interview"]["question"]
    assert old.gee("answer", "결제", question["id"], "Only the checkout")["interview"]["question"] != question
