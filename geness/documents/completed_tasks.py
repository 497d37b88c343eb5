"""Reads completed tasks from their folders alone, as they come through Git."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from geness.documents.proof import DECISIONS_MARKER, FirstProof, Proof, parse_proof
from geness.documents.spec_and_plan import parse_contract, parse_plan
from geness.documents.text_files import read_text
from geness.documents.yaml.reader import YamlDocument
from geness.problem import Problem, bad_input
from geness.tree.hashing import hash_in
from geness_protocols.agreement.contract import Contract
from geness_protocols.agreement.plan import Plan
from geness_protocols.agreement.profile import Profile
from geness_protocols.proof.check import all_checks
from geness_protocols.proof.policy import CriterionPolicy
from geness_protocols.task.lifecycle import Code
from geness_protocols.value import listed, normal
from geness_protocols.wording import tr

TASKS_FOLDER = ".geness/tasks"


@dataclass(frozen=True)
class CompletedTask:
    """A task whose documents say that it completed, and agree with each other. `name` is its folder's."""

    name: str
    contract: Contract
    plan: Plan
    proof: Proof

    @property
    def id(self) -> str:
        return task_id_of(self.name)

    @property
    def criteria(self) -> list[CriterionPolicy]:
        return [CriterionPolicy.of(criterion, self.plan) for criterion in self.contract.required]

    def replacement_of(self, criterion: CriterionPolicy, later: list["CompletedTask"]) -> str | None:
        """Returns the name of the later task in which the user changed, dropped or superseded one of its criteria."""
        lineage = {self.id}
        for task in later:
            if f"{self.id} {criterion.id}" in task.proof.superseded:
                return task.name
            if task.contract.follows in lineage:
                lineage.add(task.id)
                kept = {check.key for check in all_checks(task.contract, task.plan)}
                if any(check.key not in kept for check in criterion.required_checks):
                    return task.name
        return None


def task_id_of(folder_name: str) -> str:
    return folder_name.rpartition("--")[2]


def task_folders(root: Path) -> list[Path]:
    return sorted(path for path in (root / TASKS_FOLDER).glob("*") if path.is_dir())


def folders_named(root: Path, name: str) -> list[Path]:
    """Returns the folders of the tasks with this id or slug or, if there are none, whose id or slug starts with it."""
    name = normal(name)
    task_id = "task-" + name.removeprefix("task-")
    exact = []
    by_prefix = []
    for folder in task_folders(root):
        folder_name = normal(folder.name)
        if name in (folder_name, folder_name.rpartition("--")[0], task_id_of(folder_name)):
            exact.append(folder)
        elif name and (folder_name.startswith(name) or task_id_of(folder_name).startswith(task_id)):
            by_prefix.append(folder)
    return exact or by_prefix


def find_folder(root: Path, name: str) -> Path:
    folders = folders_named(root, name)
    if not folders:
        raise bad_input(
            tr("No task in {tasks_folder} is named {name}.", tasks_folder=TASKS_FOLDER, name=name), next="gee tasks"
        )
    if len(folders) > 1:
        names = listed([folder.name for folder in folders], 5)
        raise Problem(
            Code.TASK_CHOICE_REQUIRED,
            tr("Several tasks fit {name}: {names}.", name=name, names=names),
            next="gee tasks",
        )
    return folders[0]


def find_completed(root: Path, name: str) -> CompletedTask:
    task = read_completed(root, find_folder(root, name))
    if task is None:
        raise Problem(
            Code.WRONG_STAGE, tr("The documents of {name} don't say that it is completed.", name=name), next="gee tasks"
        )
    return task


def replacing_tasks(root: Path) -> list[CompletedTask]:
    """Returns the completed tasks that amend or supersede another, the oldest first."""
    tasks = []
    for folder in task_folders(root):
        # Most tasks do neither, and parsing each would be slow.
        may_follow = "follows" in _report_text(folder / "spec.md")
        if not may_follow and '"superseded"' not in _report_text(folder / "verification.md"):
            continue
        try:
            task = read_completed(root, folder)
        except Problem:
            continue  # `gee check` says what is wrong with it, in that task's own row.
        if task and (task.contract.follows or task.proof.superseded):
            tasks.append(task)
    return sorted(tasks, key=lambda task: task.id)


def read_completed(root: Path, folder: Path) -> CompletedTask | None:
    """Returns None for a task that is not completed. Raises a `Problem` if its documents don't agree."""

    def name(document: str) -> str:
        return str((folder / document).relative_to(root))

    def text(document: str) -> str:
        return read_text(folder / document, name(document))

    proof = parse_proof(_report_text(folder / "verification.md"), name("verification.md"))
    if proof is None and not (folder / "spec.md").exists():
        return None
    stated = YamlDocument.of_document(text("spec.md"), name("spec.md")).data
    if proof is None or proof.completed_at is None:
        if stated.get("status") == "completed":
            raise bad_input(tr("spec.md says completed, and verification.md holds no proof."))
        return None
    contract = parse_contract(text("spec.md"), name("spec.md"), Profile())
    plan = parse_plan(text("plan.md"), name("plan.md"))
    if not contract.digest == proof.contract_digest == stated.get("contract_digest"):
        raise bad_input(tr("The contract changed after the task completed."))
    if plan.digest_under(contract) != proof.plan_digest:
        raise bad_input(tr("The plan changed after the task completed."))
    return CompletedTask(folder.name, contract, plan, _confirmed(root, proof, _report_text(folder / "run.md")))


def _report_text(path: Path) -> str:
    if not path.is_file():
        return ""
    return path.read_text("utf-8-sig", errors="replace")


def _confirmed(root: Path, proof: Proof | FirstProof, run_report: str) -> Proof:
    """Returns the proof in today's format, with only those decisions of the user's that `run.md` records too."""
    if isinstance(proof, FirstProof):
        if DECISIONS_MARKER in run_report:
            raise bad_input(
                tr("verification.md has the first release's record, although a later release wrote run.md.")
            )
        if "\n- changes `" not in run_report:
            proof = proof.replace(accepted={})
        return proof.upgraded(partial(hash_in, root))
    if proof.decisions_marker not in run_report:
        raise bad_input(tr("verification.md names decisions of the user's that run.md doesn't record."))
    return proof
