"""Marks the processes that Geness starts with environment variables, and finds them again by that mark."""

import os
from contextlib import suppress

import psutil

ROLE = "GENESS_ROLE"
FAMILY = "GENESS_FAMILY"
MODEL_KEYS = (
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_FOUNDRY_API_KEY",
    "AWS_BEARER_TOKEN_BEDROCK",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "OPENAI_API_KEY",
    "CODEX_API_KEY",
)
# Variables with these prefixes tie a process to the host session or the test run from which Geness was called.
_CALLER_PREFIXES = (
    "CLAUDECODE",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_MESSAGING_",
    "CLAUDE_PLUGIN_",
    "CLAUDE_PROJECT_DIR",
    "CODEX_THREAD_ID",
    "PYTEST_CURRENT_TEST",
    "PYTEST_XDIST_",
    "NODE_TEST_CONTEXT",
    "JEST_WORKER_ID",
    "VITEST_WORKER_ID",
)
# Git sets these in a hook, where they would send every Git command to the hook's repository. They are the ones that
# `git rev-parse --local-env-vars` lists, and the two that a server's hooks get. GIT_CONFIG_COUNT is the user's own.
GIT_HOOK_VARIABLES = frozenset(
    {
        "GIT_ALTERNATE_OBJECT_DIRECTORIES",
        "GIT_COMMON_DIR",
        "GIT_CONFIG",
        "GIT_CONFIG_PARAMETERS",
        "GIT_DIR",
        "GIT_GRAFT_FILE",
        "GIT_IMPLICIT_WORK_TREE",
        "GIT_INDEX_FILE",
        "GIT_INTERNAL_SUPER_PREFIX",
        "GIT_NAMESPACE",
        "GIT_NO_REPLACE_OBJECTS",
        "GIT_OBJECT_DIRECTORY",
        "GIT_PREFIX",
        "GIT_QUARANTINE_PATH",
        "GIT_REPLACE_REF_BASE",
        "GIT_SHALLOW_FILE",
        "GIT_WORK_TREE",
    }
)
# On macOS, psutil raises SystemError for some processes that end while they are being read.
_UNREADABLE = (psutil.Error, OSError, SystemError)
_MAX_SWEEPS = 20


def environment(role: str, process_tag: str) -> dict[str, str]:
    """Returns the environment for a new process. `process_tag` names the run to which it belongs."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(_CALLER_PREFIXES)}
    for name in GIT_HOOK_VARIABLES:
        inherited.pop(name, None)
    return inherited | {ROLE: role, FAMILY: process_tag}


def _variable(process: psutil.Process, name: str) -> str | None:
    try:
        return process.environ().get(name)
    except _UNREADABLE:
        return None


def caller_role() -> str | None:
    """Returns the role under which this process runs, even if it has cleared its own environment."""
    if os.environ.get(ROLE):
        return os.environ[ROLE]
    for parent in psutil.Process().parents():
        role = _variable(parent, ROLE)
        if role:
            return role
    return None


def _members(process_tag: str) -> list[psutil.Process]:
    members = []
    for process in psutil.process_iter():
        if _variable(process, FAMILY) == process_tag:
            members.append(process)
            with suppress(*_UNREADABLE):  # A descendant may have cleared its environment.
                members.extend(process.children(recursive=True))
    return members


def end_process_tree(process_tag: str) -> None:
    """Kills every process of a run that escaped the reaper. It blocks until they are gone."""
    for _ in range(_MAX_SWEEPS):
        members = _members(process_tag)
        if not members:
            return
        for process in members:
            with suppress(*_UNREADABLE):
                process.kill()
        psutil.wait_procs(members, timeout=0.05)
