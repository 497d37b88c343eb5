"""Profiles: who plays each role."""

from typing import Any, Literal

from pydantic import model_validator

from geness_protocols.value import Value

Role = Literal["brief", "contract", "plan", "impl", "verify"]
Host = Literal["claude", "codex"]
Player = Literal["claude", "codex", "command", "none"]
ProfileName = Literal["cross-model", "claude-only", "codex-only", "custom"]
ProfileChoice = Literal["auto", "cross-model", "claude-only", "codex-only", "custom"]

ROLES: tuple[Role, ...] = ("brief", "contract", "plan", "impl", "verify")
HOSTS: tuple[Host, ...] = ("claude", "codex")

# In the order that `auto` tries them.
CASTS: dict[ProfileName, tuple[Host, ...]] = {
    "cross-model": ("claude", "codex", "claude", "codex", "claude"),
    "claude-only": ("claude",) * 5,
    "codex-only": ("codex",) * 5,
}


class Profile(Value):
    """A resolved profile. It is part of a contract's digest, so a task never changes hosts silently."""

    name: ProfileName = "custom"
    brief: Player = "none"
    contract: Player = "none"
    plan: Player = "none"
    impl: Player = "none"
    verify: Player = "none"

    @model_validator(mode="before")
    @classmethod
    def _by_name(cls, given: Any) -> Any:
        given = {"name": given} if isinstance(given, str) else given
        if isinstance(given, dict) and str(given.get("name")) in CASTS:
            return given | dict(zip(ROLES, CASTS[given["name"]], strict=True))
        return given

    def player(self, role: Role) -> Player:
        player: Player = getattr(self, role)
        return player

    @property
    def hosts(self) -> tuple[Host, ...]:
        return tuple(host for host in HOSTS if any(self.player(role) == host for role in ROLES))
