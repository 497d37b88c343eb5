"""Effects: work that an actor asks the shell to do. A task awaits at most one, and each can be redone."""

from typing import Annotated, Literal

from pydantic import Field

from geness_protocols.agreement.interview import LANES, Lane
from geness_protocols.agreement.plan import Step
from geness_protocols.lesson import Failure
from geness_protocols.replies import Gap
from geness_protocols.value import Value


class ConsultInterviewer(Value):
    do: Literal["consult the interviewer"] = "consult the interviewer"


class AuditInterview(Value):
    do: Literal["audit the interview"] = "audit the interview"
    lanes: tuple[Lane, ...] = LANES


class DraftContract(Value):
    do: Literal["draft the contract"] = "draft the contract"
    feedback: tuple[str, ...] = ()


class OpenInterview(Value):
    """Puts the drafter's questions to the user. With `in_full`, they join those of a whole interview."""

    do: Literal["open the interview"] = "open the interview"
    questions: tuple[Gap, ...] = ()
    in_full: bool = False


class ReviewContract(Value):
    do: Literal["review the contract"] = "review the contract"


class ReadProjectConfig(Value):
    """Begins planning without a command of the user's, where the contract's approval covers the plan."""

    do: Literal["begin planning"] = "begin planning"


class RunPreflight(Value):
    do: Literal["run preflight"] = "run preflight"


class ProposePlan(Value):
    """`stall` says how the work under the approved plan stopped making progress, if that is why Geness asks."""

    do: Literal["propose a plan"] = "propose a plan"
    feedback: tuple[str, ...] = ()
    stall: str | None = None


class TakeSnapshot(Value):
    """`renew` makes the present tree the starting point. `keep_frozen` freezes nothing that has changed since."""

    do: Literal["take a snapshot"] = "take a snapshot"
    renew: bool = False
    keep_frozen: bool = False


class RunWorker(Value):
    """The steps `alongside` are independent of `step`, and the same worker may hand them to its subagents."""

    do: Literal["run the worker"] = "run the worker"
    attempt: int
    step: Step
    alongside: tuple[Step, ...] = ()

    @property
    def steps(self) -> tuple[Step, ...]:
        return (self.step, *self.alongside)


class CheckStep(Value):
    """Runs the `checks`, named by their keys, of the `criteria` that a step was to complete."""

    do: Literal["check the step"] = "check the step"
    criteria: tuple[str, ...]
    checks: tuple[str, ...]


class RunChecks(Value):
    do: Literal["run the checks"] = "run the checks"


class ReviewChange(Value):
    do: Literal["review the change"] = "review the change"


class MeasureStrength(Value):
    do: Literal["measure the tests' strength"] = "measure the tests' strength"


class Learn(Value):
    """Tell the lesson evaluator how it went, then proceed."""

    do: Literal["record the outcome"] = "record the outcome"
    failures: tuple[Failure, ...] = ()


class Proceed(Value):
    """Hand the task to the impl bridge, which knows what comes next."""

    do: Literal["proceed"] = "proceed"


class InspectEvidence(Value):
    do: Literal["audit the evidence"] = "audit the evidence"


class WriteReports(Value):
    do: Literal["write the reports"] = "write the reports"


# These use the working tree, so they need its lease.
TreeEffect = (
    RunPreflight
    | TakeSnapshot
    | RunWorker
    | CheckStep
    | RunChecks
    | ReviewChange
    | MeasureStrength
    | InspectEvidence
    | WriteReports
)
_RoleEffect = ConsultInterviewer | AuditInterview | DraftContract | ReviewContract | ProposePlan
Effect = Annotated[
    _RoleEffect | OpenInterview | ReadProjectConfig | Learn | Proceed | TreeEffect, Field(discriminator="do")
]
