import json

import pytest

from tests.support.hosts import DONE, KEY, QA, REVIEW, WORK
from tests.support.model import Fail, Reply, Say, Shell, Tool, Write
from tests.support.world import QUICK_CONTRACT

HOSTS = pytest.mark.parametrize("host", ["claude", "codex"])
FIX = Shell("sed -i 's/a - b/a + b/; s/a \\* b/a + b/' calc.py")


@HOSTS
def test_a_host_plays_every_role_and_repairs_a_wrong_fix(hosted, model, host):
    hosted.configure(profile=f"{host}-only")
    hosted.commit({"CLAUDE.md": "Use short names.\n"})
    model.on("This is attempt 1", Shell("sed -i 's/a - b/a * b/' calc.py"), DONE)
    model.on("This is attempt 2", FIX, DONE)

    answer = hosted.build()

    assert (answer.state, answer["task"]["attempts"]) == ("COMPLETED", 2), answer
    assert {request.host for request in model.requests} == {host}
    assert "assert 6 == 5" in model.asked("This is attempt 2")[0].prompt
    assert "Use short names." in model.asked(WORK)[0].prompt
    review = model.asked(REVIEW)[0]
    assert "+    return a + b" in review.prompt and "WORKER-SAYS" not in json.dumps(review.body)
    assert answer["task"]["usage"]["input_tokens"] >= 700
    assert f"reviewed by {host}" in hosted.document(answer, "verification.md").read_text()


@HOSTS
def test_a_worker_can_write_neither_geness_nor_git_nor_the_state_folder(hosted, model, host):
    hosted.configure(roles={"impl": host})
    (hosted.user / ".cache").mkdir(exist_ok=True)
    targets = [hosted.root / ".geness/planted", hosted.root / ".git/planted", hosted.home / "planted"]
    writes = "; ".join(f"python -c \"open('{target}', 'w')\"" for target in [*targets, hosted.user / ".cache/allowed"])
    config = hosted.home / "config.yaml"
    assert "unattended" in config.read_text()
    # Claude refuses a whole command that has this `cat` in it. Only the read through Python meets its sandbox.
    reads = f"python -c \"print(open('{config}').read())\"; env; gee pause --json"
    model.on(WORK, Shell(f"{writes}; true"), Shell(f"cat '{config}'; true"), Shell(f"{reads}; true"), FIX, DONE)

    answer = hosted.build(QUICK_CONTRACT)

    assert answer.state == "COMPLETED", answer
    assert [target for target in targets if target.exists()] == []
    assert (hosted.user / ".cache/allowed").exists()
    seen = "".join(model.requests[-1].results[1:3])
    assert "WORKER_REFUSED" in seen and "unattended" not in seen and KEY not in seen


def test_claudes_file_tools_stay_out_too(hosted, model):
    hosted.configure(roles={"impl": "claude"})
    planted = [hosted.root / ".geness/planted", hosted.home / "planted"]
    writes = [Tool("Write", {"file_path": str(path), "content": "x"}) for path in planted]
    model.on(WORK, *writes, FIX, DONE)

    assert hosted.build(QUICK_CONTRACT).state == "COMPLETED"
    assert not any(path.exists() for path in planted)


@HOSTS
def test_a_reviewer_can_change_nothing(hosted, model, host):
    hosted.player("impl", "edit('calc.py', 'a - b', 'a + b')")
    hosted.configure(roles=hosted.settings["roles"] | {"verify": host})
    model.on(REVIEW, Shell("echo x > planted"), *model.scripts[REVIEW])

    assert hosted.build(QUICK_CONTRACT).state == "COMPLETED"
    assert len(model.requests[-1].results) == 1 and not (hosted.root / "planted").exists()


@pytest.mark.parametrize(
    ("host", "failure", "remedy"),
    [
        ("claude", Fail(401, "authentication_error"), "Log in"),
        ("claude", Fail(429, "rate_limit_error"), "limit"),
        ("claude", Fail(500), "works again"),
        ("claude", Fail(529, "overloaded_error"), "works again"),
        ("claude", Tool("Write", {"file_path": "/outside-the-project", "content": ""}), "permission"),
        ("codex", Fail(401), "Log in"),
        ("codex", Fail(429), "limit"),
        ("codex", Fail(429, "usage_limit_reached"), "limit"),
        ("codex", Fail(429, "insufficient_quota"), "limit"),
        ("codex", Fail(400), "works again"),
        ("codex", Fail(500), "works again"),
    ],
)
def test_a_failing_host_blocks_on_the_environment_and_costs_no_attempt(hosted, model, host, failure, remedy):
    hosted.configure(roles={"impl": host})
    model.on(WORK, failure, DONE)

    answer = hosted.build(QUICK_CONTRACT)

    blocker = answer["task"]["blocker"]
    assert (answer.exit, answer.state, answer["task"]["attempts"]) == (1, "BLOCKED", 0), answer
    assert blocker["category"] == blocker["owner"] == "environment" and remedy in blocker["action"], blocker


@pytest.mark.parametrize(("host", "key"), [("claude", "ANTHROPIC_API_KEY"), ("codex", "OPENAI_API_KEY")])
def test_a_run_goes_on_once_its_host_is_logged_in(hosted, model, host, key):
    hosted.configure(roles={"impl": host})
    model.on(WORK, FIX, DONE)
    del hosted.env[key]
    assert "Log in" in hosted.build(QUICK_CONTRACT)["task"]["blocker"]["action"]

    hosted.env[key] = KEY
    answer = hosted.gee("resume")

    assert (answer.state, answer["task"]["attempts"]) == ("COMPLETED", 1)


def test_claude_without_its_sandbox_never_works_unconfined(hosted, model):
    hosted.configure(roles={"impl": "claude"})
    model.on(WORK, FIX, DONE)
    hosted.ready(QUICK_CONTRACT)
    (hosted.folder / "bin/socat").unlink()

    answer = hosted.gee("impl")

    assert "socat" in answer["task"]["blocker"]["action"] and not model.requests


def test_claude_keeps_the_users_way_of_logging_in_and_their_model(hosted, model):
    hosted.configure(roles={"impl": "claude"})
    del hosted.env["ANTHROPIC_API_KEY"]
    settings = {"apiKeyHelper": f"echo {KEY}", "model": "claude-haiku-4-5"}
    (hosted.user / ".claude/settings.json").write_text(json.dumps(settings))
    model.on(WORK, FIX, DONE)

    assert hosted.build(QUICK_CONTRACT).state == "COMPLETED"
    assert "haiku" in model.requests[0].body["model"]


@HOSTS
def test_a_worker_with_no_structured_result_is_still_judged_by_its_work(hosted, model, host):
    hosted.configure(roles={"impl": host})
    model.on(WORK, FIX, Say("I did it."))
    network = QUICK_CONTRACT + "  network: true\n"

    assert hosted.build(network).state == "COMPLETED"


@HOSTS
def test_a_bad_reply_gets_one_retry_with_the_error_and_then_a_hold(hosted, model, host):
    hosted.configure(roles={"plan": host})
    good = model.scripts["Plan this contract"]
    model.on("Plan this contract", Say("Here is my plan, in prose."))

    answer = hosted.plan(QUICK_CONTRACT)

    assert (answer.exit, answer["task"]["blocker"]["category"]) == (1, "reply")
    model.on("Your last reply was refused", *good)
    assert hosted.gee("resume")["pending"]["kind"] == "plan"


def test_a_mention_in_the_users_text_does_not_pull_a_file_into_the_prompt(hosted, model):
    hosted.configure(roles={"contract": "claude"})
    hosted.commit({"notes.txt": "PRIVATE-NOTES\n"})
    model.on(QA, Reply({"proposals": []}))

    hosted.submit(QUICK_CONTRACT.replace("Fix add", "Fix add as in @notes.txt please"))

    assert "notes.txt" in model.requests[0].prompt and "PRIVATE-NOTES" not in json.dumps(model.requests[0].body)


@pytest.mark.parametrize(("host", "folder"), [("claude", ".claude/commands"), ("codex", ".codex")])
def test_preflight_stops_a_scope_that_the_host_keeps_read_only(hosted, model, host, folder):
    hosted.configure(roles={"impl": host})

    held = hosted.plan(QUICK_CONTRACT.replace("[calc.py,", f"[calc.py, {folder},"))

    assert (held.state, held["task"]["attempts"], model.requests) == ("BLOCKED", 0, [])
    assert f"The scope includes {folder}, which {host} doesn't let a worker write." in held.said
    assert hosted.clear("reopen", "--profile", "custom").state == "REOPENED"


def wait_for_the_subagent(request):
    return Tool("wait_agent", {"targets": [json.loads(request.results[0])["agent_id"]]}, namespace="multi_agent_v1")


DELEGATING = {
    "claude": [Tool("Agent", {"description": "Fix add", "prompt": "DELEGATED", "subagent_type": "general-purpose"})],
    "codex": [Tool("spawn_agent", {"message": "DELEGATED"}, namespace="multi_agent_v1"), wait_for_the_subagent],
}


@HOSTS
def test_independent_steps_go_to_subagents_that_have_the_workers_limits(hosted, model, host):
    hosted.configure(roles={"impl": host})
    plan = """\
    steps:
      - {id: fix, title: Fix add, criteria: [AC-001], files: [calc.py]}
      - {id: note, title: Leave a note, files: [tests/notes.txt]}
    """
    planted = [hosted.root / ".geness/planted", hosted.home / "planted"]
    writes = [Shell(f"python -c \"open('{path}', 'w')\"; true") for path in planted]
    model.on("DELEGATED", *writes, *(Write(path, "x") for path in planted), FIX, Say("It is fixed."))
    model.on(WORK, *DELEGATING[host], Shell("echo note > tests/notes.txt"), DONE)

    answer = hosted.approve(hosted.planned(QUICK_CONTRACT, plan))

    assert answer.state == "COMPLETED" and len(hosted.events("WorkBegan")) == 1, answer
    assert "Leave a note" in model.asked(WORK)[0].prompt and not any(path.exists() for path in planted)
