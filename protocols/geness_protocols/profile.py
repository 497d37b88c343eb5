"""Profiles: who plays each role."""

from typing import Any, Literal

from pydantic import model_validator

from geness_protocols.value import Value

Role = Literal["brief", "contract", "plan", "impl", "verify"]
Host = Literal["claude", "codex"]
RoleProvider = Literal["claude", "codex", "command", "none"]
ProfileName = Literal["cross-model", "claude-only", "codex-only", "custom"]
ProfileChoice = Literal["auto", "cross-model", "claude-only", "codex-only", "custom"]

ROLES: tuple[Role, ...] = ("brief", "contract", "plan", "impl", "verify")
HOSTS: tuple[Host, ...] = ("claude", "codex")

# In the order that `auto` tries them.
PROFILE_HOSTS: dict[ProfileName, tuple[Host, ...]] = {
    "cross-model": ("claude", "codex", "claude", "codex", "claude"),
    "claude-only": ("claude",) * 5,
    "codex-only": ("codex",) * 5,
}


class Profile(Value):
    """A resolved profile. It is part of a contract's digest, so a task never changes hosts silently."""

    name: ProfileName = "custom"
    brief: RoleProvider = "none"
    contract: RoleProvider = "none"
    plan: RoleProvider = "none"
    impl: RoleProvider = "none"
    verify: RoleProvider = "none"

    @model_validator(mode="before")
    @classmethod
    def _by_name(cls, given: Any) -> Any:
        given = {"name": given} if isinstance(given, str) else given
        if isinstance(given, dict) and str(given.get("name")) in PROFILE_HOSTS:
            return given | dict(zip(ROLES, PROFILE_HOSTS[given["name"]], strict=True))
        return given

    def provider(self, role: Role) -> RoleProvider:
        provider: RoleProvider = getattr(self, role)
        return provider

    @property
    def hosts(self) -> tuple[Host, ...]:
        return tuple(host for host in HOSTS if any(self.provider(role) == host for role in ROLES))
