"""Profiles, which say who plays each role."""

from typing import Any, Literal, get_args

from pydantic import model_validator

from geness_protocols.value import Value
from geness_protocols.wording import tr

Role = Literal["brief", "contract", "plan", "impl", "verify"]
Host = Literal["claude", "codex"]
RoleProvider = Literal[Host, "command", "none"]
AcpPreset = Literal["gemini", "opencode", "copilot", "qwen"]
# An agent that speaks the Agent Client Protocol can only be the worker. `acp` is one that has no preset.
AcpProvider = Literal[AcpPreset, "acp"]
WorkerProvider = Literal[RoleProvider, AcpProvider]
ProfileName = Literal["cross-model", "claude-only", "codex-only", "custom"]
ProfileChoice = Literal["auto", ProfileName]

ROLES: tuple[Role, ...] = get_args(Role)
HOSTS: tuple[Host, ...] = get_args(Host)
ACP_PRESETS: tuple[AcpPreset, ...] = get_args(AcpPreset)
ACP_PROVIDERS: tuple[AcpProvider, ...] = get_args(AcpProvider)
PROFILE_CHOICES: tuple[ProfileChoice, ...] = get_args(ProfileChoice)

# The host of each role, in the order of ROLES. The choice `auto` tries these profiles from the top.
PROFILE_HOSTS: dict[ProfileName, tuple[Host, ...]] = {
    "cross-model": ("claude", "codex", "claude", "codex", "claude"),
    "claude-only": ("claude", "claude", "claude", "claude", "claude"),
    "codex-only": ("codex", "codex", "codex", "codex", "codex"),
}


class Profile(Value):
    """A resolved profile. It is part of a contract's digest, so a task never changes hosts silently."""

    name: ProfileName = "custom"
    brief: RoleProvider = "none"
    contract: RoleProvider = "none"
    plan: RoleProvider = "none"
    impl: WorkerProvider = "none"
    verify: RoleProvider = "none"

    @model_validator(mode="before")
    @classmethod
    def _expand_built_in_profile(cls, given: Any) -> Any:
        """Accepts a bare name, and fills in the roles of a built-in profile."""
        if isinstance(given, str):
            given = {"name": given}
        if isinstance(given, dict) and str(given.get("name")) in PROFILE_HOSTS:
            role_hosts = zip(ROLES, PROFILE_HOSTS[given["name"]], strict=True)
            return given | dict(role_hosts)
        return given

    def provider(self, role: Role) -> WorkerProvider:
        provider: WorkerProvider = getattr(self, role)
        return provider

    @property
    def worker_has_subagents(self) -> bool:
        """Whether the worker's host can run several steps side by side, within the worker's own limits."""
        return self.impl in ("claude", "codex")

    @property
    def has_acp_worker(self) -> bool:
        return self.impl in ACP_PROVIDERS

    @property
    def hosts(self) -> tuple[Host, ...]:
        """The hosts that play at least one role."""
        providers = {self.provider(role) for role in ROLES}
        return tuple(host for host in HOSTS if host in providers)


class HostRecord(Value):
    """What a host could do when a task's profile was chosen. It has no `version` if it was missing or didn't start."""

    name: str
    version: str | None
    sandboxed: bool
    logged_in: bool

    def __str__(self) -> str:
        if self.version is None:
            return tr("{name} (not available)", name=self.name)
        sandbox = tr("sandbox works") if self.sandboxed else tr("no sandbox")
        login = tr("logged in") if self.logged_in else tr("no login seen")
        return f"{self.name} {self.version} ({sandbox}, {login})"
