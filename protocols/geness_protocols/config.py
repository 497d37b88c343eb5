"""The user's config, which is trusted, and the project's, which is not."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Discriminator, Field, Tag, create_model, field_validator

from geness_protocols.agreement.contract import Execution, Retry, Seconds, Service, UserWritten
from geness_protocols.agreement.profile import ACP_PRESETS, HOSTS, AcpPreset, AcpProvider, Host, ProfileChoice, Role
from geness_protocols.agreement.scope import MAX_GLOBS, alternatives, flaw, stays_inside
from geness_protocols.value import NonEmptyText, added_field
from geness_protocols.wording import tr

_MAX_CHECKS = 20


class CommandRole(UserWritten):
    command: Annotated[tuple[NonEmptyText, ...], Field(min_length=1)]


class AcpRole(UserWritten):
    """An agent that speaks the Agent Client Protocol: a preset's name, or the command that starts it.

    `state_folders` are folders outside the project that it must be able to write to, from the home folder.
    """

    acp: AcpPreset | Annotated[tuple[NonEmptyText, ...], Field(min_length=1)]
    state_folders: tuple[NonEmptyText, ...] = ()

    @field_validator("acp", mode="before")
    @classmethod
    def _refuse_other_text(cls, given: Any) -> Any:
        if not isinstance(given, list | tuple) and given not in ACP_PRESETS:
            raise ValueError(
                tr(
                    "should be one of {acp_presets}, or a command as a list: [my-agent, --acp]",
                    acp_presets=", ".join(ACP_PRESETS),
                )
            )
        return given

    @property
    def provider(self) -> AcpProvider:
        if isinstance(self.acp, str):
            return self.acp
        program = self.acp[0].rpartition("/")[2]
        for preset in ACP_PRESETS:
            if preset == program:
                return preset
        return "acp"


def _kind_of_role(given: Any) -> str:
    """Picks the one form against which a role is validated, so that an error speaks of that form alone."""
    if isinstance(given, AcpRole) or (isinstance(given, dict) and "acp" in given):
        return "Acp"
    if isinstance(given, CommandRole | dict | list):
        return "Command"
    return "Name"


RoleConfig = Annotated[
    Annotated[CommandRole, Tag("Command")]
    | Annotated[AcpRole, Tag("Acp")]
    | Annotated[Literal[Host, "none"] | None, Tag("Name")],
    Discriminator(_kind_of_role),
]


class HostConfig(UserWritten):
    path: NonEmptyText | None = None
    model: NonEmptyText | None = None


_HOST_FIELDS: dict[str, Any] = {host: (HostConfig, HostConfig()) for host in HOSTS}
_HostFields = create_model("_HostFields", __base__=UserWritten, **_HOST_FIELDS)


class Hosts(_HostFields):
    """The settings of each host, under its name."""

    def of(self, host: Host) -> HostConfig:
        host_config: HostConfig = getattr(self, host)
        return host_config


class Approvals(UserWritten):
    plan: Literal["user", "policy"] = "user"
    unattended: bool = False


class Timeouts(UserWritten):
    """`retry_seconds` is how long Geness waits, in all, for a host's failing service before it blocks the task.

    `gate_seconds` must end before the hour after which the agents end the gate's hook.
    """

    idle_seconds: Seconds = 900
    takeover_seconds: Seconds = 30
    retry_seconds: Annotated[int, Field(ge=0, le=3600)] = 60
    gate_seconds: Annotated[int, Field(ge=1, le=3000)] = 300


class Strength(UserWritten):
    """The time that a task may spend on finding changed lines that no test notices. Zero turns that off."""

    max_seconds: Annotated[int, Field(ge=0, le=86_400)] = 30


class UserConfig(UserWritten):
    schema_version: Literal[1, "1"] = 1
    language: Literal["auto", "en", "ko"] = "auto"
    profile: ProfileChoice = "auto"
    roles: dict[Role, RoleConfig] = Field(default_factory=dict)
    hosts: Hosts = Hosts()
    approvals: Approvals = Approvals()
    sandbox: Literal["auto", "required", "off"] = "auto"
    readable_logins: tuple[NonEmptyText, ...] = ()
    timeouts: Timeouts = Timeouts()
    strength: Strength = Strength()

    @field_validator("roles", mode="before")
    @classmethod
    def _refuse_a_bare_preset(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("impl") in ACP_PRESETS:
            raise ValueError(tr("should name that agent as `impl: {{acp: {impl}}}`", impl=given["impl"]))
        return given

    @field_validator("roles")
    @classmethod
    def _allow_acp_only_as_worker(cls, roles: dict[Role, Any]) -> dict[Role, Any]:
        for role, configured in roles.items():
            if isinstance(configured, AcpRole) and role != "impl":
                raise ValueError(tr("gives {role} to an `acp` agent, which can only play impl", role=role))
        return roles

    @classmethod
    def expand_shorthand(cls, given: Any) -> Any:
        # YAML 1.1 writers save `off` as `false`.
        if isinstance(given, dict) and str(given.get("sandbox")).lower() == "false":
            return given | {"sandbox": "off"}
        return given


def _validate_globs(globs: tuple[str, ...]) -> tuple[str, ...]:
    for pattern in globs:
        problem = flaw(pattern)
        if problem:
            raise ValueError(tr("holds {pattern}, which {problem}", pattern=pattern[:80], problem=problem))
        if not stays_inside(pattern):
            raise ValueError(
                tr("holds {pattern}, which leads out of the project. Write it from the root", pattern=pattern[:80])
            )
    if sum(alternatives(pattern) for pattern in globs) > MAX_GLOBS:
        raise ValueError(tr("has more than the limit of {max_globs:,} globs", max_globs=MAX_GLOBS))
    return globs


Globs = Annotated[tuple[NonEmptyText, ...], AfterValidator(_validate_globs)]


class RetryCap(UserWritten):
    max_successors: Annotated[int, Field(ge=0)] | None = None
    max_minutes: Annotated[int, Field(ge=1)] | None = None

    def limit(self, retry: Retry) -> Retry:
        """Returns the budgets, each lowered to its cap if it has one."""
        budgets = dict(retry)
        for name, cap in self.model_dump(exclude_none=True).items():
            budgets[name] = min(budgets[name], cap)
        return Retry(**budgets)


class ProjectConfig(UserWritten):
    """The project's config. It comes with the repository, so it can only make a task stricter.

    Its `checks` and its `service` are copied into a new contract, so that none runs before the user approves it.
    """

    profile: ProfileChoice | None = None
    protected_paths: Globs = ()
    forbidden_scope: Globs = ()
    retry: RetryCap = RetryCap()
    checks: Annotated[tuple[NonEmptyText, ...], Field(max_length=_MAX_CHECKS)] = added_field(())
    service: Service | None = added_field(None)

    def tighten(self, execution: Execution) -> Execution:
        return execution.replace(
            protected_paths=execution.protected_paths + self.protected_paths,
            forbidden_scope=execution.forbidden_scope + self.forbidden_scope,
            retry=self.retry.limit(execution.retry),
        )
