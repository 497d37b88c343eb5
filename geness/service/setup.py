"""Making a project ready, and choosing who plays each role."""

import json
import os
import sqlite3
import stat
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from ulid import ULID

from geness import __version__, runners
from geness.agents import hosts, plugins
from geness.agents.hosts import HostState
from geness.documents.configs import PROJECT_CONFIG, project_config, user_config, with_setting
from geness.problem import Problem, bad_input, clear
from geness.process import process_tree, sandbox
from geness.service.answers import Answer
from geness.store.files import keep, publish
from geness.store.home import Workspace, home, private
from geness.text import slug
from geness.workspace import identity
from geness_protocols.answer import SetupCheck, SetupView
from geness_protocols.config import CommandRole, UserConfig
from geness_protocols.lifecycle import Code
from geness_protocols.profile import HOSTS, PROFILE_HOSTS, Host, Profile
from geness_protocols.value import short_digest

Hosts = dict[Host, HostState]
PROFILES = ("auto", *PROFILE_HOSTS, "custom")


def refuse_workers() -> None:
    if role := process_tree.caller_role():
        raise Problem(
            Code.WORKER_REFUSED, f"This process runs as a task's {role} role, which can't change Geness's state."
        )


def named_profile(name: str, config: UserConfig) -> Profile:
    if name not in PROFILES[1:]:
        raise bad_input(f"{name} is no profile. Choose from {', '.join(PROFILES)}.")
    players = {role: "command" if isinstance(who, CommandRole) else who for role, who in config.roles.items() if who}
    return Profile.model_validate({"name": name} | (players if name == "custom" else {}))


def _choice(workspace: Workspace, config: UserConfig) -> str:
    return project_config(workspace.root).profile or config.profile


def _lack(profile: Profile, states: Hosts) -> str | None:
    for host in profile.hosts:
        if states[host].version is None:
            return f"{host} is not installed"
        if profile.impl == host and not states[host].sandboxed:
            return f"the sandbox of {host} doesn't work here"
    return None


def _resolved(choice: str, config: UserConfig, states: Hosts) -> tuple[Profile | None, str | None]:
    """The profile, and what `auto` had to pass over."""
    tried = [named_profile(name, config) for name in (PROFILE_HOSTS if choice == "auto" else [choice])]
    ready = next((profile for profile in tried if not _lack(profile, states)), None)
    lacks = dict.fromkeys(_lack(profile, states) for profile in tried[: tried.index(ready) if ready else None])
    return ready, " and ".join(filter(None, lacks)) or None


def _stamp(workspace: Workspace, config: UserConfig) -> str:
    stamps = [hosts.stamp(host, config) for host in _wanted(_choice(workspace, config), config)]
    return short_digest(
        __version__, workspace.root.as_uri(), _choice(workspace, config), config.model_dump_json(), stamps
    )


def _wanted(choice: str, config: UserConfig) -> tuple[Host, ...]:
    return HOSTS if choice == "auto" else named_profile(choice, config).hosts


def _foundations(workspace: Workspace) -> Iterator[SetupCheck]:
    """Without these nothing can work."""
    outside = not home().resolve().is_relative_to(identity.git_top(workspace.root) or workspace.root)
    if stat.S_IMODE(private(home()).stat().st_mode) & 0o077 and home().stat().st_uid == os.getuid():
        home().chmod(stat.S_IMODE(home().stat().st_mode) & 0o700)
    writable = os.access(home(), os.W_OK)
    remedy = "Set GENESS_HOME to a folder of your own, outside the repository."
    yield SetupCheck(
        name="home",
        ok=writable and (outside or identity.git_top(workspace.root) == Path.home()),
        detail=str(home()),
        remedy=remedy,
    )
    with closing(sqlite3.connect(":memory:")) as db:
        fts5 = db.execute("SELECT sqlite_compileoption_used('ENABLE_FTS5')").fetchone()[0]
    remedy = "Use a Python whose SQLite has FTS5."
    yield SetupCheck(
        name="sqlite", ok=fts5, detail=f"{sqlite3.sqlite_version}, {'with' if fts5 else 'no'} FTS5", remedy=remedy
    )


def _advice(workspace: Workspace, config: UserConfig, states: Hosts) -> Iterator[SetupCheck]:
    kind = None if config.sandbox == "off" else sandbox.available()
    detail = kind or "none, so checks run unconfined"
    yield SetupCheck(
        name="sandbox", ok=bool(kind) or config.sandbox == "off", detail=detail, remedy="Install bubblewrap."
    )
    for host, state in states.items():
        login = "" if state.logged_in else ", reports no login"
        detail = f"{state.version}{login}{'' if state.sandboxed else ', no sandbox'}" if state.version else "not found"
        remedy = "Install bubblewrap and socat." if state.version else f"Install it, or set hosts.{host}.path."
        yield SetupCheck(name=host, ok=state.sandboxed, detail=detail, remedy=remedy)
    top = identity.git_top(workspace.root) or workspace.root
    above = [
        folder / name for folder in workspace.root.parents if folder.is_relative_to(top) for name in runners.LOCKFILES
    ]
    for lockfile in filter(Path.is_file, above):
        detail = f"{os.path.relpath(lockfile, workspace.root)} lies above the root, so no task can change it"
        yield SetupCheck(name="lockfile", ok=False, detail=detail, remedy="To change dependencies, set up at the top.")


def _examine(workspace: Workspace, with_plugins: bool) -> Answer:
    config = user_config()
    choice = _choice(workspace, config)
    states = {host: hosts.probe(host, config) for host in _wanted(choice, config)}
    foundations, advice = list(_foundations(workspace)), list(_advice(workspace, config, states))
    profile, lack = _resolved(choice, config, states)
    remedy = "Install it, or work with no model or your own command: gee setup --profile custom"
    detail = f"{profile.name}{f', since {lack}' if lack else ''}" if profile else f"{choice}, but {lack}"
    needs = [SetupCheck(name="profile", ok=profile is not None, detail=detail, remedy=remedy)]
    needs += advice[:1] if config.sandbox == "required" else []
    advice += [check for host in states if with_plugins and (check := plugins.examine(host, config))]
    failed = [check for check in foundations if not check.ok] or [check for check in needs if not check.ok]
    state = "SETUP_READY" if not failed else "SETUP_BLOCKED" if failed[0] in foundations else "SETUP_ATTENTION"
    checks = [check.replace(remedy=None) if check.ok else check for check in (*foundations, *advice, needs[0])]
    ids = {"project_id": workspace.project, "workspace_id": workspace.id}
    shown = SetupView.model_validate({"state": state, "profile": profile and profile.name, "checks": checks} | ids)
    if state != "SETUP_BLOCKED":
        receipt = {"schema_version": 1, "state": state, "stamp": _stamp(workspace, config), "root": str(workspace.root)}
        keep(workspace.receipt, json.dumps(receipt | {"hosts": {host: dict(s) for host, s in states.items()}}).encode())
    if failed:
        step = "gee setup" if profile else "gee setup --profile custom"
        reasons = [f"{check.name}: {check.detail}. {check.remedy}" for check in failed]
        raise Problem(state, *reasons, next=step, setup=shown.model_dump())
    return clear(next='gee brief "what you want"', setup=shown.model_dump())


def ensure_ready(workspace: Workspace) -> None:
    """A stale receipt is rechecked silently."""
    receipt = identity.read_receipt(workspace)
    if (receipt.get("state"), receipt.get("stamp")) != ("SETUP_READY", _stamp(workspace, user_config())):
        _examine(workspace, with_plugins=False)


def profile_for(workspace: Workspace, choice: str | None = None) -> tuple[Profile, str | None]:
    """For a new task, or one that is reopened to change hosts. The text tells of a fallback."""
    config = user_config()
    choice = choice or _choice(workspace, config)
    stored = identity.read_receipt(workspace).get("hosts", {})
    known = {h: stored[h] for h in HOSTS if h in stored and stored[h].get("stamp") == hosts.stamp(h, config)}
    states = {h: HostState(**known[h]) if h in known else hosts.probe(h, config) for h in _wanted(choice, config)}
    profile, lack = _resolved(choice, config, states)
    if profile is None:
        raise Problem(Code.SETUP_ATTENTION, f"The profile {choice} can't be used: {lack}.", next="gee setup")
    return profile, lack and f"auto fell back to {profile.name}, since {lack}"


def setup(
    given: str | Path | None,
    profile: str | None = None,
    yes: bool = False,
    new_id: bool = False,
    adopt_id: bool = False,
) -> Answer:
    refuse_workers()
    root = identity.find_root(given)
    if profile not in (None, *PROFILES):
        raise bad_input(f"{profile} is no profile. Choose from {', '.join(PROFILES)}.")
    if identity.git_top(root) is None:
        raise Problem(Code.SETUP_BLOCKED, f"{root} is not in a Git repository.", next="git init")
    project, marker = None if new_id else identity.read_project(root), identity.own_marker(root)
    if not (root / ".geness").exists() and not yes:
        reason = f"This will create {root / '.geness'}, for the project's id and its tasks' documents."
        raise Problem(Code.SETUP_REQUIRED, reason, next="gee setup --yes")
    if project and marker and marker["project"] != project["project"] and not adopt_id:
        raise identity.changed_id(marker["project"])
    if project is None:
        # A `.geness/` that was deleted leaves its id behind, and with it the project's tasks and lessons.
        project = {"label": slug(root.name), "project": marker["project"] if marker and not new_id else str(ULID())}
        record = {"schema_version": 1, "project_id": project["project"], "name": project["label"]}
        publish(root, identity.PROJECT_FILE, json.dumps(record, indent=2, ensure_ascii=False) + "\n")
    same = marker and marker["project"] == project["project"]
    workspace = Workspace(
        root, project["label"], project["project"], marker["workspace"] if marker and same else str(ULID())
    )
    identity.read_receipt(workspace)  # A newer one is refused, and not written over.
    identity.write_marker(root, workspace.project, workspace.id)
    if profile and profile != project_config(root).profile:
        publish(root, PROJECT_CONFIG, with_setting(root / PROJECT_CONFIG, "profile", profile))
    return _examine(workspace, with_plugins=True)
