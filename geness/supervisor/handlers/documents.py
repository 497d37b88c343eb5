"""When a task's documents are read and written."""

from geness.documents.spec_and_plan import contract_in, plan_in
from geness.supervisor.context import TaskContext
from geness.supervisor.handlers import verification
from geness.workspace import git, project_facts
from geness_protocols import effects
from geness_protocols.lifecycle import FINAL, State
from geness_protocols.messages import EditPlan, Message, SubmitContract

EDITABLE = ("spec.md", "plan.md")
# Nobody could read the documents in the time that these take.
QUICK = (effects.Proceed, effects.Learn, effects.InspectEvidence, effects.TakeSnapshot)


def submission(context: TaskContext, recheck: bool = False) -> SubmitContract:
    contract = contract_in(context.folder.secretless("spec.md"), context.folder.name("spec.md"), context.task.profile)
    begun = context.task.run.snapshot is not None  # The work itself may have moved those files.
    absent = () if begun else project_facts.absent(context.runtime.workspace.root, contract.context.relevant_paths)
    return SubmitContract(contract=contract, absent=absent, recheck=recheck)


def edit_in(context: TaskContext, name: str) -> Message | None:
    """What an edited document says. A plan for an earlier contract says nothing, and is kept as a revision."""
    task = context.task
    if task.state == State.FAILED:
        return None
    if name == "spec.md":
        return submission(context)
    if not (task.approval("contract") and task.planning.digest):
        return None
    return EditPlan(plan=plan_in(context.folder.secretless(name), context.folder.name(name)))


def due(context: TaskContext, documented: int) -> bool:
    """Where a task's folder went away with its branch, writing it anew would keep the user from switching back."""
    task, root = context.task, context.runtime.workspace.root
    if not (root / task.folder / "spec.md").exists() and "spec.md" in context.documents:
        return task.state not in FINAL and task.run.branch in (None, git.branch(root))
    return documented < task.seq or any(map(context.folder.differs, context.documents))


def write(context: TaskContext) -> None:
    """Once the evidence is pruned, `verification.md` is the proof's only record, and can't be written anew."""
    pruned = context.task.state in FINAL and not context.evidence.folder.exists()
    context.folder.write(None if pruned else lambda: verification.verification(context))
    context.runtime.warnings += context.folder.warnings
