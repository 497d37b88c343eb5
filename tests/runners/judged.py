"""A project whose changes are observed by a real CheckSession and judged by the verifier, with no task."""

import asyncio

from geness.proof.lab import Lab
from geness.proof.observe import observe_before_the_work, observe_change
from geness.proof.running.recorder import RunRecorder
from geness.proof.session import CheckSession
from geness.store.evidence import Evidence
from geness.tree.scanning import Scanner
from geness.tree.snapshots import SnapshotStore
from geness_actors.verifier import judge
from geness_protocols.proof.check import Check
from geness_protocols.proof.policy import CriterionPolicy, History, Policy


async def _observed(session, observe):
    async with Lab.open(session, session.scan(), in_place=True) as lab:
        return await observe(lab, session.policy.checks), lab.now


class Judged:
    """Making one runs the baseline and takes the snapshot, under the default policy."""

    def __init__(self, project, command, store):
        check = Check(owner="AC-001", layer="mechanical", command=command, timeout_seconds=240)
        policy = Policy(criteria=(CriterionPolicy(id="AC-001", checks=(check,)),), rules=(project.checker.rules,))
        store.mkdir()
        recorder = RunRecorder(Evidence(store), project.checker.redactor, {}, {})
        snapshots = SnapshotStore(project.root, store)
        session = CheckSession(policy, History(), project.checker, Scanner(project.root), snapshots, recorder)

        seen, tree = asyncio.run(_observed(session, observe_before_the_work))
        (self.baseline,) = seen.runs
        snapshots.keep_files(tree, list(tree.files))
        session.snapshot_id = snapshots.keep_tree(tree)
        session.byproducts = seen.byproducts
        recorder.baselines = {check.key: self.baseline}
        session.history = History(baselines=recorder.baselines)
        self._session = session

    def verify(self):
        """Returns the check's last run on the tree as it now is, and the verifier's judgment."""
        session = self._session
        seen, _ = asyncio.run(_observed(session, observe_change))
        return seen.runs[-1], judge.judge_change(session.policy, seen, session.history)
