"""A task's folder in the repository: reading the user's edits from it, and keeping it current."""

import re
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from geness.documents.proof import Proof
from geness.documents.rendering import render
from geness.documents.spec_and_plan import parse_plan, plan_text, spec_text
from geness.documents.text_files import read_text
from geness.problem import Problem
from geness.process.secrets import Redactor
from geness.reports.memory_state import describe_memory
from geness.reports.requirement_trace import trace
from geness.reports.usage_table import usage_table
from geness.reports.verification_report import verification_text
from geness.store.files import TEMPORARY_SUFFIX, append_private, project_path, sha256, sha256_of, write_in_project
from geness_protocols.agreement.plan import Plan
from geness_protocols.task.state import Task
from geness_protocols.value import listed
from geness_protocols.wording import tr

REPORTS = ("interview.md", "run.md", "verification.md")
_ATTRIBUTES = """\
# In a pull request, GitHub and GitLab fold these files. verification.md is the one to read.
* linguist-generated gitlab-generated
verification.md -linguist-generated -gitlab-generated
retired.md -linguist-generated -gitlab-generated
"""


@dataclass
class TaskFolder:
    """`known` holds each document's hash as Geness last wrote or read it. Any other content is somebody's edit.

    `register` gets a report's hash before it is written, since an interruption may keep that hash from `known`.
    """

    root: Path
    task: Task
    known: Mapping[str, str]
    redactor: Redactor
    ensure_held: Callable[[], None] = lambda: None
    register: Path | None = None
    written: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def name(self, document: str) -> str:
        return f"{self.task.folder}/{document}"

    def _hash(self, document: str) -> str | None:
        return sha256_of(project_path(self.root, self.name(document)))

    def differs(self, document: str) -> bool:
        return self._hash(document) != self.known.get(document)

    def edited(self, document: str) -> str | None:
        """Returns the document's hash, if somebody else wrote it."""
        current_hash = self._hash(document)
        if current_hash == self.known.get(document):
            return None
        return current_hash

    def text(self, document: str) -> str | None:
        path = project_path(self.root, self.name(document))
        if not path.exists():
            return None
        return read_text(path, self.name(document))

    def documents_with_secrets(self) -> tuple[str, ...]:
        names = []
        for path in sorted((self.root / self.task.folder).glob("*.md")):
            text = path.read_text(errors="replace")
            if self.redactor.text(text) != text:
                names.append(self.name(path.name))
        return tuple(names)

    def put(self, document: str, text: str) -> None:
        """Writes a document, and notes its hash in `written`."""
        self._write(document, text)
        new_hash = sha256(text.encode())
        if self.known.get(document) != new_hash:
            self.written[document] = new_hash

    def _write(self, document: str, text: str) -> None:
        if self._hash(document) != sha256(text.encode()):
            self.ensure_held()
            write_in_project(self.root, self.name(document), text)

    def write_contract_and_plan(self) -> None:
        """Leaves either of the two alone while it holds an edit that has not been read yet."""
        for leftover in (self.root / self.task.folder).glob(f".*{TEMPORARY_SUFFIX}"):
            leftover.unlink(missing_ok=True)
        if self.task.spec and not self.edited("spec.md"):
            prose = render("documents/spec.md", task=self.task)
            self.put("spec.md", spec_text(self.task, self.text("spec.md"), prose))
        plan = self.task.current_plan
        # A plan that is still in preflight has no digest of its own, and is no revision yet.
        if plan and self.task.planning.digest == plan.digest_under(self.task.contract):
            self._write_plan(plan)

    def _write_plan(self, plan: Plan) -> None:
        planning = self.task.planning
        current = self.text("plan.md")
        if not _states_plan(current, plan):
            if self.edited("plan.md"):
                return
            reusable = None
        else:
            reusable = current
        is_earlier_revision = current is not None and str(planning.digest) not in current
        if current and is_earlier_revision and not (reusable and planning.by_user):
            self._keep_plan_revision(current)
            reusable = None
        prose = self.portable(
            render(
                "documents/plan.md",
                task=self.task,
                planning=planning,
                memory=describe_memory(planning),
                traced=trace(self.task.contract, plan),
            )
        )
        self.put("plan.md", plan_text(self.task, plan, reusable, prose))

    def put_users_plan(self, text: str) -> None:
        """Makes the user's own text the task's `plan.md`, so that their comments and prose are kept."""
        current = self.text("plan.md")
        if current and current != text:
            self._keep_plan_revision(current)
        self.put("plan.md", text)

    def _keep_plan_revision(self, text: str) -> None:
        # The text may be an edit that no longer parses, so its number is only looked for.
        stated = re.search(r"^plan_revision: (\d+)", text, re.M)
        revision = stated[1] if stated else "0"
        text_hash = sha256(text.encode())
        document = f"plan.r{revision}.md"
        if self._hash(document) not in (None, text_hash):
            document = f"plan.r{revision}-{text_hash[:6]}.md"
        self._write(document, text)

    def write_progress_reports(self, proof: Proof | None) -> None:
        task = self.task
        if task.ledger:
            self._write_report("interview.md", render("documents/interview.md", task=task, ledger=task.ledger))
        if task.run.id:
            text = render(
                "documents/run.md", task=task, run=task.run, proof=proof, usage=usage_table(task), listed=listed
            )
            self._write_report("run.md", text)
            if self._hash(".gitattributes") is None:
                self._write(".gitattributes", _ATTRIBUTES)

    def write_verification(self, proof: Proof | None, diff_of_tests: str) -> None:
        """An earlier report is rewritten even with no verdict, so that it never claims what is no longer so."""
        if proof or self._hash("verification.md"):
            self._write_report("verification.md", verification_text(self.task, proof, diff_of_tests))

    def portable(self, text: str) -> str:
        """Returns the text with no secret, and no path of this machine."""
        placeholders = {str(self.root): ".", str(Path.home()): "~", tempfile.gettempdir(): "$TMPDIR"}
        for path, placeholder in placeholders.items():
            if path != "/":
                text = re.sub(rf"(?<![\w.]){re.escape(path)}(?![\w-])", placeholder, text)
        return self.redactor.text(text)

    def _write_report(self, document: str, text: str) -> None:
        text = self.portable(text)
        new_hash = sha256(text.encode())
        registered = self._registered_hashes()
        edited_hash = self.edited(document)
        if edited_hash and edited_hash not in (new_hash, *registered):
            self._set_aside(document, edited_hash)
        if self.register and new_hash not in registered:
            self.ensure_held()
            append_private(self.register, f"\n{new_hash}")
        self.put(document, text)

    def _set_aside(self, document: str, edited_hash: str) -> None:
        """Keeps somebody's edit of a report under another name."""
        kept = self.name(document.replace(".md", f".edited-{edited_hash[:6]}.md"))
        self.ensure_held()
        (self.root / self.name(document)).replace(project_path(self.root, kept))
        how = tr("was edited by hand")
        if document not in self.known:
            how = tr("was not written in this workspace")
        self.warnings.append(
            tr(
                "{document} {how}, so Geness ignores it. That text is kept as {kept}.",
                document=document,
                how=how,
                kept=kept,
            )
        )

    def _registered_hashes(self) -> list[str]:
        if self.register is None or not self.register.exists():
            return []
        return self.register.read_text(errors="replace").split()


def _states_plan(text: str | None, plan: Plan) -> bool:
    try:
        return text is not None and parse_plan(text, "") == plan
    except Problem:
        return False
