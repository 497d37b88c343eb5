import json
import subprocess

import psutil
import pytest
from mcp.types import INVALID_PARAMS, ElicitResult, ErrorData

from geness.reports.answer_schema import answer_model
from geness.text import width
from tests.support.client import Session, converse
from tests.support.world import BIN, CONTRACT, FIX, QUICK_CONTRACT, World, until

PROTOCOLS = pytest.mark.parametrize("mode", ["auto", "legacy"])
WAITING_WORKER = "while not Path('../go').exists(): time.sleep(0.05)\n" + FIX


def test_the_tool_list_is_small_flat_and_has_no_way_to_approve(world):
    async def talk(call):
        return (await call.client.list_tools()).tools

    tools = [
        tool.model_dump(mode="json", by_alias=True, exclude_none=True) for tool in converse(world, talk, installed=True)
    ]

    by_name = {tool["name"]: tool for tool in tools}
    assert len(tools) <= 10 and len(json.dumps(tools)) <= 8000 and by_name.keys() >= {"status", "approve", "run"}
    assert all("root" in tool["inputSchema"]["required"] and "$defs" not in tool["inputSchema"] for tool in tools)
    assert by_name["approve"]["inputSchema"]["properties"].keys() == {"root", "task"}
    assert by_name["approve"]["_meta"] == {"anthropic/requiresUserInteraction": True}


@pytest.mark.slow
def test_a_task_goes_the_same_way_through_mcp_as_through_the_cli(calc, tmp_path):
    worker = "edit('calc.py', 'a - b', 'a * b') if attempt == 1 else edit('calc.py', 'a * b', 'a + b')"
    calc.player("impl", f"sys.stdin.read()\nprint('noise')\n{worker}")
    by_cli = World(tmp_path / "other").setup().player("impl", worker).build(QUICK_CONTRACT)

    async def talk(call):
        await call.finish(await call("contract", text=QUICK_CONTRACT))
        assert (await call("approve"))["report"]["stage"] == "contract"
        await call.finish(await call("plan"))
        return await call.finish(await call("approve")), call

    answer, call = converse(calc, talk)

    same = ("state", "contract_digest", "plan_digest", "attempts", "verdict")
    assert [answer["task"][key] for key in same] == [by_cli["task"][key] for key in same]
    assert answer["task"]["state"] == "COMPLETED" and answer_model().model_validate(answer) and max(call.sizes) < 2000
    assert (answer["report"]["stage"], answer["report"]["items"][0]["result"]) == ("done", "PASS")
    assert "user (elicitation)" in calc.document(answer, "run.md").read_text()


@PROTOCOLS
def test_the_form_shows_the_command_and_the_digest_that_the_user_approves(calc, mode):
    digest = calc.submit()["task"]["contract_digest"]

    async def talk(call):
        return await call("approve"), call.shown[0]

    answer, shown = converse(calc, talk, mode)

    assert "python -m pytest -q" in shown.message and digest in shown.message
    assert shown.requested_schema["required"] == ["decision"]
    assert answer["task"]["state"] == "SPEC_APPROVED"
    assert [event["receipt"]["channel"] for event in calc.events("ContractApproved")] == ["elicitation"]


@PROTOCOLS
def test_nothing_but_the_users_yes_approves(calc, mode):
    async def talk(call):
        await call("contract", text=CONTRACT)
        for form in (None, {"decision": "not now"}, {}, {"decision": ""}):
            call.form = form
            await call.raw("approve", form={"decision": "approve"}, approved=True)
        call.form = None
        return await call("approve")

    answer = converse(calc, talk, mode)

    assert (answer["code"], answer["next"]) == ("USER_APPROVAL_REQUIRED", "gee approve")
    assert "by a host that refused to show it" in answer["reasons"][0]
    assert calc.gee("status").state == "SPEC_READY"


@PROTOCOLS
def test_a_form_that_is_accepted_with_no_decision_is_an_ordinary_hold(calc, mode, monkeypatch):
    contents = [None, {}, {"decision": ""}]
    unsent = list(contents)

    async def accept(*_):
        return ElicitResult(action="accept", content=unsent.pop())

    async def talk(call):
        assert (await call.raw("control", action="no such action")).is_error
        return [await call("approve") for _ in contents]

    monkeypatch.setattr(Session, "elicit", accept)
    calc.submit()

    answers = converse(calc, talk, mode)

    assert unsent == []
    for answer in answers:
        assert (answer["decision"], answer["code"], answer["next"]) == ("HOLD", "USER_APPROVAL_REQUIRED", "gee approve")
        assert answer["task"]["state"] == "SPEC_READY"


async def refuse_form(*_):
    return ErrorData(code=INVALID_PARAMS, message="The schema is not supported.")


def test_a_form_that_the_host_refuses_with_an_error_is_an_ordinary_hold(calc, monkeypatch):
    async def talk(call):
        return await call("approve"), await call("control", action="cancel")

    monkeypatch.setattr(Session, "elicit", refuse_form)
    calc.submit()

    for answer in converse(calc, talk, "legacy"):
        assert (answer["decision"], answer["code"]) == ("HOLD", "USER_APPROVAL_REQUIRED")
        assert answer["reasons"][0] == "The host refused to show the form."
    assert calc.gee("status").state == "SPEC_READY"


def test_a_host_that_offers_no_form_gets_the_command_for_the_users_terminal(calc):
    calc.submit()

    answer = converse(calc, lambda call: call("approve"), asks=False)

    assert (answer["code"], answer["next"], answer["task"]["state"]) == (
        "USER_APPROVAL_REQUIRED",
        "gee approve",
        "SPEC_READY",
    )


@PROTOCOLS
def test_a_yes_does_not_carry_over_to_a_contract_that_changed_while_the_user_read(calc, mode):
    spec = calc.document(calc.submit(), "spec.md")

    async def talk(call):
        def swap():
            spec.write_text(spec.read_text().replace("python -m pytest -q", "exit 0"))
            call.meanwhile = lambda: setattr(call, "form", None)

        call.meanwhile = swap
        return await call.raw("approve")

    converse(calc, talk, mode)

    assert calc.gee("status").state == "SPEC_READY"


def test_the_server_never_guesses_the_root(calc):
    async def talk(call):
        return await call("status", root="repo"), await call("status", root="/"), await call("status")

    relative, elsewhere, right = converse(calc, talk)

    assert (relative["code"], elsewhere["code"], right["decision"]) == ("BAD_INPUT", "SETUP_REQUIRED", "CLEAR")


def test_bad_input_is_marked_as_an_error_and_a_hold_is_not(calc):
    calc.submit()

    async def talk(call):
        return [
            await call.raw("status", task="no such task"),
            await call.raw("contract", text="gaol: 1"),
            await call.raw("run", action="prove", root="repo"),
            await call.raw("run", action="prove", base="no-such-branch"),
            await call.raw("plan"),
        ]

    replies = [(result.is_error, json.loads(result.content[0].text)["code"]) for result in converse(calc, talk)]

    assert replies == [(True, "BAD_INPUT")] * 4 + [(False, "USER_APPROVAL_REQUIRED")]


@pytest.mark.slow
def test_a_run_outlives_its_server_and_a_repeated_call_starts_nothing(calc):
    calc.player("impl", WAITING_WORKER).ready(QUICK_CONTRACT)

    async def talk(call):
        first = await call("run")
        again = await call("run")
        until(calc.envelopes)
        servers = [p for p in psutil.Process().children() if "geness-controller" in " ".join(p.cmdline())]
        for process in (*servers[0].children(recursive=True), servers[0]):
            process.kill()
        return first, again

    first, again = converse(calc, talk, installed=True)
    assert first["task"]["running"] and again["task"]["running"] and again["decision"] == "CLEAR"

    (calc.folder / "go").touch()
    assert calc.gee("status", "--watch").state == "COMPLETED" and len(calc.envelopes()) == 1


def test_the_server_exits_when_its_client_goes_away(world):
    server = world.run(BIN / "geness-controller", timeout=60, stdout=subprocess.DEVNULL, capture_output=False)

    assert server.returncode == 0


def test_an_interview_takes_several_answers_which_count_once_the_user_confirms_them(calc):
    async def talk(call):
        begun = await call("brief", topic="덧셈을 고친다")
        assert (await call("brief", topic="덧셈을 고친다"))["task"]["id"] == begun["task"]["id"]
        await call("brief", question="Which type do the arguments have?", kind="assumptions")
        invented = await call("answer", ids=["Q-006"], texts=["int"], action="from-code", source="calc.py: a: int")
        assert invented["code"] == "BAD_INPUT"
        await call("answer", ids=["Q-006"], texts=["any"], action="from-code", source="calc.py: def add(a, b)")
        assert (await call("answer", ids=["Q-001"], texts=["[]"]))["code"] == "BAD_INPUT"
        texts = ["add가 합을 돌려준다", "calc.py", "As today", "grep -q 'a + b' calc.py", "double"]
        relayed = await call("answer", ids=json.dumps([f"Q-00{n}" for n in range(1, 6)]), texts=json.dumps(texts))
        assert relayed["pending"]["kind"] == "answers"
        assert (await call("approve"))["pending"]["kind"] == "restatement"
        assert (await call("approve"))["next"] == "gee contract"
        return await call("contract"), call

    answer, call = converse(calc, talk)

    assert answer["pending"]["kind"] == "contract" and "add가 합을 돌려준다" in call.shown[0].message
    assert max(call.sizes) < 2000


def test_a_manual_observation_comes_from_the_users_form(calc):
    calc.player("impl", FIX).build(QUICK_CONTRACT.replace("execution:", "    manual: {procedure: Read it}\nexecution:"))

    async def talk(call):
        call.form = {"decision": "pass", "note": "It reads well."}
        return await call.finish(await call("approve"))

    answer = converse(calc, talk)

    assert answer["task"]["state"] == "COMPLETED"
    assert "It reads well." in calc.document(answer, "verification.md").read_text()


def test_a_model_can_ask_for_more_attempts_and_only_the_user_grants_them(calc):
    calc.player("impl", f"attempt > 1 and {FIX}").build(QUICK_CONTRACT)

    async def talk(call):
        asked = await call("control", action="attempts", value="1")
        evidence = await call("status", show=asked["task"]["criteria"][0]["evidence"])
        return asked, evidence, await call.finish(await call("approve"))

    asked, evidence, answer = converse(calc, talk)

    assert (asked["code"], answer["task"]["state"]) == ("USER_APPROVAL_REQUIRED", "COMPLETED")
    assert "Call `approve`" in asked["reasons"][0]
    assert ["Result", "exited 1, not 0"] in evidence["details"]


def test_a_lesson_is_found_through_mcp_and_changed_only_by_the_user(calc, monkeypatch):
    calc.player("impl", "append('calc.py', '# a note\\n')")
    for _ in range(2):
        calc.clear("cancel", calc.build(QUICK_CONTRACT + "  retry: {max_successors: 0}\n")["task"]["id"])

    async def talk(call):
        name = (await call("lessons", text="calc"))["lessons"][0]["id"]
        call.form = None
        declined = await call("lessons", action="pin", id=name)
        call.form = {"decision": "approve"}
        return declined, await call("lessons", action="pin", id=name)

    declined, pinned = converse(calc, talk)

    assert (declined["code"], pinned["lessons"][0]["status"]) == ("USER_APPROVAL_REQUIRED", "enforced")
    assert "The form was declined" in declined["reasons"][0]

    monkeypatch.setattr(Session, "elicit", refuse_form)
    refused = converse(calc, lambda call: call("lessons", action="pin", id=pinned["lessons"][0]["id"]), "legacy")
    assert refused["reasons"][0] == "The host refused to show the form."


@PROTOCOLS
def test_a_host_that_clips_a_forms_message_is_given_the_whole_screen_as_fields(calc, mode):
    command = "python -m pytest -q " + " ".join(f"--deselect=tests/한글_{number}.py" for number in range(9))
    calc.submit(CONTRACT.replace("python -m pytest -q", command))

    async def talk(call):
        return await call("approve"), call.shown[0]

    answer, shown = converse(calc, talk, mode, name="claude-code")

    fields = list(shown.requested_schema["properties"].values())[:-1]
    lines = [line for field in fields for line in (field["default"], field.get("description") or "")]
    assert command in "".join(lines) and max(map(width, lines)) <= 52 and shown.message.count("\n") == 1
    assert answer["task"]["state"] == "SPEC_APPROVED"


def test_a_models_loose_calls_land_on_the_task_that_it_means(calc):
    async def talk(call):
        begun = await call("brief", topic="fix add", task=None)
        await call("answer", ids="Q-001", texts="add returns the sum")
        cut = await call("answer", ids=["Q-002", "Q-009", "Q-003"], texts=["calc.py", "what", "As today"])
        assert cut["reasons"][-1] == "Recorded: Q-002. Not recorded: Q-009, Q-003."
        await call("answer", ids=["Q-003", "Q-004", "Q-005"], texts=["As today", "pytest", "double"])
        call.form = {"decision": "not now"}
        assert "said not now" in (await call("approve", task=None))["reasons"][0]
        call.form = {"decision": "approve"}
        await call("approve")
        await call("approve")
        return begun, await call("contract", text=CONTRACT)

    begun, answer = converse(calc, talk)

    assert (answer["task"]["id"], answer["pending"]["kind"]) == (begun["task"]["id"], "contract")


def test_the_server_works_in_an_ascii_locale(calc):
    calc.env |= {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}

    answer = converse(calc, lambda call: call("brief", topic="덧셈을 고친다"), installed=True)

    assert calc.document(answer, "interview.md").is_file()
    assert "덧셈을-고친다" in answer["task"]["dir"]
