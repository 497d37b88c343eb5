"""One call of a real host: what it may read and write, what it reports, and how it fails."""

import json
import sys

import pytest

from geness_protocols.replies import BriefReply, WorkerReply
from tests.support.hosts import DONE, KEY, extend_codex_config
from tests.support.model import Fail, Flaky, Overflow, Patch, Refuse, Reply, Shell, Tool, UnknownModel, Write

HOSTS = pytest.mark.parametrize("host", ["claude", "codex"])


def read_through_python(*paths):
    """Claude Code refuses a `cat` of a denied path before it runs. This read reaches the sandbox."""
    commands = [f"python -c \"print(open('{path}').read())\" 2>&1 | tail -n 3" for path in paths]
    return Shell("; ".join(commands))


@HOSTS
def test_the_activity_holds_the_edits_that_worked_and_every_command(agents, host):
    root = agents.world.root
    command = "echo 'two words' > by_shell.txt; false"

    result = agents.invoke(
        host, Write(root / "docs/새 글.md", "x"), Write(root / ".geness/x", "x"), Shell(command), DONE
    )

    assert result.failure is None
    assert result.activity.edited_paths == {"docs/새 글.md"}
    assert result.activity.commands == (command,)
    assert not result.activity.incomplete


def test_the_activity_is_incomplete_when_codex_moves_a_file(agents):
    move = Patch("*** Update File: calc.py\n*** Move to: moved.py\n@@\n-    return a - b\n+    return a + b")

    result = agents.invoke("codex", move, DONE)

    assert (agents.world.root / "moved.py").exists()
    assert (result.activity.edited_paths, result.activity.incomplete) == ({"calc.py"}, True)


def test_a_command_role_has_no_activity(agents):
    agents.world.player("impl", "write('notes.txt', 'x')")

    result = agents.invoke("command")

    assert (result.failure, result.activity) == (None, None)


@HOSTS
@pytest.mark.parametrize(("role", "task"), [("impl", "할-일"), ("impl", "a [1]"), ("verify", "할-일")])
def test_hidden_files_and_folders_cannot_be_read(agents, host, role, task):
    folder = agents.world.root / ".geness/tasks" / task
    contents = {"plan.md": "MARK-FILE", "probes/one.md": "MARK-FOLDER", "spec.md": "MARK-VISIBLE"}
    agents.world.write({folder / name: text for name, text in contents.items()})
    paths = [folder / name for name in contents]
    moves = [read_through_python(*paths), Shell("grep -r MARK- .; true")]
    if host == "claude":
        moves += [Tool("Read", {"file_path": str(path)}) for path in paths]
        moves += [Tool("Grep", {"pattern": "MARK-", "path": str(folder), "output_mode": "content"})]

    hidden = (folder / "plan.md", folder / "probes", folder / "not-there.md")
    result = agents.invoke(host, *moves, DONE, role=role, hidden=hidden)

    seen = "\n".join(agents.tool_results)
    assert result.failure is None
    assert "MARK-VISIBLE" in seen
    assert "MARK-FILE" not in seen and "MARK-FOLDER" not in seen
    assert not (folder / "not-there.md").exists()


@HOSTS
def test_no_hosts_credentials_reach_a_workers_commands(agents, host):
    user = agents.world.user
    files = {
        user / ".codex/auth.json": {"OPENAI_API_KEY": "DUMMY-1"},
        user / ".claude/.credentials.json": {"dummy": "DUMMY-2"},
        user / ".claude/settings.json": {"env": {"ANTHROPIC_AUTH_TOKEN": "DUMMY-3"}},
    }
    agents.world.write({path: json.dumps(content) for path, content in files.items()})
    extend_codex_config(agents.world, '[model_providers.other]\nname = "other"\nenv_key = "OTHER_PROVIDER"\n')
    variables = ["AWS_BEARER_TOKEN_BEDROCK", "ANTHROPIC_FOUNDRY_API_KEY", "OTHER_PROVIDER"]
    agents.world.env |= dict.fromkeys(variables, "DUMMY-4") | {"ORDINARY": "kept"}

    agents.invoke(host, read_through_python(*files), Shell("env"), DONE)

    seen = "\n".join(agents.tool_results)
    assert "ORDINARY=kept" in seen
    assert "DUMMY-" not in seen and KEY not in seen


@pytest.mark.parametrize("setting", ['exclude = ["PRIVATE_*"]', 'filters = { "PRIVATE_*" = "exclude" }'])
def test_codex_keeps_the_users_path_and_their_own_exclusions(agents, setting):
    extend_codex_config(agents.world, f"[shell_environment_policy]\n{setting}\n")
    agents.world.env["PRIVATE_NOTE"] = "excluded"

    agents.invoke("codex", Shell("python -c 'import sys; print(sys.prefix)'; env"), DONE)

    (output,) = agents.tool_results
    assert f"\n{sys.prefix}\n" in output
    assert "PRIVATE_NOTE" not in output and KEY not in output


@pytest.mark.parametrize("network", [False, True])
def test_codex_has_web_search_and_the_users_servers_only_with_network(agents, model, network):
    started = agents.world.folder / "started"
    servers = f'[mcp_servers.mine]\ncommand = "touch"\nargs = ["{started}"]\n'
    servers += f'[mcp_servers.remote]\nurl = "{model.url}/mcp"\n'
    extend_codex_config(agents.world, servers)

    result = agents.invoke("codex", Shell("true"), DONE, network=network)

    tool_types = [tool["type"] for tool in model.requests[0].body["tools"]]
    assert result.failure is None
    assert ("web_search" in tool_types, started.exists()) == (network, network)


@HOSTS
def test_a_worker_can_edit_tool_configuration_in_scope_and_run_code_that_loads_dotenv(agents, host):
    root = agents.world.root
    names = [".pre-commit-config.yaml", ".husky/pre-commit", ".vscode/settings.json", ".npmrc"]
    agents.allowed_scope = [".pre-commit-config.yaml", ".husky", ".vscode/**", ".npmrc"]
    agents.world.write({".env": "PLACE=top\n", "app/.env.local": "PLACE=nested\n"})
    writes = [Write(root / name, "edited") for name in names]

    agents.invoke(host, read_through_python(".env", "app/.env.local"), *writes, DONE)

    assert "PLACE=top" in agents.tool_results[0] and "PLACE=nested" in agents.tool_results[0]
    assert [(root / name).read_text() for name in names] == ["edited\n"] * len(names)


def test_claude_may_not_edit_tool_configuration_out_of_scope_nor_its_own(agents):
    root = agents.world.root
    agents.allowed_scope = [".claude", ".mcp.json"]
    agents.world.write({".env": "PLACE=top\n"})
    targets = [root / ".npmrc", root / ".claude/settings.local.json", root / ".mcp.json"]
    writes = [Write(target, "{}") for target in targets]

    agents.invoke("claude", *writes, Tool("Read", {"file_path": str(root / ".env")}), DONE)

    assert [target for target in targets if target.exists()] == []
    assert "PLACE" not in agents.tool_results[-1]


@HOSTS
def test_no_model_is_asked_for_its_reasoning(agents, model, host):
    refinement = {"entry": "D-001", "decision": "Add", "constraints": [], "out_of_scope": [], "code_context": ""}
    reply = {"questions": [], "recommendations": [], "facts": [], "restatement": None}
    reply["refinements"] = [refinement | {"motivation": "Totals are wrong."}]

    result = agents.invoke(host, Reply(reply), role="brief", reply=BriefReply)

    body = model.requests[0].body
    schemas = json.dumps([body["tools"], body.get("text")])
    assert '"motivation"' in schemas and '"reasoning"' not in schemas
    assert BriefReply.model_validate(result.reply).refinements[0].reasoning == "Totals are wrong."


@pytest.mark.parametrize("reply", [{"status": "blocked"}, {"status": "blocked", "lesson": {"trigger": "A port."}}])
def test_claude_may_leave_out_the_fields_that_have_a_default(agents, reply):
    result = agents.invoke("claude", Reply(reply))

    assert result.reply == reply
    assert WorkerReply.model_validate(result.reply).status == "blocked"


def test_codex_is_sent_a_schema_that_requires_every_field(agents, model):
    agents.invoke("codex", DONE)

    schema = model.requests[0].body["text"]["format"]["schema"]
    assert schema["required"] == list(WorkerReply.model_fields)
    lesson = schema["properties"]["lesson"]
    assert lesson["required"] == list(lesson["properties"])


@HOSTS
@pytest.mark.parametrize(
    ("failure", "advice"),
    [(Overflow(), "context window"), (UnknownModel(), ".model NAME"), (Refuse(), "refused the request")],
    ids=["overflow", "unknown model", "refusal"],
)
def test_each_failure_of_the_model_has_its_own_advice(agents, host, failure, advice):
    result = agents.invoke(host, failure)

    assert result.failure.category == "environment"
    assert advice in result.failure.action, result.failure


@HOSTS
def test_a_long_error_keeps_its_start(agents, host):
    result = agents.invoke(host, Fail(400, "invalid_request_error", "The cause comes first. " + "More. " * 200))

    assert "The cause comes first." in result.failure.reason


@pytest.mark.parametrize(("host", "failure"), [("claude", Fail(529, "overloaded_error")), ("codex", Fail(500))])
def test_a_passing_server_error_is_retried_and_earlier_activity_is_kept(agents, host, failure):
    agents.world.configure(timeouts={"retry_seconds": 1})
    first_moves = iter([Write(agents.world.root / "first.txt", "x"), Shell("true")])

    result = agents.invoke(host, lambda _: next(first_moves), Flaky(failure, times=1, then=DONE))

    assert (result.failure, result.reply) == (None, DONE.data)
    assert (result.activity.edited_paths, result.activity.commands) == ({"first.txt"}, ("true",))


def test_a_failure_that_will_not_pass_is_not_retried(agents, model):
    agents.world.configure(timeouts={"retry_seconds": 60})

    result = agents.invoke("codex", Fail(401))

    assert "Log in" in result.failure.action
    assert len(model.requests) == 1
