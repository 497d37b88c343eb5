"""The plan: the steps that build a contract, and the probes that observe its behaviour."""

from graphlib import TopologicalSorter
from typing import Annotated, Literal

from pydantic import Field

from geness_protocols.contract import Contract, Expect, Id, UserWritten
from geness_protocols.value import NonEmptyText, digest


class Step(UserWritten):
    id: Id
    kind: Literal["tests", "build"] = "build"
    title: NonEmptyText
    criteria: tuple[NonEmptyText, ...] = ()
    depends_on: tuple[NonEmptyText, ...] = ()
    files: tuple[NonEmptyText, ...] = ()
    risks: tuple[NonEmptyText, ...] = ()
    stop_conditions: tuple[NonEmptyText, ...] = ()
    lessons: tuple[NonEmptyText, ...] = ()
    destructive: bool = False
    external: bool = False


class Probe(UserWritten):
    """A command that carries out part of a criterion's acting procedure."""

    criterion: NonEmptyText
    command: NonEmptyText
    expect: Expect = Expect()
    malformed_input: bool = False


class Plan(UserWritten):
    steps: Annotated[tuple[Step, ...], Field(max_length=200)]
    probes: Annotated[tuple[Probe, ...], Field(max_length=500)] = ()

    def digest_under(self, contract: Contract) -> str:
        """Covers the steps, their order, the probes, and through the contract its scope and test policy."""
        return digest({"contract": contract.digest, **self.model_dump(mode="json")})

    @property
    def in_order(self) -> tuple[Step, ...]:
        """Tests first, then each step after those it depends on. Raises CycleError."""
        steps = {step.id: step for step in self.steps}
        tests = [step.id for step in self.steps if step.kind == "tests"]
        needs = {s.id: [*s.depends_on, *(tests if s.kind == "build" else [])] for s in self.steps}
        return tuple(steps[name] for name in TopologicalSorter(needs).static_order() if name in steps)
