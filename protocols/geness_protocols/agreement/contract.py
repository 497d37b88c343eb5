"""The contract, which the user approves and the finished work must satisfy.

Stored digests depend on these models. Declare any new field with `added_field`.
"""

import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from geness_protocols.agreement.profile import Profile
from geness_protocols.agreement.scope import matches
from geness_protocols.value import NonEmptyText, Text, Value, added_field, digest
from geness_protocols.wording import tr

DIGEST_PROFILE = "geness.semantic-json-v1"
MAX_CRITERIA = 200
# Linux refuses to start a program with an argument of 128 KiB, and a sandbox adds to the command line.
MAX_COMMAND_BYTES = 100_000
# Any of these keys makes an acting check required, unless it says otherwise.
ACTING_KEYS = ("command", "procedure", "page", "probes")

_ALWAYS_FORBIDDEN = (".git", ".geness")
_COMPLETION_POLICY_ALIAS = "all_required_acceptance_criteria_verified"

Id = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,39}$")]
Seconds = Annotated[int, Field(ge=1, le=86_400)]
TestPolicy = Literal["frozen", "test-first", "open"]


def is_too_long_to_run(command: str) -> bool:
    """QA refuses such a command. The models accept it, so that a contract that was stored with one still loads."""
    return len(command.encode(errors="replace")) > MAX_COMMAND_BYTES


class UserWritten(Value):
    """A part of a file that people write. A key that is left empty takes its default."""

    @model_validator(mode="before")
    @classmethod
    def _normalize(cls, given: Any) -> Any:
        if isinstance(given, dict):
            given = {key: value for key, value in given.items() if not cls._is_empty_field(key, value)}
        return cls.expand_shorthand(given)

    @classmethod
    def _is_empty_field(cls, key: str, value: Any) -> bool:
        return key in cls.model_fields and value is None

    @classmethod
    def is_blank(cls, given: Any) -> bool:
        """Whether the input lists keys of this part and leaves all of them empty, as an unused template does."""
        if not isinstance(given, dict) or not given:
            return False
        return all(cls._is_empty_field(key, value) for key, value in given.items())

    @classmethod
    def expand_shorthand(cls, given: Any) -> Any:
        """Returns the long form of any shorthand that this part allows."""
        return given


def _expand_text(given: Any, key: str) -> Any:
    """Turns plain text into a mapping with that text under `key`, and leaves anything else as it is."""
    if isinstance(given, str):
        return {key: given}
    return given


class Expect(UserWritten):
    """What a command must do. Plain text stands for `contains`."""

    exit_code: Annotated[int, Field(ge=0, le=255)] = 0
    contains: tuple[Text, ...] = ()
    matches: Text | None = None
    absent: tuple[Text, ...] = ()

    @classmethod
    def expand_shorthand(cls, given: Any) -> Any:
        given = _expand_text(given, "contains")
        if not isinstance(given, dict):
            return given
        expanded = dict(given)
        for key in ("contains", "absent"):
            if isinstance(given.get(key), str):
                expanded[key] = [given[key]]
        return expanded

    def __str__(self) -> str:
        conditions = [tr("exit {exit_code}", exit_code=self.exit_code)]
        for text in self.contains:
            conditions.append(tr('prints "{text}"', text=text))
        if self.matches:
            conditions.append(tr("matches /{matches}/", matches=self.matches))
        for text in self.absent:
            conditions.append(tr('never prints "{text}"', text=text))
        return ", ".join(conditions)


class Service(UserWritten):
    """A server that runs during a check. The `ready` command succeeds once the server accepts requests."""

    start: NonEmptyText
    ready: NonEmptyText


class Mechanical(UserWritten):
    """An automatic check, such as a test suite. Plain text stands for `command`."""

    command: NonEmptyText
    expect: Expect = Expect()
    timeout_seconds: Seconds = 600

    @classmethod
    def expand_shorthand(cls, given: Any) -> Any:
        return _expand_text(given, "command")


class PageStep(UserWritten):
    """One thing that a visitor does. A target is a visible text, a label or a placeholder, or a CSS selector."""

    click: NonEmptyText | None = None
    fill: NonEmptyText | None = None
    text: Text | None = None
    press: NonEmptyText | None = None

    @model_validator(mode="after")
    def _require_one_action(self) -> Self:
        actions = [action for action in (self.click, self.fill, self.press) if action]
        if len(actions) != 1 or (self.fill is None) != (self.text is None):
            raise ValueError(tr("should be {click: TARGET}, {fill: TARGET, text: TEXT} or {press: KEY}"))
        return self

    def __str__(self) -> str:
        if self.fill:
            return f'fill "{self.fill}" with "{self.text}"'
        if self.click:
            return f'click "{self.click}"'
        return f"press {self.press}"


class Page(UserWritten):
    """A page of the service. After the steps it must show each text in `contains`, and must have had no error."""

    path: NonEmptyText
    contains: Annotated[tuple[NonEmptyText, ...], Field(min_length=1)]
    steps: tuple[PageStep, ...] = ()

    @classmethod
    def expand_shorthand(cls, given: Any) -> Any:
        if isinstance(given, dict) and isinstance(given.get("contains"), str):
            return given | {"contains": [given["contains"]]}
        return given

    def __str__(self) -> str:
        return ", ".join([f"open {self.path}", *map(str, self.steps)])


class ActingProbe(UserWritten):
    """One more use of the product, such as with malformed input. Plain text stands for `command`."""

    command: NonEmptyText
    expect: Expect = Expect()

    @classmethod
    def expand_shorthand(cls, given: Any) -> Any:
        return _expand_text(given, "command")


class Acting(UserWritten):
    """A check that uses the product as its users would. It is required if it says what to do."""

    required: bool = False
    command: NonEmptyText | None = None
    expect: Expect = Expect()
    procedure: NonEmptyText | None = None
    service: Service | None = None
    timeout_seconds: Seconds = 60
    page: Page | None = added_field(None)
    probes: tuple[ActingProbe, ...] = added_field(())

    @classmethod
    def expand_shorthand(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        required_by_default = any(key in given for key in ACTING_KEYS)
        return {"required": required_by_default} | given

    @property
    def is_runnable(self) -> bool:
        return bool(self.command or self.page or self.probes)

    @property
    def is_declared(self) -> bool:
        """Whether there is something to run, or a procedure that the plan must turn into probes."""
        return self.is_runnable or self.procedure is not None

    @property
    def commands(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.command, *(probe.command for probe in self.probes))))


class Manual(UserWritten):
    """A check that a person carries out. Plain text stands for `procedure`."""

    procedure: NonEmptyText
    observer: NonEmptyText = "the user"

    @classmethod
    def expand_shorthand(cls, given: Any) -> Any:
        return _expand_text(given, "procedure")


class Artifact(UserWritten):
    """A file that must exist. A plain path stands for `path`."""

    path: NonEmptyText
    contains: Text | None = None
    sha256: Text | None = None

    @classmethod
    def expand_shorthand(cls, given: Any) -> Any:
        return _expand_text(given, "path")


class Criterion(UserWritten):
    id: Id | None = None
    outcome: NonEmptyText
    required: bool = True
    kind: Literal["behavior", "static"] | None = None
    baseline: Literal["fails", "passes"] = "fails"
    mechanical: Mechanical | None = None
    acting: Acting = Acting()
    manual: Manual | None = None
    artifacts: tuple[Artifact, ...] = ()
    source_refs: tuple[NonEmptyText, ...] = ()

    @classmethod
    def expand_shorthand(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        expanded = dict(given)
        if Mechanical.is_blank(given.get("mechanical")):
            del expanded["mechanical"]
        if Manual.is_blank(given.get("manual")):
            del expanded["manual"]
        return expanded

    @property
    def name(self) -> str:
        """The id, which every criterion has once its contract belongs to a task."""
        return self.id or "a criterion"

    @property
    def has_check(self) -> bool:
        """Whether anything could prove this criterion."""
        has_acting_check = self.acting.required and self.acting.is_declared
        return bool(self.mechanical or has_acting_check or self.artifacts or self.manual)


class Requirement(UserWritten):
    """A user's decision. Plain text stands for `text`.

    One with an id must be served by a criterion, unless `needs_criterion` is false.
    """

    id: Id | None = None
    text: NonEmptyText
    needs_criterion: bool = added_field(True)

    @classmethod
    def expand_shorthand(cls, given: Any) -> Any:
        return _expand_text(given, "text")


class Context(UserWritten):
    relevant_paths: tuple[NonEmptyText, ...] = ()
    verified_facts: tuple[NonEmptyText, ...] = ()


class Retry(UserWritten):
    max_successors: Annotated[int, Field(ge=0, le=100)] = 5
    max_minutes: Annotated[int, Field(ge=1, le=10_080)] = 120


class Execution(UserWritten):
    allowed_scope: tuple[NonEmptyText, ...]
    forbidden_scope: tuple[NonEmptyText, ...] = ()
    protected_paths: tuple[NonEmptyText, ...] = ()
    test_policy: TestPolicy = "frozen"
    editable_tests: tuple[NonEmptyText, ...] = ()
    prepare: NonEmptyText | None = None
    network: bool = False
    writable: tuple[NonEmptyText, ...] = ()
    retry: Retry = Retry()

    def allows(self, path: str) -> bool:
        """Whether the task may change this path. A test that is named as editable is also in scope."""
        if not matches(path, self.allowed_scope + self.editable_tests):
            return False
        return not matches(path, self.forbidden_scope + _ALWAYS_FORBIDDEN)


class Contract(UserWritten):
    goal: NonEmptyText
    non_goals: tuple[NonEmptyText, ...] = ()
    constraints: tuple[NonEmptyText, ...] = ()
    decisions: tuple[Requirement, ...] = ()
    context: Context = Context()
    acceptance_criteria: Annotated[tuple[Criterion, ...], Field(max_length=MAX_CRITERIA)]
    execution: Execution
    profile: Profile = Profile()
    completion_policy: Literal["all-required-criteria-pass"] = "all-required-criteria-pass"
    # The id of the completed task that this one amends. `gee check` drops those of its checks that this one dropped.
    follows: Id | None = added_field(None)

    @classmethod
    def expand_shorthand(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("completion_policy") == _COMPLETION_POLICY_ALIAS:
            return given | {"completion_policy": "all-required-criteria-pass"}
        return given

    @property
    def digest(self) -> str:
        """Identifies the contract by its meaning, however its file is laid out."""
        return digest(self.model_dump(mode="json"))

    @property
    def required(self) -> tuple[Criterion, ...]:
        return tuple(criterion for criterion in self.acceptance_criteria if criterion.required)

    def criteria_serving(self, source_id: str) -> tuple[Criterion, ...]:
        return tuple(criterion for criterion in self.acceptance_criteria if source_id in criterion.source_refs)

    def numbered(self, known: dict[str, str]) -> "Contract":
        """Returns the contract with an id on every criterion.

        `known` maps each id that the task ever used to its outcome. An unchanged outcome gets its id back,
        and no other criterion ever receives that id.
        """
        ids_in_use = {criterion.id for criterion in self.acceptance_criteria if criterion.id}
        earlier_ids = {outcome: name for name, outcome in known.items() if name not in ids_in_use}
        last_number = _highest_number([*ids_in_use, *known])
        criteria = []
        for criterion in self.acceptance_criteria:
            name = criterion.id or earlier_ids.pop(criterion.outcome, None)
            if name is None:
                last_number += 1
                name = f"AC-{last_number:03}"
            criteria.append(criterion.replace(id=name))
        return self.replace(acceptance_criteria=tuple(criteria))


def _highest_number(ids: Iterable[str]) -> int:
    """Returns the highest number among ids of the form `AC-001`, or 0 if there is none."""
    highest = 0
    for name in ids:
        match = re.fullmatch(r"AC-(\d+)", name)
        if match:
            highest = max(highest, int(match[1]))
    return highest
