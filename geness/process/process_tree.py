"""The environment that marks a process as one that Geness started, and the uses of that mark."""

import os
from contextlib import suppress

import psutil

ROLE, FAMILY = "GENESS_ROLE", "GENESS_FAMILY"
MODEL_KEYS = (
    "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "OPENAI_API_KEY", "CODEX_API_KEY",
)  # fmt: skip
# These tie a process to the host session or test run that Geness itself was called from.
_INHERITED = (
    "CLAUDECODE", "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_MESSAGING_", "CLAUDE_PLUGIN_",
    "CLAUDE_PROJECT_DIR", "CODEX_THREAD_ID", "PYTEST_CURRENT_TEST", "PYTEST_XDIST_", "NODE_TEST_CONTEXT",
)  # fmt: skip


def environment(role: str, family: str) -> dict[str, str]:
    own = {name: value for name, value in os.environ.items() if not name.startswith(_INHERITED)}
    return own | {ROLE: role, FAMILY: family}


def _variable(process: psutil.Process, name: str) -> str | None:
    with suppress(psutil.Error, OSError):
        return process.environ().get(name)
    return None


def caller_role() -> str | None:
    """The role that this process runs under, even if it cleared its own environment."""
    roles = (_variable(parent, ROLE) for parent in psutil.Process().parents())
    return os.environ.get(ROLE) or next(filter(None, roles), None)


def end_process_tree(family: str) -> None:
    """Ends whatever a run left behind, should it have got past its keeper."""
    for _ in range(20):
        strays = [process for process in psutil.process_iter() if _variable(process, FAMILY) == family]
        if not strays:
            return
        for marked in list(strays):  # A descendant may have cleared its environment.
            with suppress(psutil.Error):
                strays += marked.children(recursive=True)
        for process in strays:
            with suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(strays, timeout=0.05)
