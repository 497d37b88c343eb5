"""What each actor is shown of a task. The verifier gets only a policy and the evidence, which keeps it independent."""

from geness_protocols.proof.policy import CriterionPolicy, History, Policy, VerifierState
from geness_protocols.task.decision import out_of_turn
from geness_protocols.task.lifecycle import BUILDING
from geness_protocols.task.messages import ActorName
from geness_protocols.task.state import Task


def state_for(actor: ActorName, task: Task) -> Task | VerifierState:
    if actor == "verifier":
        return verifier_state(task)
    return task


def policy_of(task: Task) -> Policy:
    """Returns what the task's change is held to."""
    criteria = [CriterionPolicy.of(criterion, task.current_plan) for criterion in task.contract.acceptance_criteria]
    frozen_tests: tuple[str, ...] = ()
    if task.execution.test_policy == "test-first" and not task.writing_tests:
        frozen_tests = task.run.frozen_tests
    return Policy(
        criteria=tuple(criteria),
        rules=(task.execution,),
        needs_review=task.profile.verify != "none",
        needs_change=not task.only_widens_scope,
        writing_tests=task.writing_tests,
        reworked=task.reworked,
        frozen_tests=frozen_tests,
    )


def history_of(task: Task) -> History:
    run = task.run
    return History(
        baselines=task.planning.baselines,
        failed_on=run.failed_on,
        manual=run.manual,
        review=run.review,
        accepted=run.accepted,
        overruled=run.overruled,
    )


def verifier_state(task: Task) -> VerifierState:
    state = VerifierState(task_id=task.id, refusal=out_of_turn(task, "verify"))
    if not task.may_run or task.position not in BUILDING:
        return state
    return state.replace(
        policy=policy_of(task),
        history=history_of(task),
        contract_digest=task.contract_digest,
        plan_digest=task.planning.digest,
        has_snapshot=task.run.snapshot_for == task.planning.digest,
        looping=task.run.looping,
        observation=task.run.observation,
        verdict=task.run.verdict,
        touched_by_worker=task.run.touched,
    )
