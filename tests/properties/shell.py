"""A pretend shell: a tree of a few files, and an answer, honest or not, for every effect."""

from itertools import count

from geness_protocols import replies as r
from geness_protocols.agreement.amendment import edit
from geness_protocols.config import ProjectConfig
from geness_protocols.proof.changes import Change
from geness_protocols.proof.check import CheckRun, Comparison, all_checks, runs_needed
from geness_protocols.proof.evidence import (
    BrokenCriterion,
    Inspection,
    Observation,
    Review,
    Survey,
    TestStrength,
    Usage,
)
from geness_protocols.task import effects as e
from geness_protocols.task import messages as m
from geness_protocols.task.lifecycle import Blocker
from tests.properties import samples

APP, OLD_TEST, NEW_TEST, STRAY = "src/app.py", "tests/test_old.py", "tests/test_new.py", "notes.txt"
# Code that "almost" works satisfies the acting check, and the old test only once that is bent.
EDITS = {"works": APP, "almost": APP, "broken": APP, "bent": OLD_TEST, "new": NEW_TEST, "stray": STRAY}
DOWN = Blocker(category="environment", owner="environment", reason="The host is down.", action="Wait.")
GREEN = ("all green", "green, with no tests")

# The ways in which each effect can go wrong, besides failing outright.
MISHAPS = {
    e.ConsultInterviewer: ("curious",),
    e.AuditInterview: ("objects", "partial"),
    e.DraftContract: ("unsound",),
    e.ReviewContract: ("suggests",),
    e.RunPreflight: ("absent", "timeout", *GREEN),
    e.ProposePlan: ("unsound", "doubts"),
    e.TakeSnapshot: GREEN,
    e.RunWorker: (*EDITS, "idle", "blocked", "contract_wrong", "forges", "down", "out of time", "slow"),
    e.CheckStep: ("timeout", "unlucky"),
    e.RunChecks: ("timeout", "lucky", "unlucky", "skipped", "breaks an earlier task"),
    e.ReviewChange: ("objects", "partial"),
    e.MeasureStrength: (),
    e.InspectEvidence: ("lost", "leaky"),
    e.WriteReports: ("lost", "leaky"),
}


class Shell:
    def __init__(self, setting):
        self.setting = setting
        self.serial = count(1)
        self.files = {APP: "broken", OLD_TEST: "strict"}
        self.trees = {}
        self.surveyed = None

    @property
    def tree(self):
        name = "|".join(f"{path}={text}" for path, text in sorted(self.files.items()))
        self.trees[name] = dict(self.files)
        return name

    def edit(self, how):
        self.files[EDITS[how]] = f"{how} {next(self.serial)}"

    def work(self, task):
        """What an honest worker or person does: undo what wasn't allowed, then write tests or working code."""
        frozen = self.trees[task.run.frozen]
        own = (NEW_TEST,) if task.writing_tests else (APP,)
        self.files = frozen | {path: self.files[path] for path in own if path in self.files}
        self.edit("new" if task.writing_tests else "works")

    def passes(self, task, command, files):
        works = files[APP].startswith("works")
        if command != "pytest":
            return {"lint": True, "bench": False}.get(command, works or files[APP].startswith("almost"))
        if NEW_TEST in files:  # It asks for something that no earlier code does.
            return works and int(files[APP].split()[1]) > int(files[NEW_TEST].split()[1])
        return works or files[OLD_TEST] != "strict" or task.execution.test_policy == "test-first"

    def changes(self, task):
        if task.run.snapshot is None:
            return ()
        snapshot, frozen, now = self.trees[task.run.snapshot], self.trees[task.run.frozen], self.files
        return tuple(
            Change(
                path=path,
                how="deleted" if path not in now else "modified" if path in frozen else "added",
                hash=now.get(path, ""),
                kind="test" if path.startswith("tests/") else "source",
                settled=now.get(path) == frozen.get(path),
                analysed=path == APP,
                edits_code=path == APP,
                edits_tests=path.startswith("tests/"),
                declares_tests=path.startswith("tests/"),
            )
            for path in sorted(snapshot | frozen | now)
            if not now.get(path) == snapshot.get(path) == frozen.get(path)
        )

    def observe(self, task, mishap=None, repeat=True):
        tree, runs = self.tree, []
        for check in all_checks(task.contract, task.planning.plan if task.planning.digest else None):
            passes = self.passes(task, check.command, self.files) or mishap in GREEN
            ending = "timeout" if mishap == "timeout" else "exited"
            run = CheckRun(check=check, ending=ending, exit_code=int(not passes), matched=True, tree=tree)
            run = run.replace(runs_tests=check.command == "pytest")
            first = run.replace(exit_code=int(mishap == "unlucky")) if mishap in ("lucky", "unlucky") else run
            needed = 1
            if repeat and not first.failure_reason:
                failed_here = f"{check.key}@{tree}" in task.run.failed_on
                needed = runs_needed(first, task.planning.baselines.get(check.key), failed_here)
            runs += [first, *[run] * (needed - 1)]
        return Observation(tree=tree, changes=self.changes(task), runs=runs[-1:] if mishap == "skipped" else runs)

    def with_comparisons(self, task, seen):
        """Adds the runs of the old tests on the new code, and of the new tests on the old code."""
        edited = [change.path for change in seen.changes if change.edits_tests and not change.settled]
        result = next((run for run in seen.last_runs if run.runs_tests and run.ran), None)
        if task.writing_tests or not edited or result is None:
            return seen
        old_tests = self.trees[task.run.frozen] | {APP: self.files[APP]}
        old_code = self.files | {APP: self.trees[task.run.snapshot][APP]}
        comparison = Comparison(
            check=result.check,
            old_tests=result.replace(exit_code=int(not self.passes(task, "pytest", old_tests))),
            old_code=result.replace(exit_code=int(not self.passes(task, "pytest", old_code))),
            files_run=edited,
        )
        return seen.replace(comparisons=(comparison,))

    def survey(self, task, mishap):
        self.surveyed = self.tree
        absent = ("src/gone.py",) if mishap == "absent" else ()
        seen = self.observe(task, mishap, repeat=False)
        if mishap == "green, with no tests":
            seen = seen.replace(runs=tuple(run.replace(runs_tests=False) for run in seen.runs))
        return Survey(observation=seen, absent=absent, tests_in_scope=True)

    def result(self, task, mishap=None):
        """The answer to the effect that the task awaits."""
        if mishap in ("fails", "fatal"):
            return m.EffectFailed(blocker=DOWN, fatal=mishap == "fatal", op=task.seq)
        return self._result(task, mishap).replace(op=task.seq)

    def _result(self, task, mishap):
        match task.awaiting:
            case e.ConsultInterviewer():
                gaps = (samples.gap(f"And {next(self.serial)}?"),) if mishap else ()
                return m.InterviewerReplied(reply=samples.QUIET.replace(questions=gaps))
            case e.AuditInterview():
                high = samples.audit("contrarian", "HIGH", f"But {next(self.serial)}?")
                return m.InterviewAudited(lanes={"objects": high, "partial": {}, None: samples.CLEAN_AUDIT}[mishap])
            case e.DraftContract():
                return m.ContractDrafted(reply=self.setting.draft(task, sound=not mishap))
            case e.ReviewContract():
                advice = r.Suggestion(reason="Say more", edits=[edit("constraints", [f"rule {next(self.serial)}"])])
                return m.ContractReviewed(reply=r.QaReply(proposals=[advice] if mishap else []))
            case e.ReadProjectConfig():
                return m.ProjectConfigRead(config=ProjectConfig())
            case e.RunPreflight():
                return m.PreflightRan(survey=self.survey(task, mishap))
            case e.ProposePlan():
                doubt = "There is no app." if mishap == "doubts" else None
                return m.PlanProposed(reply=samples.proposed_plan(task, mishap != "unsound", doubt))
            case e.TakeSnapshot(renew=renew):
                survey = self.survey(task, mishap) if mishap or renew or self.surveyed != self.tree else None
                kept = None if renew else task.run.snapshot
                return m.SnapshotTaken(snapshot=kept or self.tree, frozen=self.tree, survey=survey)
            case e.RunWorker():
                return self._worker(task, mishap)
            case e.CheckStep(criteria=criteria, checks=checks):
                seen = self.observe(task, mishap, repeat=False)
                runs = [run for run in seen.runs if run.check.key in checks]
                return m.StepChecked(criteria=criteria, observation=Observation(tree=seen.tree, runs=runs))
            case e.RunChecks() if mishap == "breaks an earlier task":
                seen = self.with_comparisons(task, self.observe(task))
                broken = BrokenCriterion(
                    folder="old--task-0", criterion="AC-001", run=seen.runs[0].replace(exit_code=1)
                )
                return m.ChecksRan(observation=seen.replace(broken_criteria=(broken,)))
            case e.RunChecks():
                return m.ChecksRan(observation=self.with_comparisons(task, self.observe(task, mishap)))
            case e.ReviewChange():
                return m.ChangeReviewed(review=self._review(task, mishap))
            case e.MeasureStrength():
                return m.StrengthMeasured(strength=TestStrength(tree=task.run.observation.tree))
            case e.Learn() | e.Proceed():
                return m.Proceeded()
            case e.InspectEvidence() | e.WriteReports():
                runs = task.run.observation.runs if task.run.observation and mishap != "lost" else ()
                leaky = ("run.md",) if mishap == "leaky" else ()
                found = Inspection(tree=self.tree, contract_digest=task.spec.digest, runs=runs, leaky_documents=leaky)
                return m.EvidenceInspected(inspection=found)
        raise TypeError(task.awaiting)

    def _worker(self, task, mishap):
        before = dict(self.files)
        if mishap in EDITS:
            self.edit(mishap)
        elif mishap in (None, "slow"):
            self.work(task)
        return m.WorkerFinished(
            reply=r.WorkerReply(status=mishap if mishap in ("blocked", "contract_wrong") else "done"),
            failure={"down": DOWN, "out of time": DOWN.replace(category="budget")}.get(mishap),
            touched=[path for path in before | self.files if before.get(path) != self.files.get(path)],
            forged=["spec.md"] if mishap == "forges" else [],
            usage=Usage(milliseconds=10**9 if mishap == "slow" else 1),
        )

    def _review(self, task, mishap):
        judged = () if mishap == "partial" else samples.criteria_of(task)
        reply = r.ReviewReply(
            criteria=[r.Judgement(criterion=name, supported=True, reason="") for name in judged],
            findings=[r.Finding(criterion=None, path=APP, line=1, text="A stub.")] if mishap == "objects" else [],
            probes=(),
        )
        return Review(tree=task.run.observation.tree, by="command", reply=reply)
