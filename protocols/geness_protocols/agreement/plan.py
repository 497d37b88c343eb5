"""The plan: the steps that build a contract, and the probes that observe its behaviour.

Stored digests depend on these models. Declare any new field with `added_field`.
"""

from graphlib import TopologicalSorter
from typing import Annotated, Literal

from pydantic import Field

from geness_protocols.agreement.contract import Contract, Expect, Id, UserWritten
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
        """Identifies the steps, their order and the probes, together with the contract that they carry out."""
        return digest({"contract": contract.digest, **self.model_dump(mode="json")})

    @property
    def in_order(self) -> tuple[Step, ...]:
        """The test steps first, and then each step after those that it depends on. Raises CycleError."""
        test_steps = [step.id for step in self.steps if step.kind == "tests"]
        dependencies = {}
        for step in self.steps:
            dependencies[step.id] = list(step.depends_on)
            if step.kind == "build":
                dependencies[step.id].extend(test_steps)

        steps_by_id = {step.id: step for step in self.steps}
        ordered_ids = TopologicalSorter(dependencies).static_order()
        return tuple(steps_by_id[step_id] for step_id in ordered_ids if step_id in steps_by_id)
