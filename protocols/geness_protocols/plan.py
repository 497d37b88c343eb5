"""The plan: the steps that build a contract, and the probes that observe its behaviour."""

from graphlib import TopologicalSorter
from typing import Annotated, Literal

from pydantic import Field

from geness_protocols.contract import Contract, Expect, Id, Written
from geness_protocols.value import Stated, digest


class Step(Written):
    id: Id
    kind: Literal["tests", "build"] = "build"
    title: Stated
    criteria: tuple[Stated, ...] = ()
    depends_on: tuple[Stated, ...] = ()
    files: tuple[Stated, ...] = ()
    risks: tuple[Stated, ...] = ()
    stop_conditions: tuple[Stated, ...] = ()
    lessons: tuple[Stated, ...] = ()
    destructive: bool = False
    external: bool = False


class Probe(Written):
    """A command that carries out part of a criterion's acting procedure."""

    criterion: Stated
    command: Stated
    expect: Expect = Expect()
    malformed_input: bool = False


class Plan(Written):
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
