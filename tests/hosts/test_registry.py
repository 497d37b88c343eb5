"""The parts of running an agent that need no process."""

from pathlib import Path
from typing import Literal

from geness.agents import activity, hosts
from geness.agents.adapter import AgentCall
from geness.agents.command import Command
from geness.agents.failures import Cause, guess_cause
from geness.agents.reply_schema import reply_schema, strict_schema, with_original_names
from geness.agents.runner import backoff_pauses
from geness_protocols.agreement.profile import HOSTS
from geness_protocols.config import Hosts
from geness_protocols.replies import BriefReply
from geness_protocols.value import Value


class Verdict(Value):
    passed: bool
    level: Literal["low", "high"] | None = None


def test_the_registry_the_vocabulary_and_the_config_name_the_same_hosts():
    assert tuple(hosts.REGISTRY) == HOSTS == tuple(Hosts.model_fields)


def test_only_codex_reads_a_convention_file_by_itself():
    loaded = {provider: hosts.self_loaded_convention_files(provider) for provider in ("claude", "codex", "command")}

    assert loaded == {"claude": (), "codex": ("AGENTS.md",), "command": ()}
    assert hosts.convention_files() == ("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md")


def test_a_scope_inside_a_hosts_own_configuration_is_unwritable():
    scope = ["**", ".husky/**", ".claude/commands/*.md", ".mcp.json", ".codex"]

    assert hosts.unwritable_scope("claude", scope) == (".claude/commands/*.md", ".mcp.json")
    assert hosts.unwritable_scope("codex", scope) == (".codex",)
    assert hosts.unwritable_scope("command", scope) == ()


def test_a_field_with_a_default_is_required_only_in_the_strict_schema():
    assert reply_schema(Verdict)["required"] == ["passed"]
    assert strict_schema(Verdict)["required"] == ["passed", "level"]
    assert strict_schema(Verdict)["properties"]["level"] == {"type": ["string", "null"], "enum": ["low", "high", None]}


def test_a_commands_reply_is_whole_without_the_fields_that_have_a_default():
    command = Command(AgentCall("verify", "", reply_schema(Verdict), Path("/")), ["reviewer"])

    command.read(b'{"level": "low"}\n')
    assert not command.finished
    command.read(b'{"passed": true}\n')
    assert command.finished


def test_a_renamed_field_is_accepted_under_both_names_and_only_where_the_schema_has_it():
    reply = {"refinements": [{"motivation": "new"}, {"reasoning": "old"}], "facts": [{"motivation": "unknown"}]}

    restored = with_original_names(reply, reply_schema(BriefReply))

    assert restored == reply | {"refinements": [{"reasoning": "new"}, {"reasoning": "old"}]}


def test_activity_is_bounded_and_says_when_it_is_cut(tmp_path, monkeypatch):
    monkeypatch.setattr(activity, "MAX_PATHS", 2)
    recorder = activity.ActivityRecorder(tmp_path)
    recorder.edit_started("never finished", ["a", "../outside", str(tmp_path / "b")])
    recorder.command_started("ls")
    assert recorder.result() == activity.AgentActivity(frozenset("ab"), ("ls",))

    recorder.edit_finished("never finished", succeeded=True)
    recorder.edit_started("one too many", ["c"])
    recorder.command_started("x" * activity.MAX_COMMAND_CHARACTERS)

    assert recorder.result() == activity.AgentActivity(frozenset("ab"), ("ls",), incomplete=True)


def test_pauses_double_and_add_up_to_the_configured_time():
    assert list(backoff_pauses(60)) == [2, 4, 8, 16, 30]
    assert list(backoff_pauses(0)) == []


def test_an_expired_login_is_told_from_other_failures():
    message = "Your access token could not be refreshed because your refresh token has expired. Please sign in again."
    assert guess_cause(message) is Cause.LOGGED_OUT
