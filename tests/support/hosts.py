"""The real host binaries, from the dev dependencies, each with its own home, a dummy key and the scripted model."""

import importlib.util
import shutil
import tempfile
from pathlib import Path

import pytest
from codex_cli_bin import bundled_codex_path

from geness.process import sandbox
from tests.support.model import Reply

PROGRAMS = {
    "claude": Path(importlib.util.find_spec("claude_agent_sdk").origin).parent / "_bundled" / "claude",
    "codex": Path(bundled_codex_path()),
}
KEY = "dummy-key-for-the-scripted-model"
# How each role's prompt begins.
INTERVIEW, AUDIT, DRAFT = "You are interviewing", "independent auditors", "Draft the contract for"
QA, PLAN, WORK, REVIEW = "Review this contract", "Plan this contract", "carrying out one step", "Review a change"

DONE = Reply({"status": "done", "summary": "WORKER-SAYS all tests pass", "lesson": None})
STEP = {
    "id": "fix",
    "kind": "build",
    "title": "Fix add",
    "criteria": ["AC-001"],
    "files": ["calc.py"],
    "depends_on": [],
    "risks": [],
    "stop_conditions": [],
    "lessons": [],
    "destructive": False,
    "external": False,
}
SUPPORTED = {
    "criteria": [{"criterion": "AC-001", "supported": True, "reason": "It adds."}],
    "findings": [],
    "probes": [],
}

_CODEX_CONFIG = """\
model = "gpt-5.5"
model_provider = "scripted"
check_for_update_on_startup = false
[analytics]
enabled = false
[features]
daemon_auto_start = false
[notice.model_migrations]
"gpt-5.5" = "gpt-6-sol"
[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
env_key = "OPENAI_API_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
"""


def with_hosts(world, model, profile="auto"):
    """Gives a world both hosts, and gives the model an agreeable reply for each role."""
    if not (sandbox.available() and (shutil.which("socat") or sandbox.available() == "seatbelt")):
        pytest.skip("the hosts' sandboxes need a working bubblewrap, and socat")
    for folder in (".codex", ".claude"):
        (world.user / folder).mkdir()
    (world.user / ".codex/config.toml").write_text(_CODEX_CONFIG.format(url=model.url))
    world.env |= {
        # Claude Code's sandbox makes its sockets here, and a socket's path may have only 107 bytes.
        "TMPDIR": world.cleanup.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)),
        "CODEX_HOME": str(world.user / ".codex"),
        "CLAUDE_CONFIG_DIR": str(world.user / ".claude"),
        "OPENAI_API_KEY": KEY,
        "ANTHROPIC_API_KEY": KEY,
        "ANTHROPIC_BASE_URL": model.url,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_MAX_RETRIES": "0",
        "DISABLE_AUTOUPDATER": "1",
    }
    paths = {host: {"path": str(path)} for host, path in PROGRAMS.items()}
    world.configure(profile=profile, hosts=paths, timeouts={"retry_seconds": 0})
    model.on(
        INTERVIEW, Reply({"questions": [], "recommendations": [], "facts": [], "refinements": [], "restatement": None})
    )
    model.on(AUDIT, Reply({"passed": True, "findings": []}))
    model.on(QA, Reply({"proposals": []}))
    model.on(PLAN, Reply({"steps": [STEP], "probes": [], "wrong_assumption": None}))
    model.on(REVIEW, Reply(SUPPORTED))
    return world


def extend_codex_config(world, text):
    config = world.user / ".codex/config.toml"
    config.write_text(config.read_text() + text)
