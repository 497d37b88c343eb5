"""When a task's documents are read and written."""

from geness.documents.agreements import contract_in, plan_in
from geness.supervisor import judging
from geness.supervisor.desk import Desk
from geness.workspace import facts, git
from geness_protocols import effects
from geness_protocols.lifecycle import FINAL, State
from geness_protocols.messages import EditPlan, Message, SubmitContract

EDITABLE = ("spec.md", "plan.md")
# Nobody could read the documents in the time that these take.
QUICK = (effects.Proceed, effects.Learn, effects.InspectEvidence, effects.TakeSnapshot)


def submission(desk: Desk, recheck: bool = False) -> SubmitContract:
    contract = contract_in(desk.folder.secretless("spec.md"), desk.folder.name("spec.md"), desk.task.profile)
    begun = desk.task.run.snapshot is not None  # The work itself may have moved those files.
    absent = () if begun else facts.absent(desk.shop.place.root, contract.context.relevant_paths)
    return SubmitContract(contract=contract, absent=absent, recheck=recheck)


def edit_in(desk: Desk, name: str) -> Message | None:
    """What an edited document says. A plan for an earlier contract says nothing, and is kept as a revision."""
    task = desk.task
    if task.state == State.FAILED:
        return None
    if name == "spec.md":
        return submission(desk)
    if not (task.approval("contract") and task.planning.digest):
        return None
    return EditPlan(plan=plan_in(desk.folder.secretless(name), desk.folder.name(name)))


def due(desk: Desk, documented: int) -> bool:
    """Where a task's folder went away with its branch, writing it anew would keep the user from switching back."""
    task, root = desk.task, desk.shop.place.root
    if not (root / task.folder / "spec.md").exists() and "spec.md" in desk.documents:
        return task.state not in FINAL and task.run.branch in (None, git.branch(root))
    return documented < task.seq or any(map(desk.folder.differs, desk.documents))


def write(desk: Desk) -> None:
    """Once the evidence is pruned, `verification.md` is the proof's only record, and can't be written anew."""
    pruned = desk.task.state in FINAL and not desk.evidence.folder.exists()
    desk.folder.write(None if pruned else lambda: judging.verification(desk))
    desk.shop.warnings += desk.folder.warnings
