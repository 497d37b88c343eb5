import json
from pathlib import Path

import pytest

from geness import __version__
from geness.commands.start.plugin_install import marketplaces
from tests.support.hosts import DONE, PROGRAMS, WORK
from tests.support.model import Shell, Tool
from tests.support.world import FIX, QUICK_CONTRACT, until

HOSTS = pytest.mark.parametrize("host", ["claude", "codex"])
REPOSITORY = Path(__file__).parents[2]
PLUGIN = REPOSITORY / "host_plugins/geness_plugin"
SESSIONS = {
    "claude": ["-p", "--allowedTools", "mcp__plugin_geness_geness"],
    "codex": ["exec", "-c", "approval_policy=never", "-"],
}


def chat(world, model, host, *calls, flags=()):
    """One headless session, in which the model makes these calls. Gives what each returned."""
    marker = f"SESSION-{len(model.requests)}."
    model.on(marker, *(Tool(name, {"root": str(world.root)} | arguments, plugin=True) for name, arguments in calls))
    done = world.run(PROGRAMS[host], *SESSIONS[host][:1], *flags, *SESSIONS[host][1:], input=marker)
    assert done.returncode == 0, done
    return model.asked(marker)[-1].results


def answers(results):
    """Returns Geness's answers from the text that a host wraps them in."""
    found = []
    for result in results:
        assert "decision" in result, result
        decode = json.JSONDecoder().raw_decode
        if '[{"type"' in result:
            content_blocks, _ = decode(result, result.index("[{"))
            answer = json.loads(content_blocks[0]["text"])
        else:
            answer, _ = decode(result, result.index("{"))
        found.append(answer)
    return found


def listed(world, host):
    return world.run(PROGRAMS[host], "plugin", "list", "--json").stdout


def test_the_manifests_agree_and_the_skill_is_small():
    manifests = [json.loads(path.read_text()) for path in PLUGIN.glob(".*-plugin/plugin.json")]

    assert [(each["name"], each["version"]) for each in manifests] == [("geness", __version__)] * 2
    assert sum(path.stat().st_size for path in (PLUGIN / "skills").rglob("*.md")) <= 12_000
    assert {name: json.loads((REPOSITORY / name).read_text()) for name in marketplaces()} == marketplaces()


@pytest.mark.parametrize("folder", [REPOSITORY, PLUGIN], ids=["marketplace", "plugin"])
def test_claude_finds_the_plugin_valid(hosted, folder):
    done = hosted.run(PROGRAMS["claude"], "plugin", "validate", "--strict", folder)

    assert done.returncode == 0, done.stdout + done.stderr


@HOSTS
def test_the_repository_itself_is_a_marketplace(hosted, model, host):
    hosted.run(PROGRAMS[host], "plugin", "marketplace", "add", REPOSITORY, check=True)
    hosted.run(PROGRAMS[host], "plugin", "install" if host == "claude" else "add", "geness@geness", check=True)

    assert answers(chat(hosted, model, host, ("status", {})))[0]["reasons"] == ["There is no task yet."]


@HOSTS
def test_a_host_installs_updates_and_removes_the_plugin_and_no_data_goes_with_it(hosted, host):
    hosted.configure(roles={"impl": host})
    task = hosted.submit()["task"]["id"]
    hosted.clear("install", host)
    manifest = hosted.home / f"marketplace/plugin/.{host}-plugin/plugin.json"
    manifest.write_text(manifest.read_text().replace(__version__, "0.0.1"))
    hosted.run(PROGRAMS[host], "plugin", "update" if host == "claude" else "add", "geness@geness", check=True)
    assert "0.0.1" in listed(hosted, host)
    assert not hosted.clear("setup")["setup"]["checks"][-2]["ok"]

    hosted.clear("install", host)
    plugin = hosted.clear("setup")["setup"]["checks"][-2]
    assert plugin["ok"] and "offers 10 tools" in plugin["detail"], plugin

    hosted.clear("uninstall", host)
    hosted.clear("uninstall", host)
    assert "geness" not in listed(hosted, host)
    assert hosted.clear("status")["task"]["id"] == task


def test_an_interview_begun_in_one_host_goes_on_in_the_other_and_neither_can_approve(hosted, model):
    hosted.clear("install")
    first = ("answer", {"ids": ["Q-001", "Q-002"], "texts": ["add returns the sum", "calc.py"]})
    rest = ("answer", {"ids": ["Q-003", "Q-004", "Q-005"], "texts": ["As today", "python -m pytest", "double"]})

    begun = answers(chat(hosted, model, "claude", ("brief", {"topic": "fix add"}), first))
    went_on = answers(chat(hosted, model, "codex", ("brief", {}), rest, ("approve", {})))
    refused = chat(hosted, model, "claude", ("approve", {}))

    assert went_on[0]["task"]["id"] == begun[0]["task"]["id"]
    assert went_on[0]["interview"]["question"]["id"] == "Q-003"
    assert went_on[2]["code"] == "USER_APPROVAL_REQUIRED" and '"CLEAR"' not in refused[0]
    assert hosted.gee("status")["pending"] == went_on[1]["pending"]


@pytest.mark.parametrize(("first", "second"), [("claude", "codex"), ("codex", "claude")])
def test_a_contract_approved_under_one_host_has_its_preflight_under_the_other(hosted, model, first, second):
    hosted.clear("install")
    hosted.submit(QUICK_CONTRACT)
    (shown,) = answers(chat(hosted, model, first, ("contract", {})))
    # A host with no terminal shows no form, so the user approves the digest that it showed them.
    hosted.approve(shown)

    chat(hosted, model, second, ("plan", {}))

    planned = hosted.gee("status", "--watch")
    assert (planned.state, planned["task"]["contract_digest"]) == ("PLAN_READY", shown["pending"]["digest"])
    assert len(hosted.events("TreeSurveyed")) == len(hosted.events("ContractApproved")) == 1


def test_codex_with_full_access_still_cannot_approve(hosted, model):
    hosted.clear("install", "codex")
    hosted.submit()

    said = answers(chat(hosted, model, "codex", ("approve", {}), flags=["-s", "danger-full-access"]))

    assert (said[0]["code"], hosted.gee("status").state) == ("USER_APPROVAL_REQUIRED", "SPEC_READY")


@pytest.mark.parametrize(("first", "second"), [("claude", "codex"), ("codex", "claude")])
def test_a_run_stopped_under_one_host_is_resumed_from_the_other(hosted, model, first, second):
    hosted.clear("install")
    approved = hosted.player("impl", f"while not Path('../go').exists(): time.sleep(0.05)\n{FIX}").ready(QUICK_CONTRACT)

    assert answers(chat(hosted, model, first, ("run", {})))[0]["task"]["running"]
    until(hosted.envelopes)
    assert answers(chat(hosted, model, first, ("control", {"action": "pause"})))[0]["task"]["state"] == "PAUSED"
    (hosted.folder / "go").touch()
    chat(hosted, model, second, ("run", {}))

    task = hosted.gee("status", "--watch")["task"]
    assert (task["state"], task["verdict"], task["attempts"]) == ("COMPLETED", "APPROVED", 1)
    assert all(task[key] == approved["task"][key] for key in ("contract_digest", "plan_digest"))


@HOSTS
def test_a_worker_never_loads_the_installed_plugin(hosted, model, host):
    hosted.clear("install", host)
    hosted.configure(roles={"impl": host})
    call = Tool("status", {"root": str(hosted.root)}, plugin=True)
    model.on(WORK, call, Shell("sed -i 's/a - b/a + b/' calc.py"), DONE)

    assert hosted.build(QUICK_CONTRACT).state == "COMPLETED"
    assert "decision" not in model.requests[-1].results[0]
    sent = json.dumps(model.requests[0].body)
    assert not any(sign in sent for sign in ("mcp__geness", "plugin_geness", "geness:geness", "HOLD is a result"))


@HOSTS
@pytest.mark.parametrize("hooks", ["on", "off", "failing"])
def test_hooks_change_nothing_but_what_the_model_is_told(hosted, model, host, hooks):
    hosted.clear("install", host)
    hosted.player("impl", FIX).ready(QUICK_CONTRACT)
    for file in hosted.folder.rglob(f"{host}-hooks.json"):
        text = file.read_text()
        file.write_text(
            {"on": text, "off": '{"hooks": {}}', "failing": text.replace(" hook ", " hook 2>&1; exit 1 #")}[hooks]
        )
    trust_flags = ["--dangerously-bypass-hook-trust"] if host == "codex" else []

    chat(hosted, model, host, ("run", {}), flags=trust_flags)

    assert ("is PLAN_APPROVED. Next: gee impl" in json.dumps(model.requests[0].body)) == (hooks == "on")
    assert hosted.gee("status", "--watch").state == "COMPLETED"
