"""The answer's types, its next step, and the lists that it cuts short. None of these tests starts a process."""

import json
import sqlite3
from contextlib import closing
from types import SimpleNamespace
from typing import get_args

import pytest
from typer.main import get_command

from geness.cli import app, live_progress
from geness.commands import drift, summaries
from geness.commands.faults import call_safely
from geness.commands.inspect import status
from geness.commands.maintain import hooks
from geness.commands.task_answers import Goal, describe_task
from geness.mcp import calls
from geness.problem import Problem
from geness.reports import answer as answer_types
from geness.reports import render
from geness.reports.next_step import TaskCommand, parse_step
from geness.reports.view import view_of
from geness.store import views
from geness.store.home import Workspace, make_private_folder
from geness.store.migrations import MIGRATIONS
from geness_protocols.events import VerdictGiven
from geness_protocols.task.lifecycle import Blocker, Code, State
from geness_protocols.task.state import Task


def test_the_answer_spells_out_every_code_and_state():
    assert set(get_args(answer_types.CodeName)) == set(Code)
    assert set(get_args(answer_types.StateName)) == set(State)


def test_a_stored_view_has_the_keys_of_its_type():
    assert view_of(Task(id="task-1")).keys() == views.StoredView.__annotations__.keys()


def test_every_command_that_takes_a_task_can_be_a_next_step():
    commands = get_command(app.build_app()).commands
    taking_a_task = {name for name, command in commands.items() if "task" in [each.name for each in command.params]}

    assert taking_a_task | {"answer"} == set(TaskCommand)


@pytest.mark.parametrize(
    ("step", "with_task"),
    [
        ("gee approve", "gee approve task-1"),
        ("gee status --watch", "gee status task-1 --watch"),
        ("gee brief", "gee brief --task task-1"),
        ("gee observe task-1 AC-001 --pass --note TEXT", "gee observe task-1 AC-001 --pass --note TEXT"),
    ],
)
def test_a_step_names_its_task_where_the_command_takes_it(step, with_task):
    assert str(parse_step(step).for_task("task-1")) == with_task


@pytest.mark.parametrize("step", [None, "", "gee", "gee setup --yes", "gee config", "git switch plan"])
def test_other_steps_take_no_task(step):
    assert parse_step(step) is None


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """A workspace with an empty database, which every root leads to."""
    monkeypatch.setenv("GENESS_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("GENESS_ROLE", raising=False)
    workspace = Workspace(tmp_path, "project", "P", "W")
    monkeypatch.setattr(status, "locate", lambda *_: workspace)
    monkeypatch.setattr(hooks, "locate", lambda *_: workspace)
    make_private_folder(workspace.state_folder)
    with closing(sqlite3.connect(workspace.database)) as connection:
        for statements in MIGRATIONS.values():
            connection.executescript(";".join(statements))
        connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
    return workspace


def store(workspace, *tasks, **changes):
    query = "INSERT INTO tasks (id, slug, finished, seq, view) VALUES (?, 'slug', 0, 0, ?)"
    with closing(sqlite3.connect(workspace.database)) as connection, connection:
        connection.executemany(query, [(task.id, json.dumps(view_of(task) | changes)) for task in tasks])


def numbered_tasks(count):
    return [Task(id=f"task-{number:02}") for number in range(count)]


def test_a_view_that_has_only_the_text_of_its_next_step_is_understood(workspace):
    store(workspace, *numbered_tasks(2), next="gee verify")

    answer = describe_task(workspace, "task-01")

    assert answer["reasons"] == ["No worker is set, so the work is yours to do."]
    assert answer["next"] == "gee verify task-01"


def test_a_blockers_action_follows_its_own_reason_and_no_other(workspace):
    blocker = Blocker(category="budget", reason="No attempt is left.", action="Grant more.")
    store(workspace, Task(id="task-1", state=State.BLOCKED, return_to=State.RUNNING, blocker=blocker))
    held = describe_task(workspace, "task-1", Goal.COMPLETE_TASK)
    refused = Problem("WRONG_STAGE", "Not now.", task=held["task"]).answer()

    assert "No attempt is left.\n  Grant more." in render.screen(held)
    assert "No attempt is left.\nGrant more." in render.screen(describe_task(workspace, "task-1"))
    assert "Grant more." not in render.screen(refused)


@pytest.mark.parametrize(("name", "shown", "left_out"), [(None, 10, 13), ("task-", 20, 3)])
def test_a_choice_of_tasks_says_how_many_it_leaves_out(workspace, name, shown, left_out):
    store(workspace, *numbered_tasks(23))

    answer = call_safely(status.status, None, name)

    assert len(answer["tasks"]) == shown
    assert f"The list leaves out {left_out} more." in render.screen(answer)


def test_a_whole_choice_of_tasks_has_no_note(workspace):
    store(workspace, *numbered_tasks(10))

    assert "warnings" not in call_safely(status.status, None)


def test_the_tasks_that_a_model_is_shown_say_how_many_are_left_out(workspace):
    store(workspace, *numbered_tasks(12))

    answer = json.loads(calls.serve(calls.status, str(workspace.root), None, 0, "tasks").content[0].text)

    assert len(answer["tasks"]) == 10
    assert answer["warnings"] == ["The list leaves out 2 more. `gee tasks` shows them all."]


def test_the_tasks_from_git_say_how_many_are_left_out(workspace):
    for number in range(12):
        folder = workspace.root / f".geness/tasks/slug--task-{number:02}"
        folder.mkdir(parents=True)
        (folder / "spec.md").touch()

    assert "2 more came through Git." in render.screen(status.tasks(None))


def test_the_hook_at_a_sessions_start_says_how_many_tasks_it_leaves_out(workspace):
    store(workspace, *numbered_tasks(12))

    assert "9 more unfinished" in hooks.hook_reply("session-start", b"")


def test_the_warning_of_drift_says_how_many_files_it_leaves_out(workspace):
    store(workspace, Task(id="task-1"), verified={f"{number}.py": "an old hash" for number in range(7)})

    (warning,) = drift.drift_warnings(workspace, views.every(workspace)[0])

    assert "3.py, 4.py and 2 more." in warning


def test_a_tasks_details_say_how_many_changes_they_leave_out():
    changes = [SimpleNamespace(path=f"{number}.py", how="added") for number in range(53)]
    task = Task(id="task-1").with_run(observation=SimpleNamespace(last_runs=(), changes=changes))

    changed = [text for label, text in summaries.task_details(task) if label == "Changed"]

    assert changed[-2:] == ["49.py (added)", "and 3 more"]


def test_live_progress_says_how_much_feedback_it_leaves_out(capsys):
    stored = view_of(Task(id="task-1"))
    stored["task"]["attempts"] = 1
    verdict = SimpleNamespace(outcome="REVISE", feedback=["one", "two", "three", "four", "five"])

    with live_progress.show_progress() as progress:
        progress.on_commit(stored, [VerdictGiven.model_construct(verdict=verdict)])

    assert "three\n  ✗ REVISE  and 2 more\n" in capsys.readouterr().out
