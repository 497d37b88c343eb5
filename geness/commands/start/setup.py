"""`gee setup`, which gives a project its identity and checks that this machine can work on it."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ulid import ULID

from geness import __version__
from geness.agents import hosts
from geness.clock import now
from geness.commands.start import profiles, project_checks, setup_checks
from geness.commands.start.profiles import HostStates
from geness.commands.task_lookup import FIRST_STEP
from geness.documents.configs import PROJECT_CONFIG, project_config, user_config, with_setting
from geness.problem import Problem, clear
from geness.process import process_tree
from geness.project import identity
from geness.reports.answer import Answer, SetupCheckData, SetupData
from geness.store.files import write_in_project, write_private
from geness.store.home import Workspace
from geness.text import slug
from geness.tree.repository import git_top
from geness_protocols.agreement.profile import Host
from geness_protocols.config import AcpRole, UserConfig
from geness_protocols.task.lifecycle import Code
from geness_protocols.value import short_digest
from geness_protocols.wording import tr

SetupState = Literal["SETUP_READY", "SETUP_ATTENTION", "SETUP_BLOCKED"]


@dataclass(frozen=True)
class _Inspection:
    """`failures` are the checks that keep the project from being ready. Other failed checks are only advice."""

    state: SetupState
    profile: str | None
    checks: list[SetupCheckData]
    failures: list[SetupCheckData]
    host_states: HostStates


def refuse_workers() -> None:
    """Raises if this process was started by an agent that plays a role in a task."""
    role = process_tree.caller_role()
    if role:
        reason = tr("This process runs as a task's {role} role, which can't change Geness's state.", role=role)
        raise Problem(Code.WORKER_REFUSED, reason)


def setup(
    given: str | Path | None,
    profile: str | None = None,
    yes: bool = False,
    new_id: bool = False,
    adopt_id: bool = False,
    record_checks: bool = False,
) -> Answer:
    """Sets up the project at the root `given`. A `profile` is stored in the project's config only if it can be used."""
    refuse_workers()
    root = identity.find_root(given)
    if profile is not None:
        profiles.validate_choice(profile)
    if git_top(root) is None:
        raise Problem(Code.SETUP_BLOCKED, tr("{root} is not in a Git repository.", root=root), next="git init")
    if not (root / ".geness").exists() and not yes:
        reason = tr("This will create {root}, for the project's id and its tasks' documents.", root=root / ".geness")
        raise Problem(Code.SETUP_REQUIRED, reason, next="gee setup --yes")

    workspace = _register_workspace(root, new_id, adopt_id)
    config = user_config()
    choice = profile or profiles.configured_choice(workspace, config)
    inspection = _inspect(workspace, config, choice, with_plugins=True)
    if profile and not inspection.failures and profile != project_config(root).profile:
        write_in_project(root, PROJECT_CONFIG, with_setting(root / PROJECT_CONFIG, "profile", profile))
    _write_receipt(workspace, config, choice, inspection)
    _raise_unless_ready(workspace, inspection)
    if record_checks:
        project_checks.record_detected(root)
    # It belongs beside the first line, which names the project.
    inspection.checks.insert(1, setup_checks.check_project_checks(project_checks.project_checks(root)))
    return clear(next=FIRST_STEP, setup=_setup_data(workspace, inspection))


def unrecorded_checks(given: str | Path | None) -> tuple[str, ...]:
    """Returns the detected commands that are worth offering, which they are while the project records none."""
    checks = project_checks.project_checks(identity.find_root(given))
    if checks.recorded:
        return ()
    return checks.detected


def possible_reviewer(given: str | Path | None) -> Host | None:
    """Returns an installed host that could review, where the project's profile has neither a worker nor a reviewer."""
    profile, _ = profiles.profile_for(identity.locate(given))
    return profiles.possible_reviewer(profile, user_config())


def ensure_ready(workspace: Workspace) -> None:
    """Repeats setup's checks if anything that they depend on has changed, and raises if they now fail."""
    config = user_config()
    choice = profiles.configured_choice(workspace, config)
    receipt = identity.read_receipt(workspace)
    if receipt.get("state") == "SETUP_READY" and receipt.get("stamp") == _stamp(workspace, config, choice):
        return
    inspection = _inspect(workspace, config, choice, with_plugins=False)
    _write_receipt(workspace, config, choice, inspection)
    _raise_unless_ready(workspace, inspection)


def _register_workspace(root: Path, new_id: bool, adopt_id: bool) -> Workspace:
    """Gives the project and this working tree their ids, keeping those that they already have."""
    project = None
    if not new_id:
        project = identity.read_project(root)
    marker = identity.own_marker(root)
    if project and marker and marker["project"] != project["project"] and not adopt_id:
        raise identity.changed_id(marker["project"])

    if project is None:
        project = {"label": slug(root.name), "project": str(ULID())}
        # The marker outlives a deleted `.geness/`. Its id leads back to the project's tasks and lessons.
        if marker and not new_id:
            project["project"] = marker["project"]
        display_name = root.name.encode(errors="replace").decode()
        record = {
            "schema_version": 1,
            "project_id": project["project"],
            "name": project["label"],
            "display_name": display_name,
            "created_at": now(),
        }
        write_in_project(root, identity.PROJECT_FILE, json.dumps(record, indent=2, ensure_ascii=False) + "\n")

    workspace_id = str(ULID())
    if marker and marker["project"] == project["project"]:
        workspace_id = marker["workspace"]
    workspace = Workspace(root, project["label"], project["project"], workspace_id)
    identity.read_receipt(workspace)  # This refuses a receipt from a newer Geness before anything overwrites it.
    identity.write_marker(root, workspace.project, workspace.id)
    return workspace


def _inspect(workspace: Workspace, config: UserConfig, choice: str, *, with_plugins: bool) -> _Inspection:
    states = {host: hosts.probe(host, config) for host in profiles.candidate_hosts(choice, config)}
    resolution = profiles.resolve(choice, config, states)
    essential_checks = [setup_checks.check_home(workspace), setup_checks.check_sqlite()]
    sandbox_check = setup_checks.check_sandbox(config)
    profile_check = setup_checks.check_profile(choice, resolution, states, config)

    checks = [setup_checks.check_project(workspace), *essential_checks, sandbox_check]
    checks += [setup_checks.check_host(host, state, config) for host, state in states.items()]
    worker_checks = []
    worker = config.roles.get("impl")
    if choice == "custom" and isinstance(worker, AcpRole):
        worker_checks.append(setup_checks.check_acp_worker(worker, config))
    checks += worker_checks
    checks += setup_checks.check_lockfiles(workspace)
    if with_plugins:
        for host in states:
            plugin_check = setup_checks.check_plugin(host, config)
            if plugin_check:
                checks.append(plugin_check)
    checks.append(profile_check)

    required_checks = [profile_check, *worker_checks]
    if config.sandbox == "required":
        required_checks.append(sandbox_check)
    state, failures = _judge(essential_checks, required_checks)
    profile_name = resolution.profile.name if resolution.profile else None
    return _Inspection(state, profile_name, checks, failures, states)


def _judge(essential: list[SetupCheckData], required: list[SetupCheckData]) -> tuple[SetupState, list[SetupCheckData]]:
    """Returns the state, and the failed checks that caused it."""
    failures = [check for check in essential if not check["ok"]]
    if failures:
        return "SETUP_BLOCKED", failures
    failures = [check for check in required if not check["ok"]]
    if failures:
        return "SETUP_ATTENTION", failures
    return "SETUP_READY", []


def _stamp(workspace: Workspace, config: UserConfig, choice: str) -> str:
    """Returns a digest of everything that setup's result depends on."""
    host_stamps = [hosts.stamp(host, config) for host in profiles.candidate_hosts(choice, config)]
    return short_digest(__version__, workspace.root.as_uri(), choice, config.model_dump_json(), host_stamps)


def _write_receipt(workspace: Workspace, config: UserConfig, choice: str, inspection: _Inspection) -> None:
    if inspection.state == "SETUP_BLOCKED":
        return  # The state folder itself may be unusable.
    receipt = {
        "schema_version": 1,
        "state": inspection.state,
        "stamp": _stamp(workspace, config, choice),
        "root": str(workspace.root),
        "hosts": {host: state.model_dump() for host, state in inspection.host_states.items()},
    }
    write_private(workspace.receipt, json.dumps(receipt).encode())


def _raise_unless_ready(workspace: Workspace, inspection: _Inspection) -> None:
    if not inspection.failures:
        return
    reasons = [f"{check['name']}: {check['detail']}. {check['remedy']}" for check in inspection.failures]
    next_step = "gee setup"
    if any(check["name"] == "profile" for check in inspection.failures):
        next_step = "gee setup --profile custom"
    raise Problem(inspection.state, *reasons, next=next_step, setup=_setup_data(workspace, inspection))


def _setup_data(workspace: Workspace, inspection: _Inspection) -> SetupData:
    return SetupData(
        state=inspection.state,
        project_id=workspace.project,
        workspace_id=workspace.id,
        profile=inspection.profile,
        checks=inspection.checks,
    )
