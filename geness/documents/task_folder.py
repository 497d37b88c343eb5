"""A task's folder in the repository: reading the user's edits from it, and keeping it current."""

import re
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from geness.documents import weaknesses
from geness.documents.proof import Proof
from geness.documents.rendering import render
from geness.documents.spec_and_plan import plan_in, plan_text, spec_text
from geness.documents.yaml_reader import read_text
from geness.problem import Problem, bad_input
from geness.process.secrets import Redactor
from geness.store.files import DRAFT, append, inside, publish, sha256, sha256_of
from geness_protocols.check import checks_of
from geness_protocols.task import Task

REPORTS = ("interview.md", "run.md", "verification.md")


@dataclass
class TaskFolder:
    """`known` holds each document's hash as Geness last wrote or read it. Any other content is somebody's edit.

    `register` gets a report's hash before it is written, since an interruption may keep that hash from `known`.
    """

    root: Path
    task: Task
    known: Mapping[str, str]
    redactor: Redactor
    fence: Callable[[], None] = lambda: None
    register: Path | None = None
    written: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def name(self, document: str) -> str:
        return f"{self.task.folder}/{document}"

    def _hash(self, document: str) -> str | None:
        return sha256_of(inside(self.root, self.name(document)))

    def differs(self, document: str) -> bool:
        return self._hash(document) != self.known.get(document)

    def edited(self, document: str) -> str | None:
        """The document's hash, if somebody else wrote it."""
        hashed = self._hash(document)
        return hashed if hashed != self.known.get(document) else None

    def text(self, document: str) -> str | None:
        path = inside(self.root, self.name(document))
        return read_text(path, self.name(document)) if path.exists() else None

    def secretless(self, document: str) -> str:
        text = self.text(document) or ""
        if (redacted := self.redactor.text(text)) != text:
            pairs = enumerate(zip(text.split("\n"), redacted.split("\n"), strict=False), 1)
            line = next(number for number, (old, new) in pairs if old != new)
            raise bad_input(f"{self.name(document)}:{line}: this holds a secret. Name a variable in its place.")
        return text

    def leaky(self) -> tuple[str, ...]:
        texts = {path.name: path.read_text(errors="replace") for path in (self.root / self.task.folder).glob("*.md")}
        return tuple(self.name(name) for name, text in sorted(texts.items()) if self.redactor.text(text) != text)

    def put(self, document: str, text: str) -> None:
        hashed = sha256(text.encode())
        if self._hash(document) != hashed:
            self.fence()
            publish(self.root, self.name(document), text)
        if self.known.get(document) != hashed:
            self.written[document] = hashed

    def write(self, verification: Callable[[], tuple[Proof, str]] | None) -> None:
        """`verification` gives the proof, and the diff of the tests that the task edited, if it can still be told."""
        task = self.task
        for draft in (self.root / task.folder).glob(f".*{DRAFT}"):
            draft.unlink(missing_ok=True)
        if task.spec and not self.edited("spec.md"):
            self.put("spec.md", spec_text(task, self.text("spec.md"), render("documents/spec.md", task=task)))
        self._write_plan()
        if task.ledger:
            self._report("interview.md", ledger=task.ledger)
        if task.run.id:
            self._report("run.md", run=task.run)
        if verification and (task.run.verdict or self._hash("verification.md")):
            proof, diff = verification() if task.run.verdict else (None, "")
            weak = [*weaknesses.of_contract(task), *weaknesses.of_survey(task)] if task.spec else []
            self._report("verification.md", proof=proof, diff=diff, weak=weak, checks_of=checks_of)

    def _write_plan(self) -> None:
        planning = self.task.planning
        if planning.plan is None or planning.digest is None:
            return
        if planning.digest != planning.plan.digest_under(self.task.contract):
            return  # It is still in preflight, and no revision yet.
        current = self.text("plan.md")
        same = False
        with suppress(Problem):
            same = current is not None and plan_in(current, "") == planning.plan
        if self.edited("plan.md") and not same:
            return
        if current and not (same and planning.by_user) and planning.digest not in current:
            revision = re.search(r"^plan_revision: (\d+)", current, re.M)
            self.put(f"plan.r{revision[1] if revision else 0}.md", current)
            self.written.pop(f"plan.r{revision[1] if revision else 0}.md", None)
            same = False
        prose = self.portable(render("documents/plan.md", task=self.task, planning=planning))
        self.put("plan.md", plan_text(self.task, planning.plan, current if same else None, prose))

    def portable(self, text: str) -> str:
        """With no secret, and no path of this machine."""
        places = {str(self.root): ".", str(Path.home()): "~", tempfile.gettempdir(): "$TMPDIR"}
        for workspace, short in places.items():
            text = re.sub(rf"(?<![\w.]){re.escape(workspace)}(?![\w-])", short, text) if len(workspace) > 1 else text
        return self.redactor.text(text)

    def _report(self, document: str, **context: object) -> None:
        text = self.portable(render(f"documents/{document}", task=self.task, **context))
        if (hashed := self.edited(document)) and hashed not in (sha256(text.encode()), *self._registered()):
            kept = self.name(document.replace(".md", f".edited-{hashed[:6]}.md"))
            self.fence()
            (self.root / self.name(document)).replace(inside(self.root, kept))
            how = "was edited by hand" if document in self.known else "was not written in this workspace"
            self.warnings.append(f"{document} {how}, and is not believed. That text is kept as {kept}.")
        if self.register and sha256(text.encode()) not in self._registered():
            self.fence()
            append(self.register, f"\n{sha256(text.encode())}")
        self.put(document, text)

    def _registered(self) -> list[str]:
        return self.register.read_text(errors="replace").split() if self.register and self.register.exists() else []
