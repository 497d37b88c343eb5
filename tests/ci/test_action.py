"""The GitHub Action, against local repositories and event files."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from geness.commands.ci.github_action import annotations
from geness.commands.ci.github_event import Event
from geness.problem import Problem, clear
from tests.ci.runner import check_out, open_pull_request, run_action
from tests.proof.fees import BIG_TEST, CAP_TEST, CAPPED, FIX, PROJECT, PYTEST, TESTS
from tests.support.world import FIX as FIX_ADD
from tests.support.world import QUICK_CONTRACT

DEFAULT_BRANCH = {"repository": {"default_branch": "main"}}


def branch(world, before, *changes):
    """Commits each change on a branch, while main moves on. Returns the commit at which the two part."""
    start = world.commit(before).git("rev-parse", "HEAD")
    world.commit({"elsewhere.txt": "Somebody else's work.\n"})
    world.git("switch", "--quiet", "--create", "topic", start)
    for change in changes:
        world.commit(change)
    return start


def base_of(workspace, event, given=""):
    return Event(workspace, event).base(given)


def test_a_pull_requests_base_is_the_first_parent_of_its_merge_and_every_commit_is_fetched(world):
    branch(world, {"a": "1"}, *[{}] * 55)
    event = open_pull_request(world)
    workspace = check_out(world, "refs/pull/1/merge")

    base = base_of(workspace, event)

    assert base == world.git("rev-parse", "main") != event["pull_request"]["base"]["sha"]
    assert world.git("rev-list", "--count", f"{base}..HEAD", cwd=workspace) == "56"


def test_a_checkout_of_a_pull_requests_head_is_compared_with_where_it_branched_off(world):
    start = branch(world, {"a": "1"}, {"a": "2"})
    event = open_pull_request(world)

    assert base_of(check_out(world, "topic"), event) == start


def test_a_checkout_that_lacks_the_pull_request_is_refused(world):
    branch(world, {"a": "1"}, {"a": "2"})
    event = open_pull_request(world)

    with pytest.raises(Problem, match="doesn't hold the pull request"):
        base_of(check_out(world, "main"), event)


@pytest.mark.parametrize(
    "event",
    [
        DEFAULT_BRANCH | {"before": "0" * 40},
        DEFAULT_BRANCH | {"before": "1" * 40},
        DEFAULT_BRANCH | {"before": "topic~1", "forced": True, "ref": "refs/heads/topic"},
        DEFAULT_BRANCH | {"inputs": None},
        {"schedule": "0 0 * * *"},
    ],
    ids=["new branch", "lost commit", "rebased", "manual", "scheduled"],
)
def test_with_no_commit_before_it_the_base_is_the_default_branch(world, event):
    start = branch(world, {"a": "1"}, {"a": "2"}, {"a": "3"})
    world.git("switch", "--quiet", "main")

    assert base_of(check_out(world, "topic"), event) == start


def test_a_push_a_merge_queue_and_the_input_name_their_own_base(world):
    start = branch(world, {"a": "1"}, {"a": "2"}, {"a": "3"})
    earlier = world.git("rev-parse", "topic~1")
    workspace = check_out(world, "topic")

    assert base_of(workspace, DEFAULT_BRANCH, "HEAD~1") == earlier
    assert base_of(workspace, DEFAULT_BRANCH | {"before": earlier}) == earlier
    assert base_of(workspace, {"merge_group": {"base_sha": earlier}}) == earlier
    assert base_of(workspace, {"before": earlier}, "origin/main") == start
    with pytest.raises(Problem, match="could not fetch trunk"):
        base_of(workspace, DEFAULT_BRANCH, "trunk")


@pytest.mark.slow
def test_a_finding_is_annotated_on_its_line_until_the_label_waives_it(world):
    before = {f"shop/{name}": text for name, text in (PROJECT | {"test_late.py": TESTS + BIG_TEST}).items()}
    branch(world, before, {"shop/late.py": CAPPED, "shop/test_late.py": TESTS + BIG_TEST.replace("3000", "500")})
    event = open_pull_request(world, "bug")
    workspace = check_out(world, "refs/pull/1/merge")
    inputs = {"run": f"{PYTEST}\n\n", "working_directory": "shop"}

    job = run_action(world, workspace, event, **inputs)

    (error,) = [line for line in job.commands if line.startswith("::error")]
    assert job.exit == 1 and "file=shop/test_late.py,line=8::" in error and "Geness-Accept: test_big" in error
    assert "Not proved" in job.summary and "elsewhere.txt" not in job.summary

    event["pull_request"]["labels"].append({"name": "geness:accept"})
    job = run_action(world, workspace, event, **inputs)

    assert job.exit == 0 and "the label geness:accept" in job.summary


@pytest.mark.parametrize("waiver", ["label", "trailer"])
def test_a_refactoring_is_declared_by_a_label_or_by_the_trailer_of_any_commit(world, waiver):
    branch(world, {"fee.sh": "echo 60\n"})
    world.write({"fee.sh": "echo '60'\n"})
    world.git("commit", "--all", "--message=Quote", *["--trailer=Geness-Refactor: only quotes"] * (waiver == "trailer"))
    world.commit({"NOTES.md": "Notes\n"})
    event = open_pull_request(world, *["geness:refactor"] * (waiver == "label"))

    job = run_action(world, check_out(world, "refs/pull/1/merge"), event, run='test "$(sh fee.sh)" = 60')

    assert job.exit == 0 and "declared a refactoring by" in job.summary


@pytest.mark.slow
def test_what_a_test_prints_stays_text(world):
    printed = "::error::made up\\n::stop-commands::mine\\n ##[error]made up\\r::add-mask::fee"
    noisy = f"\n\ndef test_noisy():\n    print('{printed}')\n    assert os.environ.get('GITHUB_OUTPUT')\n"
    branch(world, PROJECT, FIX | {"test_late.py": "import os\n" + TESTS + CAP_TEST + noisy})
    event = open_pull_request(world)

    job = run_action(world, check_out(world, "refs/pull/1/merge"), event, run=PYTEST)

    assert job.exit == 1 and "\n::stop-commands::mine\n" in job.log
    assert job.commands and all(" title=Geness" in line for line in job.commands)


def test_an_annotation_is_one_line_whatever_its_file_and_message_hold():
    row = {"task": "", "subject": "checks", "verdict": "FAIL", "reason": "5%\r\n::error::x", "path": "a,b::c\n.py"}

    assert list(annotations(clear(checks=[row]))) == [
        "::error title=Geness%3A checks,file=a%2Cb%3A%3Ac%0A.py::5%25\\r%0A::error::x"
    ]


@pytest.mark.slow
def test_a_completed_task_is_checked_by_its_contract(calc):
    calc.commit().git("switch", "--quiet", "--create", "topic")
    calc.worker(FIX_ADD).build(QUICK_CONTRACT)
    event = open_pull_request(calc.commit())

    job = run_action(calc, check_out(calc, "refs/pull/1/merge"), event)

    assert job.exit == 0 and "| AC-001 mechanical | PASS |" in job.summary


@pytest.mark.parametrize("runner", ["github-hosted", "self-hosted"])
def test_the_sandbox_is_repaired_only_on_githubs_runners_and_its_lack_is_said(world, runner):
    branch(world, {"NOTES.md": "Old\n"}, {"NOTES.md": "New\n"})
    (world.folder / "bin/bwrap").unlink(missing_ok=True)
    calls = world.folder / "sudo.log"
    calls.touch()
    (world.folder / "bin/sudo").write_text(f'#!/bin/sh\necho "$@" >>{calls}\n')
    (world.folder / "bin/sudo").chmod(0o755)

    job = run_action(world, check_out(world, "topic"), DEFAULT_BRANCH, {"RUNNER_ENVIRONMENT": runner}, run="true")

    assert ("bubblewrap" in calls.read_text() and "sysctl" in calls.read_text()) == (runner == "github-hosted")
    assert job.exit == 0 and any(line.startswith("::warning") and "bwrap" in line for line in job.commands)


def test_a_merge_queue_and_a_push_get_the_labels_of_their_pull_request(world, monkeypatch):
    head = world.commit({"a": "1"}).git("rev-parse", "HEAD")
    merged = {"merge_commit_sha": head, "head": {"sha": "1"}, "labels": [{"name": "geness:accept"}]}
    other = {"merge_commit_sha": "2", "head": {"sha": "3"}, "labels": [{"name": "geness:refactor"}]}
    replies = {"/repos/shop/fees/pulls/7": merged, f"/repos/shop/fees/commits/{head}/pulls": [other, merged]}

    class Api(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.headers["Authorization"] == "Bearer dummy" else 403)
            self.end_headers()
            self.wfile.write(json.dumps(replies[self.path]).encode())

    with HTTPServer(("127.0.0.1", 0), Api) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        api = {"GITHUB_API_URL": f"http://127.0.0.1:{server.server_port}", "GITHUB_REPOSITORY": "shop/fees"}
        for name, value in (api | {"no_proxy": "*"}).items():
            monkeypatch.setenv(name, value)
        queued = {"merge_group": {"head_ref": f"refs/heads/gh-readonly-queue/main/pr-7-{head}", "base_sha": head}}

        assert Event(world.root, queued, "dummy").labels() == ["geness:accept"]
        assert Event(world.root, {"before": "1"}, "dummy").labels() == ["geness:accept"]
        job = run_action(world, world.root, queued, api, steps=["prepare"], token="another")
        server.shutdown()

    assert job.exit == 0 and "pull-requests: read" in job.commands[0]


@pytest.mark.slow
def test_the_action_installs_geness_apart_from_the_projects_python(world):
    branch(world, PROJECT | {"venv.py": "raise SystemExit(9)\n", "geness.py": "raise SystemExit(9)\n"}, FIX)
    event = open_pull_request(world)
    index = {name: value for name, value in os.environ.items() if name.startswith(("PIP_", "SSL_"))}

    job = run_action(world, check_out(world, "refs/pull/1/merge"), event, index, install=True, run=PYTEST)

    assert job.exit == 0 and "Proved: the checks pass, and a test detects the change" in job.summary, job.log
    assert not list((world.folder / "runner/geness").glob("lib/*/site-packages/pytest"))
