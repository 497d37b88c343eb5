"""Choosing the profile for a task from the user's settings and the hosts that work on this machine."""

from dataclasses import dataclass

from geness.agents import hosts
from geness.agents.hosts import HostState
from geness.documents.configs import project_config, user_config
from geness.problem import Problem, bad_input
from geness.project import identity
from geness.store.home import Workspace
from geness_protocols.agreement.profile import HOSTS, PROFILE_CHOICES, PROFILE_HOSTS, ROLES, Host, HostRecord, Profile
from geness_protocols.config import AcpRole, CommandRole, UserConfig
from geness_protocols.task.lifecycle import Code
from geness_protocols.wording import tr

HostStates = dict[Host, HostState]


@dataclass(frozen=True)
class Resolution:
    """The first usable profile, if there is one, and why each host of the profiles before it can't be used."""

    profile: Profile | None
    obstacles: dict[Host, str]

    @property
    def explanation(self) -> str:
        return tr(" and ").join(self.obstacles.values())


def validate_choice(choice: str) -> None:
    if choice not in PROFILE_CHOICES:
        raise bad_input(
            tr(
                "{choice} is not a profile. Choose from {profile_choices}.",
                choice=choice,
                profile_choices=", ".join(PROFILE_CHOICES),
            )
        )


def configured_choice(workspace: Workspace, config: UserConfig) -> str:
    """Returns the project's choice of profile, or else the user's."""
    return project_config(workspace.root).profile or config.profile


def named_profile(name: str, config: UserConfig) -> Profile:
    validate_choice(name)
    fields = {"name": name}
    if name == "custom":
        for role, provider in config.roles.items():
            if isinstance(provider, CommandRole):
                fields[role] = "command"
            elif isinstance(provider, AcpRole):
                fields[role] = provider.provider
            elif provider is not None:
                fields[role] = provider
    return Profile.model_validate(fields)


def candidate_hosts(choice: str, config: UserConfig) -> tuple[Host, ...]:
    """Returns the hosts whose state decides what a choice resolves to."""
    if choice == "auto":
        return HOSTS
    return named_profile(choice, config).hosts


def resolve(choice: str, config: UserConfig, states: HostStates) -> Resolution:
    names: list[str] = [choice]
    if choice == "auto":
        names = list(PROFILE_HOSTS)

    obstacles: dict[Host, str] = {}
    for name in names:
        profile = named_profile(name, config)
        found = _obstacles(profile, config, states)
        if not found:
            return Resolution(profile, obstacles)
        obstacles |= found
    return Resolution(None, obstacles)


def _obstacles(profile: Profile, config: UserConfig, states: HostStates) -> dict[Host, str]:
    obstacles = {}
    for host in profile.hosts:
        state = states[host]
        needs_sandbox = profile.impl == host or hosts.REGISTRY[host].FACTS.readers_need_sandbox
        if state.start_error:
            obstacles[host] = tr("{host} doesn't start", host=host)
        elif state.version is None:
            obstacles[host] = tr("{host} is not installed", host=host)
        elif needs_sandbox and not state.sandboxed and config.sandbox != "off":
            obstacles[host] = tr("the sandbox of {host} doesn't work here", host=host)
    return obstacles


def playable_roles(host: Host, state: HostState, config: UserConfig) -> list[str]:
    return [role for role in ROLES if not _obstacles(Profile.model_validate({role: host}), config, {host: state})]


def profile_for(workspace: Workspace, choice: str | None = None) -> tuple[Profile, str | None]:
    """Returns the profile for a new or reopened task, and a note if `auto` had to pass over a better one."""
    config = user_config()
    choice = choice or configured_choice(workspace, config)
    states = {host: _current_state(workspace, host, config) for host in candidate_hosts(choice, config)}

    resolution = resolve(choice, config, states)
    if resolution.profile is None:
        reason = tr(
            "The profile {choice} can't be used: {explanation}.", choice=choice, explanation=resolution.explanation
        )
        raise Problem(Code.SETUP_ATTENTION, reason, next="gee setup")
    if resolution.obstacles:
        return resolution.profile, tr(
            "auto fell back to {profile}, since {explanation}",
            profile=resolution.profile.name,
            explanation=resolution.explanation,
        )
    return resolution.profile, None


def possible_reviewer(profile: Profile, config: UserConfig) -> Host | None:
    """Returns an installed host that could review, if a person or their chat agent does the work and nobody does."""
    if profile.impl != "none" or profile.verify != "none":
        return None
    return next((host for host in HOSTS if hosts.program(host, config)), None)


def host_records(workspace: Workspace, profile: Profile, fell_back: bool) -> tuple[HostRecord, ...]:
    """Describes the profile's hosts. After a fallback it describes all of them, since one of those was the cause."""
    config = user_config()
    records = []
    for host in HOSTS if fell_back else profile.hosts:
        state = _current_state(workspace, host, config)
        record = HostRecord(name=host, version=state.version, sandboxed=state.sandboxed, logged_in=state.logged_in)
        records.append(record)
    return tuple(records)


def _current_state(workspace: Workspace, host: Host, config: UserConfig) -> HostState:
    """Returns the state that setup stored, unless the host's program has changed since."""
    stored = identity.read_receipt(workspace).get("hosts", {}).get(host)
    if stored and stored.get("stamp") == hosts.stamp(host, config):
        return HostState(**stored)
    return hosts.probe(host, config)
