"""The Agent Client Protocol adapter, with a scripted agent that has no preset."""

import sys
from pathlib import Path

import orjson
import pytest

from geness.agents.acp import Acp
from geness.agents.acp_presets import AcpAgent, agent_for
from geness.agents.adapter import AgentCall
from geness.documents.configs import user_config
from geness.problem import Problem
from geness.process.run import Ended
from geness_protocols.config import AcpRole
from tests.support.terminal import Terminal
from tests.support.world import QUICK_CONTRACT

AGENT = """\
import json, pathlib, sys

def send(**message):
    print(json.dumps({"jsonrpc": "2.0"} | message), flush=True)

def ask(method, **params):
    send(id="mine", method=method, params={"sessionId": "s"} | params)
    return json.loads(sys.stdin.readline())

def permission(kind):
    options = [{"optionId": each, "name": each, "kind": each} for each in ("allow_always", "allow_once", "reject_once")]
    answer = ask("session/request_permission", toolCall={"toolCallId": kind, "kind": kind}, options=options)
    return answer["result"]["outcome"]["optionId"]

print("A banner that is not JSON", flush=True)
while line := sys.stdin.readline():
    request = json.loads(line)
    result = {"protocolVersion": 1, "sessionId": "s"}
    if request.get("method") == "session/prompt":
        read = ask("fs/read_text_file", path=str(pathlib.Path("calc.py").resolve()))
        seen = [permission("edit"), permission("fetch"), str("error" in read)]
        (pathlib.Path.home() / ".mine/seen").write_text(" ".join(seen))
        pathlib.Path("calc.py").write_text("def add(a, b):\\n    return a + b\\n")
        result = {"stopReason": "end_turn"}
    if "method" in request:
        send(id=request["id"], result=result)
"""


@pytest.fixture
def scripted(calc):
    (calc.folder / "agent.py").write_text(AGENT)
    worker = {"acp": [sys.executable, str(calc.folder / "agent.py")], "state_folders": ["~/.mine"]}
    calc.configure(roles={"impl": worker})
    return calc


def test_a_command_gets_permission_once_and_no_file_access_through_geness(scripted):
    answer = scripted.build(QUICK_CONTRACT)

    assert answer.state == "COMPLETED", answer
    assert (scripted.user / ".mine/seen").read_text() == "allow_once reject_once True"


def test_the_approval_screen_says_that_the_worker_has_the_network(scripted):
    scripted.submit(QUICK_CONTRACT)

    terminal = Terminal(scripted, "approve").sees("Approve this contract?")

    assert "network for the worker and its commands" in terminal.screen
    assert "nothing beyond the project" not in terminal.screen
    terminal.interrupts().ends()


def test_a_task_does_not_run_with_another_agent_than_was_approved(scripted):
    scripted.ready(QUICK_CONTRACT)
    scripted.player("impl", "")

    answer = scripted.gee("impl")

    assert "no longer names that agent" in answer.said and answer["task"]["attempts"] == 0


def test_a_program_that_does_not_speak_the_protocol_costs_no_attempt(calc):
    calc.configure(roles={"impl": {"acp": ["sh", "-c", "echo 'unknown flag --acp' >&2"]}})

    answer = calc.build(QUICK_CONTRACT)

    assert (answer.state, answer["task"]["attempts"]) == ("BLOCKED", 0)
    assert "unknown flag --acp" in answer.said and "Traceback" not in answer.said


def test_setup_names_an_agent_that_is_missing(calc):
    calc.configure(roles={"impl": {"acp": "gemini"}})

    answer = calc.gee("setup")

    assert answer["code"] == "SETUP_ATTENTION" and "gemini not found" in answer.said


@pytest.mark.parametrize(
    ("roles", "message"),
    [
        ("{impl: {acp: gemni}}", "roles.impl.acp should be one of gemini, opencode, copilot, qwen, or a command"),
        ("{verify: {acp: gemini}}", "can only play impl"),
        ("{impl: {acp: []}}", "roles.impl.acp"),
        ("{impl: {acp: qwen, model: x}}", "unknown key `model`"),
        ("{impl: gemini}", "{acp: gemini}"),
    ],
)
def test_a_mistaken_role_is_explained(roles, message):
    with pytest.raises(Problem) as refused:
        user_config(f"roles: {roles}\n")

    assert message in refused.value.reasons[0]


def test_a_command_that_starts_a_presets_program_keeps_the_preset(monkeypatch):
    monkeypatch.setenv("GEMINI_CLI_HOME", "/elsewhere")
    role = AcpRole(acp=("/opt/bin/gemini", "--acp", "-m", "pro"))

    agent = agent_for(role)

    assert (role.provider, agent.command, agent.state_folders) == ("gemini", role.acp, (Path("/elsewhere/.gemini"),))


def update(name, **fields):
    return {"method": "session/update", "params": {"update": {"sessionUpdate": name, **fields}}}


def say(text):
    return update("agent_message_chunk", content={"type": "text", "text": text})


def stop(reason):
    return {"id": 2, "result": {"stopReason": reason}}


def adapter_after(*events):
    adapter = Acp(AgentCall("impl", "", {}, Path("/project")), "agent", AcpAgent(("agent",)), "agent")
    for event in events:
        adapter.read(orjson.dumps(event) + b"\n")
    return adapter


def test_the_reply_and_the_activity_are_read_from_the_updates():
    adapter = adapter_after(
        say('{"status": "done"}'),
        update("tool_call", toolCallId="1", kind="edit", title="edit"),
        update("tool_call_update", toolCallId="1", locations=[{"path": "/project/a.py"}], status="completed"),
        update("tool_call", toolCallId="2", kind="edit", content=[{"type": "diff", "path": "/project/b.py"}]),
        update("tool_call_update", toolCallId="2", status="failed"),
        update("tool_call", toolCallId="3", kind="execute", title="bash", rawInput={}),
        update("tool_call_update", toolCallId="3", rawInput={"command": "make"}),
        update("tool_call", toolCallId="4", kind="execute", title="ls"),
        say('`{x}` is locked.\n```json\n{"status": "bloc'),
        say('ked", "lesson": {"trigger": "}"}}\n```'),
        stop("end_turn"),
    )

    activity = adapter.activity.result()
    assert adapter.reply == {"status": "blocked", "lesson": {"trigger": "}"}}
    assert (activity.edited_paths, activity.commands) == ({"a.py"}, ("make", "ls"))


@pytest.mark.parametrize(
    ("events", "advice"),
    [
        ([{"id": 1, "error": {"code": -32000, "message": "Choose a method."}}], "Log in"),
        ([{"id": 2, "error": {"code": 429, "message": "Slow down."}}], "limit"),
        ([{"id": 2, "error": {"code": -32603, "message": "Internal error", "data": "503 overloaded"}}], "is down"),
        ([{"id": 2, "error": {"code": 404, "message": "models/x is not found"}}], "the settings of agent"),
        ([say("Error: 401 Unauthorized"), stop("end_turn")], "Log in"),
        ([stop("refusal")], "refused the request"),
        ([stop("max_tokens")], "context window"),
        ([stop("end_turn")], "works again"),
    ],
)
def test_each_failure_has_its_own_advice(events, advice):
    blocker = adapter_after(*events).failure(Ended(0, None, 0), "")

    assert blocker.category == "environment" and advice in blocker.action and "hosts." not in blocker.action
