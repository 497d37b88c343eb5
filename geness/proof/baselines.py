"""The baseline of a change that no task took a snapshot for. It is run in part, or not at all, where that is safe."""

import asyncio
import os
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import orjson

from geness import __version__
from geness.proof.changes.byproducts import sort_out
from geness.proof.lab import Lab, Trial
from geness.proof.running.report_diff import as_stored, summarize
from geness.proof.running.tree_copy import TreeVersion
from geness.proof.scenario import Scenario
from geness.runners.base import Selection
from geness.runners.cases import MALFORMED, Case
from geness.store.files import write_private
from geness.store.home import home
from geness_protocols.proof.check import Check, CheckRun
from geness_protocols.value import digest

_MOST_KEPT = 200


async def take_baseline(lab: Lab, result: Trial, files: TreeVersion, selection: Selection | None) -> Trial:
    """Gives a check its baseline, and returns its result as compared with that."""
    kept = await asyncio.to_thread(KeptBaselines.of, lab, result.check)
    if lab.selects and not result.written:
        await asyncio.to_thread(kept.keep, lab.now.id, result.run, as_stored(result.cases))
        if await asyncio.to_thread(_use_kept, lab, kept, result):
            return await _compared_again(lab, result)

    trial = await run_baseline(lab, result.check, files, selection)
    baseline = trial.run
    if baseline.selected and selection is not None:
        cases = _completed(as_stored(trial.cases), selection, as_stored(result.cases))
        baseline = baseline.replace(report=await asyncio.to_thread(lab.session.recorder.store_report, cases))
        lab.session.add_baseline(baseline)
    whole_report = await asyncio.to_thread(lab.session.recorder.cases_of, baseline)
    await asyncio.to_thread(kept.keep, baseline.tree, baseline, whole_report or [])
    return await _compared_again(lab, result)


async def run_baseline(lab: Lab, check: Check, files: TreeVersion, selection: Selection | None = None) -> Trial:
    """As in a task's preflight, the files that the base's own checks write are by-products."""
    trial = await lab.run(check, Scenario("baseline", files, selection))
    lab.session.add_baseline(trial.run)
    base = lab.session.snapshot or lab.now
    byproducts, _ = sort_out(base, base, [path for path in trial.written if path in base.files], start=None)
    made_anew = [path for path in trial.written if path not in base.files]
    lab.leave_out([*byproducts, *made_anew])
    return trial


async def _compared_again(lab: Lab, result: Trial) -> Trial:
    run = await asyncio.to_thread(lab.record, result.scenario, result.outcome)
    return replace(result, run=run, edited=tuple(path for path in result.edited if path not in lab.byproducts))


def _completed(ran: list[Case], selection: Selection, result: list[Case]) -> list[Case]:
    """Fills in the tests that a selected baseline didn't run. They passed on the new code, so they count as passing."""
    cases = [case._replace(status="passed") if case.status == "listed" else case for case in ran]
    covered = selection.files | selection.listed
    reported = {case.name for case in ran}
    for case in result:
        is_covered = case.file in covered or (case.file, case.name) in selection.tests
        if not is_covered and case.name not in reported:
            cases.append(case)
    return cases


def _use_kept(lab: Lab, kept: "KeptBaselines", result: Trial) -> bool:
    """A kept baseline may be out of date, so it is used only where it gives no cause for a finding."""
    base = lab.session.snapshot
    found = kept.find(base.id) if base else None
    if found is None or result.run.failure_reason:
        return False
    run, cases = found
    compared = summarize(result.cases, cases, lab.session.checker.read)
    if compared.missing or compared.newly_skipped:
        return False
    lab.session.add_baseline(run.replace(check=result.check, report=lab.session.recorder.store_report(cases)))
    return True


@dataclass(frozen=True)
class KeptBaselines:
    """The passing runs of one check with the tools that are installed, by the tree on which they were made."""

    tools: str

    @classmethod
    def of(cls, lab: Lab, check: Check) -> "KeptBaselines":
        session = lab.session
        checker = session.checker
        surroundings = [str(checker.root), os.environ.get("PATH"), checker.rules.network, checker.sandbox()]
        return cls(digest([__version__, check.key, surroundings, session.installed_runners()]))

    def _path(self, tree_id: str) -> Path:
        return home() / "baselines" / f"{digest([self.tools, tree_id]).removeprefix('sha256:')}.json"

    def find(self, tree_id: str) -> tuple[CheckRun, list[Case]] | None:
        try:
            run, rows = orjson.loads(self._path(tree_id).read_bytes())
            return CheckRun.model_validate(run), [Case(*row) for row in rows]
        except MALFORMED:
            return None

    def keep(self, tree_id: str, run: CheckRun, cases: list[Case]) -> None:
        if run.failure_reason or not cases:
            return
        path = self._path(tree_id)
        # This only saves time, so a home folder that can't be written must not stop a proof.
        with suppress(OSError):
            record = [run.replace(tree=tree_id).model_dump(mode="json"), [tuple(case) for case in cases]]
            write_private(path, orjson.dumps(record), durable=False)
            for old in sorted(path.parent.glob("*.json"), key=os.path.getmtime)[:-_MOST_KEPT]:
                old.unlink()
