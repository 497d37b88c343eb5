"""The user's config, which is trusted, and the project's, which is not."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from geness_protocols.contract import Execution, Retry, Seconds, UserWritten
from geness_protocols.profile import Host, ProfileChoice, Role
from geness_protocols.scope import MOST_GLOBS, alternatives, flaw, stays_inside
from geness_protocols.value import NonEmptyText


class CommandRole(UserWritten):
    command: Annotated[tuple[NonEmptyText, ...], Field(min_length=1)]


class HostConfig(UserWritten):
    path: NonEmptyText | None = None
    model: NonEmptyText | None = None


class Hosts(UserWritten):
    codex: HostConfig = HostConfig()
    claude: HostConfig = HostConfig()

    def of(self, host: Host) -> HostConfig:
        return self.claude if host == "claude" else self.codex


class Approvals(UserWritten):
    plan: Literal["user", "policy"] = "user"
    unattended: bool = False


class Timeouts(UserWritten):
    idle_seconds: Seconds = 900
    takeover_seconds: Seconds = 30


class Strength(UserWritten):
    """The time that a task may spend on finding changed lines that no test notices. Zero turns that off."""

    max_seconds: Annotated[int, Field(ge=0, le=86_400)] = 30


class UserConfig(UserWritten):
    schema_version: Literal[1, "1"] = 1
    profile: ProfileChoice = "auto"
    roles: dict[Role, CommandRole | Literal["claude", "codex", "none"] | None] = Field(default_factory=dict)
    hosts: Hosts = Hosts()
    approvals: Approvals = Approvals()
    sandbox: Literal["auto", "required", "off"] = "auto"
    timeouts: Timeouts = Timeouts()
    strength: Strength = Strength()

    @classmethod
    def expand_shorthand(cls, given: Any) -> Any:
        # YAML 1.1 writers save `off` as `false`.
        return (
            given | {"sandbox": "off"}
            if isinstance(given, dict) and str(given.get("sandbox")).lower() == "false"
            else given
        )


def _sound(globs: tuple[str, ...]) -> tuple[str, ...]:
    for pattern in globs:
        if said := flaw(pattern) or (not stays_inside(pattern) and "leads out of the project. Write it from the root"):
            raise ValueError(f"holds {pattern[:80]}, which {said}")
    if sum(map(alternatives, globs)) > MOST_GLOBS:
        raise ValueError(f"has more than the limit of {MOST_GLOBS:,} globs")
    return globs


Globs = Annotated[tuple[NonEmptyText, ...], AfterValidator(_sound)]


class RetryCap(UserWritten):
    max_successors: Annotated[int, Field(ge=0)] | None = None
    max_minutes: Annotated[int, Field(ge=1)] | None = None


class ProjectConfig(UserWritten):
    """It comes with the repository, so it can only make a task stricter."""

    profile: ProfileChoice | None = None
    protected_paths: Globs = ()
    forbidden_scope: Globs = ()
    retry: RetryCap = RetryCap()

    def tighten(self, execution: Execution) -> Execution:
        caps = self.retry.model_dump(exclude_none=True)
        budgets = {name: min(own, caps[name]) if name in caps else own for name, own in execution.retry}
        return execution.replace(
            protected_paths=execution.protected_paths + self.protected_paths,
            forbidden_scope=execution.forbidden_scope + self.forbidden_scope,
            retry=Retry(**budgets),
        )
