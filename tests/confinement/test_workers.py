"""The real hosts, with a scripted model, keep a worker from the user's logins and obey the user's deny rules."""

import json

import pytest

from tests.hosts.conftest import agents, model  # noqa: F401
from tests.support.hosts import DONE
from tests.support.model import Shell, Tool

# ruff: noqa: F811
pytestmark = pytest.mark.slow


@pytest.mark.parametrize("host", ["claude", "codex"])
def test_a_worker_reads_no_login_but_those_that_the_user_names(agents, host):
    files = {".ssh/id_ed25519": "MARK-SSH", ".netrc": "MARK-NETRC", ".pgpass": "MARK-NAMED"}
    agents.world.write({agents.world.user / name: text for name, text in files.items()})
    agents.world.write({"show.sh": f"cd; cat {' '.join(files)}; true"})
    agents.world.configure(readable_logins=["~/.pgpass"])
    assert agents.invoke(host, Shell("sh show.sh"), DONE).failure is None
    seen = "".join(agents.tool_results)
    assert [mark for mark in files.values() if mark in seen] == ["MARK-NAMED"]


def test_claude_code_obeys_the_users_and_the_projects_deny_rules(agents):
    world = agents.world
    world.write(
        {
            world.user / ".claude/settings.json": json.dumps({"permissions": {"deny": ["Bash(touch:*)"]}}),
            ".claude/settings.json": json.dumps({"permissions": {"deny": ["Read(/private/**)"]}}),
            "private/notes.txt": "MARK-PRIVATE",
        }
    )
    read = Tool("Read", {"file_path": str(world.root / "private/notes.txt")})
    assert agents.invoke("claude", Shell("touch denied"), Shell("mkdir allowed"), read, DONE).failure is None
    assert [name for name in ("denied", "allowed") if (world.root / name).exists()] == ["allowed"]
    assert "MARK-PRIVATE" not in "".join(agents.tool_results)


def test_codex_obeys_a_rule_that_forbids_and_a_rule_that_allows_opens_no_sandbox(agents):
    world = agents.world
    rules = 'prefix_rule(pattern=["touch"], decision="forbidden")\nprefix_rule(pattern=["mkdir"], decision="allow")\n'
    world.write({world.user / ".codex/rules/default.rules": rules})
    moves = [Shell("touch denied"), Shell("mkdir allowed"), Shell("mkdir .git/escaped")]
    assert agents.invoke("codex", *moves, DONE).failure is None
    assert [name for name in ("denied", "allowed", ".git/escaped") if (world.root / name).exists()] == ["allowed"]
