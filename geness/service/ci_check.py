"""`gee check`: the proof again, from the repository alone."""

import asyncio
import posixpath
import shlex
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

from ulid import ULID

from geness.checks.byproducts import without_caches
from geness.checks.checker import Checker, confinement
from geness.checks.report_diff import summarize
from geness.documents.configs import project_config, user_config
from geness.documents.proof import Proof, proof_in, short
from geness.documents.rendering import prose
from geness.documents.spec_and_plan import contract_in, plan_in
from geness.documents.yaml_reader import YamlDocument, read_text
from geness.problem import EffectBlocked, Problem, bad_input, clear
from geness.process.secrets import Redactor
from geness.service.answers import Answer
from geness.store.files import sha256
from geness.text import visible
from geness.workspace import git
from geness.workspace.classifier import ChangeClassifier
from geness.workspace.identity import find_root
from geness.workspace.snapshots import SnapshotStore
from geness.workspace.tree import Scanner, Tree
from geness_protocols.answer import CheckLine
from geness_protocols.check import Check, all_checks, checks_of
from geness_protocols.contract import Contract
from geness_protocols.evidence import Result
from geness_protocols.lifecycle import Code
from geness_protocols.plan import Plan
from geness_protocols.profile import Profile


@dataclass(frozen=True)
class Claim:
    """A task whose documents say that it completed."""

    name: str
    contract: Contract
    plan: Plan
    proof: Proof

    def line(self, subject: str, verdict: Result, reason: str) -> CheckLine:
        return CheckLine(task=self.name, subject=subject, verdict=verdict, reason=reason)


def _claim(root: Path, folder: Path) -> Claim | None:
    """Raises Problem if the documents don't agree."""

    def name(document: str) -> str:
        return str((folder / document).relative_to(root))

    report = folder / "verification.md"
    proof = proof_in(report.read_text("utf-8-sig", errors="replace"), name(report.name)) if report.is_file() else None
    spec = read_text(folder / "spec.md", name("spec.md")) if proof or (folder / "spec.md").exists() else None
    if spec is None:
        return None
    said = YamlDocument.of_document(spec, name("spec.md")).data
    if not (proof and proof.completed_at):
        if said.get("status") == "completed":
            raise bad_input("spec.md says completed, and verification.md holds no proof.")
        return None
    contract = contract_in(spec, name("spec.md"), Profile())
    plan = plan_in(read_text(folder / "plan.md", name("plan.md")), name("plan.md"))
    if not contract.digest == proof.contract_digest == said.get("contract_digest"):
        raise bad_input("The contract changed after the task completed.")
    if plan.digest_under(contract) != proof.plan_digest:
        raise bad_input("The plan changed after the task completed.")
    return Claim(folder.name, contract, plan, proof)


async def _rerun(root: Path, claim: Claim, strict: bool) -> list[CheckLine]:
    """`strict` holds each check to as many passing tests as it had. Otherwise later work may have removed some."""
    checker = Checker(
        root, claim.contract.execution, lambda: confinement(user_config().sandbox), Redactor.of(root), str(ULID())
    )
    if claim.contract.execution.prepare and (failure := await checker.prepare()):
        return [claim.line("prepare", "FAIL", failure)]
    checker.drop_bytecode(name.decode(errors="replace") for name in git.names(root, "ls-files", "--", "*.py"))

    async def outcome(check: Check) -> tuple[Result, str]:
        ran = await checker.check(check)
        tests = None if ran.cases is None else summarize(ran.cases, None, checker.read)
        run, owed = ran.run.replace(tests=tests), claim.proof.tests.get(check.key, 0)
        if run.failure_reason:
            return "FAIL" if run.ran else "INDETERMINATE", run.failure_reason
        if (tests is None and owed) or (tests and tests.passed < owed and (strict or tests.skipped)):
            return "FAIL", f"{owed} tests passed when the task completed, and now: {tests or 'no report'}"
        return "PASS", str(run)

    lines = []
    for criterion in claim.contract.required:
        for check in (check for check in checks_of(criterion, claim.plan) if check.required):
            lines.append(claim.line(f"{criterion.name} {check.layer}", *await outcome(check)))
        lines += (
            [claim.line(f"{criterion.name} manual", "NOT_RUN", "only a person can observe it")]
            if criterion.manual
            else []
        )
    return lines


def _tree_at(root: Path, commit: str, now: Tree) -> Tree:
    """An earlier commit, in which only the files that Git says differ are read."""
    top = Scanner(root).top
    names = [
        *git.names(top, "diff", "--name-only", "--no-renames", commit),
        *git.names(top, "ls-files", "--others", "--exclude-standard"),
    ]
    paths = [posixpath.relpath(top / name.decode(errors="replace"), root) for name in names]
    blobs = {
        path: git.ask(root, "cat-file", "--filters", f"{commit}:./{path}") for path in paths if ".geness/" not in path
    }
    earlier = Tree({path: sha256(blob) for path, blob in blobs.items() if blob is not None}, "")
    return replace(now.taking(blobs, earlier), head=commit)


def _held_to_the_diff(root: Path, claims: list[Claim], commit: str) -> Iterator[CheckLine]:
    newest, house = max(claims, key=lambda claim: (claim.proof.completed_at, claim.name[-26:])), project_config(root)
    now, rules = Scanner(root).scan(), [house.tighten(claim.contract.execution) for claim in claims]
    base, frozen = _tree_at(root, commit, now), newest.proof.frozen
    made = [path for claim in claims for path in claim.proof.byproducts]
    kept = without_caches(root, now, base).without(made)
    base, now = base.taking(now.differences(kept), kept).without(made), kept
    accepted = {pair for claim in claims for pair in claim.proof.accepted.items()}
    with tempfile.TemporaryDirectory() as scratch:
        snapshots, checks = SnapshotStore(root, Path(scratch), Redactor({})), all_checks(newest.contract, newest.plan)
        protected = house.tighten(newest.contract.execution).protected_paths
        changes = {
            c.path: c for c in ChangeClassifier(newest.contract, protected, checks, snapshots, base, now).changes(base)
        }
    faults: dict[str, list[str]] = {"frozen files": [], "scope": []}
    for path in sorted({*frozen, *changes}):
        hashed, change = short(now.files.get(path, "")), changes.get(path)
        new_test = change is not None and (change.kind, change.how) == ("test", "added") and path not in frozen
        first_lockfile = change is not None and (change.kind, change.how) == ("lockfile", "added")
        if (path, hashed) in accepted or first_lockfile:  # The checks themselves make one, before the snapshot.
            continue
        if change is None or not (change.kind in ("source", "lockfile") or new_test):
            faults["frozen files"] += [] if frozen.get(path) == hashed else [f"{path} is not as it was verified"]
        elif not any(each.allows(change.manifest or path) for each in rules):
            faults["scope"].append(f"{path} is out of scope")
    for subject, found in faults.items():
        yield from (newest.line(subject, "FAIL", fault) for fault in found)
        yield from [] if found else [newest.line(subject, "PASS", f"{len(changes)} changed files checked")]


def _markdown(lines: list[CheckLine]) -> str:
    rows = [f"| {prose(line.task)} | {line.subject} | {line.verdict} | {prose(line.reason)} |" for line in lines]
    return "\n".join(["| task | check | verdict | detail |", "| --- | --- | --- | --- |", *rows])


def _junit(lines: list[CheckLine]) -> str:
    tags = {"FAIL": "failure", "INDETERMINATE": "error", "NOT_RUN": "skipped"}
    counts = {
        key: str(sum(line.verdict == verdict for line in lines))
        for verdict, key in zip(tags, ("failures", "errors", "skipped"), strict=True)
    }
    suite = Element("testsuite", {"name": "gee check", "tests": str(len(lines))} | counts)
    for line in lines:
        case = SubElement(suite, "testcase", classname=visible(line.task), name=line.subject)
        if line.verdict in tags:
            SubElement(case, tags[line.verdict], message=visible(line.reason))
    return tostring(suite, "unicode")


def check(given: str | Path | None, base: str | None, form: str = "table") -> Answer:
    root, commit = find_root(given), None
    folders = sorted(path for path in (root / ".geness/tasks").glob("*") if path.is_dir())
    if base is not None:
        if (commit := git.line(root, "merge-base", "--end-of-options", base, "HEAD")) is None:
            raise bad_input(f"Git finds no common ancestor of {base} and HEAD. In CI, fetch the whole history.")
        changed = git.names(root, "diff", "--name-only", "--relative", "--no-renames", commit, "--", ".geness/tasks")
        changed += git.names(root, "ls-files", "--others", "--", ".geness/tasks")
        folders = [
            f
            for f in folders
            if any(name.decode(errors="replace").startswith(f".geness/tasks/{f.name}/") for name in changed)
        ]
    claims, lines, warnings = [], [], []
    for folder in folders:
        try:
            claim = _claim(root, folder)
        except Problem as problem:
            lines.append(CheckLine(task=folder.name, subject="digests", verdict="FAIL", reason=problem.reasons[0]))
            continue
        claims += [claim] if claim else []
        warnings += [] if claim else [f"{folder.name} is not completed, so it was not checked."]
    lines += _held_to_the_diff(root, claims, commit) if commit and claims else []
    try:
        for claim in claims:
            lines += [
                claim.line("digests", "PASS", "as recorded"),
                *asyncio.run(_rerun(root, claim, strict=bool(commit))),
            ]
    except EffectBlocked as blocked:
        raise Problem(Code.CHECK_FAILED, blocked.reason) from None
    warnings += [] if lines else ["No completed task was found, so nothing was proved."]
    text = {"markdown": _markdown, "junit": _junit}[form](lines) if form != "table" else None
    shown = {"checks": [line.model_dump() for line in lines], "text": text, "warnings": warnings}
    if failed := [line for line in lines if line.verdict in ("FAIL", "INDETERMINATE")]:
        reasons = (f"{line.subject}: {line.reason}" for line in failed[:5])
        warnings.append("Mend the code, or restore from Git what the proof relied on.")
        again = shlex.join(["gee", "check", *(["--base", base] if base else [])])
        return Problem(Code.CHECK_FAILED, *reasons, next=again).answer() | shown
    return clear() | shown
