"""The contract: what a user approves, and what a task is held to."""

import re
from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints, model_validator

from geness_protocols.profile import Profile
from geness_protocols.scope import matches
from geness_protocols.value import NonEmptyText, Text, Value, digest

DIGEST_PROFILE = "geness.semantic-json-v1"
MAX_CRITERIA = 200

Id = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,39}$")]
Seconds = Annotated[int, Field(ge=1, le=86_400)]
TestPolicy = Literal["frozen", "test-first", "open"]


class UserWritten(Value):
    """A part of a file that people write: a key left empty takes its default."""

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, given: Any) -> Any:
        if isinstance(given, dict):
            given = {key: value for key, value in given.items() if value is not None or key not in cls.model_fields}
        return cls.expand_shorthand(given)

    @classmethod
    def expand_shorthand(cls, given: Any) -> Any:
        """The long form of whatever shorthand this part allows."""
        return given


class Expect(UserWritten):
    """What a command must do. Plain text stands for `contains`."""

    exit_code: Annotated[int, Field(ge=0, le=255)] = 0
    contains: tuple[Text, ...] = ()
    matches: Text | None = None
    absent: tuple[Text, ...] = ()

    @classmethod
    def expand_shorthand(cls, given: Any) -> Any:
        given = {"contains": given} if isinstance(given, str) else given
        if not isinstance(given, dict):
            return given
        texts = {key: [given[key]] for key in ("contains", "absent") if isinstance(given.get(key), str)}
        return given | texts

    def __str__(self) -> str:
        parts = [f"exit {self.exit_code}", *(f'prints "{text}"' for text in self.contains)]
        parts += [f"matches /{self.matches}/"] if self.matches else []
        return ", ".join([*parts, *(f'never prints "{text}"' for text in self.absent)])


class Service(UserWritten):
    start: NonEmptyText
    ready: NonEmptyText


class Mechanical(UserWritten):
    command: NonEmptyText
    expect: Expect = Expect()
    timeout_seconds: Seconds = 600

    @classmethod
    def expand_shorthand(cls, given: Any) -> Any:
        return {"command": given} if isinstance(given, str) else given


class Acting(UserWritten):
    required: bool = False
    command: NonEmptyText | None = None
    expect: Expect = Expect()
    procedure: NonEmptyText | None = None
    service: Service | None = None
    timeout_seconds: Seconds = 60

    @classmethod
    def expand_shorthand(cls, given: Any) -> Any:
        if isinstance(given, dict):
            return {"required": "command" in given or "procedure" in given} | given
        return given


class Manual(UserWritten):
    procedure: NonEmptyText
    observer: NonEmptyText = "the user"

    @classmethod
    def expand_shorthand(cls, given: Any) -> Any:
        return {"procedure": given} if isinstance(given, str) else given


class Artifact(UserWritten):
    """A file that must exist. A plain path stands for `path`."""

    path: NonEmptyText
    contains: Text | None = None
    sha256: Text | None = None

    @classmethod
    def expand_shorthand(cls, given: Any) -> Any:
        return {"path": given} if isinstance(given, str) else given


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

    @property
    def name(self) -> str:
        """The id, which every criterion has once its contract belongs to a task."""
        return self.id or "a criterion"


class Requirement(UserWritten):
    """A user's decision. One with an id must be served by a criterion. Plain text stands for `text`."""

    id: Id | None = None
    text: NonEmptyText

    @classmethod
    def expand_shorthand(cls, given: Any) -> Any:
        return {"text": given} if isinstance(given, str) else given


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
        """Whether the task may change this path. A test named as editable is in scope by that."""
        forbidden = (*self.forbidden_scope, ".git", ".geness")
        return matches(path, self.allowed_scope + self.editable_tests) and not matches(path, forbidden)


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

    @property
    def digest(self) -> str:
        """Names the contract by its meaning. A field added later must enter only where it is set."""
        return digest(self.model_dump(mode="json"))

    @property
    def required(self) -> tuple[Criterion, ...]:
        return tuple(criterion for criterion in self.acceptance_criteria if criterion.required)

    def numbered(self, known: dict[str, str]) -> "Contract":
        """The contract with an id on every criterion.

        `known` maps each id that the task ever used to its outcome. An unchanged outcome gets its id back,
        and no other criterion ever receives that id.
        """
        taken = {criterion.id for criterion in self.acceptance_criteria}
        returning = {outcome: name for name, outcome in known.items() if name not in taken}
        numbers = (re.fullmatch(r"AC-(\d+)", name or "") for name in (*taken, *known))
        last = max((int(number[1]) for number in numbers if number), default=0)
        criteria = []
        for criterion in self.acceptance_criteria:
            name = criterion.id or returning.pop(criterion.outcome, None)
            if name is None:
                last += 1
                name = f"AC-{last:03}"
            criteria.append(criterion.replace(id=name))
        return self.replace(acceptance_criteria=tuple(criteria))
