"""When a task's documents are read and written."""

from geness import runners
from geness.documents.proof import Proof, parse_proof, proof_of
from geness.documents.redaction import redactor_for, refuse_secrets
from geness.documents.spec_and_plan import parse_contract, parse_plan
from geness.project import project_facts
from geness.supervisor.artifact_folder import write_artifacts
from geness.supervisor.context import TaskContext
from geness.tree import git
from geness.tree.snapshots import SnapshotLost
from geness_protocols.agreement.scope import matches
from geness_protocols.task import effects
from geness_protocols.task.lifecycle import FINAL, State
from geness_protocols.task.messages import EditPlan, Message, SubmitContract

EDITABLE = ("spec.md", "plan.md")
# Nobody could read the documents in the time that these take, so they are not written first.
QUICK_EFFECTS = (
    effects.Proceed,
    effects.OpenInterview,
    effects.Learn,
    effects.InspectEvidence,
    effects.TakeSnapshot,
    effects.ReadProjectConfig,
)
_LONGEST_DIFF = 20_000


def submission(context: TaskContext, recheck: bool = False) -> SubmitContract:
    """Returns the contract that `spec.md` holds, as a message."""
    task = context.task
    name = context.folder.name("spec.md")
    text = context.folder.text("spec.md") or ""
    contract = parse_contract(text, name, task.profile)
    refuse_secrets(text, name, redactor_for(contract, context.redactor))
    if task.run.snapshot:  # The work itself may have moved the files that the contract refers to.
        return SubmitContract(contract=contract, recheck=recheck)
    project_facts.refuse_linked_globs(context.root, contract.execution, name)
    absent = project_facts.absent(context.root, contract.context.relevant_paths)
    return SubmitContract(contract=contract, absent=absent, recheck=recheck)


def edit_in(context: TaskContext, document: str) -> Message | None:
    """Returns what an edited document says. A plan for an earlier contract says nothing, and is kept as a revision."""
    task = context.task
    if task.state == State.FAILED:
        return None
    if document == "spec.md":
        return submission(context)
    if not (task.approval("contract") and task.planning.digest):
        return None
    name = context.folder.name(document)
    text = context.folder.text(document) or ""
    refuse_secrets(text, name, context.redactor)
    return EditPlan(plan=parse_plan(text, name))


def write_if_due(context: TaskContext, documented_seq: int) -> bool:
    """Brings the documents up to date, and returns whether that was needed."""
    if not _is_due(context, documented_seq):
        return False
    context.folder.write_contract_and_plan()
    if context.task.state == State.COMPLETED and not (context.evidence.folder / "trees").exists():
        _write_progress_reports_after_pruning(context)
    else:
        proof = proof_of(context.task, _users_test_edits(context), context.folder.portable)
        context.folder.write_progress_reports(proof)
        write_artifacts(context)
        context.folder.write_verification(proof, _diff_of_edited_tests(context))
    for warning in context.folder.warnings:
        context.warn(warning)
    return True


def _write_progress_reports_after_pruning(context: TaskContext) -> None:
    """With the evidence gone, `verification.md` is the proof's only record, and can't be written anew."""
    recorded = None
    if not context.folder.differs("verification.md"):
        recorded = parse_proof(context.folder.text("verification.md") or "", context.folder.name("verification.md"))
    if isinstance(recorded, Proof):
        context.folder.write_progress_reports(recorded)
    elif recorded is not None:
        context.folder.write_progress_reports(None)


def _is_due(context: TaskContext, documented_seq: int) -> bool:
    task = context.task
    was_removed = "spec.md" in context.documents and not (context.root / task.folder / "spec.md").exists()
    if was_removed:
        # Where the folder went away with its branch, writing it anew would keep the user from switching back.
        return task.state not in FINAL and task.run.branch in (None, git.branch(context.root))
    return documented_seq < task.seq or any(context.folder.differs(name) for name in context.documents)


def _users_test_edits(context: TaskContext) -> list[str]:
    """Returns the keys of the tests and their set-up that held uncommitted edits when the task began.

    A pull request shows those edits beside the task's own, and `gee check` must know that they were approved.
    """
    survey = context.task.planning.survey
    verdict = context.task.run.verdict
    if survey is None or verdict is None:
        return []
    globs = (*runners.TESTS, *runners.FIXTURES, *runners.CONFIGS, *context.task.execution.protected_paths)
    paths = [path for path in survey.dirty if matches(path, globs) or path in survey.harness]
    if not paths:
        return []
    try:
        tree = context.snapshots.tree(verdict.tree)
    except SnapshotLost:
        return []
    from geness.proof.changes.classifier import portable_hash  # It loads the parsers, which most commands don't need.

    keys = []
    for path in paths:
        file_hash = tree.files.get(path, "")
        keys.append(f"{path}@{portable_hash(context.snapshots.read_at(tree, path), file_hash) or file_hash}")
    return keys


def _diff_of_edited_tests(context: TaskContext) -> str:
    """Returns the changes to the tests that the task began with. A file that only gained tests is left out."""
    run = context.task.run
    if run.verdict is None or run.observation is None or run.snapshot is None:
        return ""
    paths = []
    for change in run.observation.changes:
        only_adds_tests = change.declares_tests and change.analysed and not any(edit.before for edit in change.tests)
        if change.how != "added" and (change.edits_tests or change.kind == "harness") and not only_adds_tests:
            paths.append(change.path)
    if not paths:
        return ""
    try:
        return context.shown_diff(run.snapshot, run.observation.tree, paths, _LONGEST_DIFF)
    except SnapshotLost:
        return ""
