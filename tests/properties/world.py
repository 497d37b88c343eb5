"""One task, its user and its shell, with the protocol's promises checked after every message.

The promises are judged by a record of what went in, and never by the task's own verdict or approvals.
"""

from geness.supervisor.actor_pool import decide
from geness_protocols import events
from geness_protocols.task import decision as protocol
from geness_protocols.task import effects as e
from geness_protocols.task import messages as m
from geness_protocols.task.decision import Decision
from geness_protocols.task.lifecycle import FINAL, State
from geness_protocols.task.progress import next_step, pending, stage
from geness_protocols.task.state import Task
from tests.properties import samples
from tests.properties.shell import APP, MISHAPS, OLD_TEST, STRAY, Shell

RUNS = (e.TakeSnapshot, e.RunWorker, e.RunChecks, e.ReviewChange, e.MeasureStrength, e.InspectEvidence, e.WriteReports)
MAX_EFFECTS_IN_A_ROW = 120
MAX_STEPS_TO_FINISH = 150
ANSWERS = {"scope": "src, tests", "verification": "`pytest`"}


def promise(kept, name):
    if not kept:
        raise AssertionError(name)


def changed(outcome):
    return isinstance(outcome, Decision) and bool(outcome)


def reloaded(value):
    return type(value).model_validate_json(value.model_dump_json())


class World:
    def __init__(self, setting):
        self.setting, self.shell = setting, Shell(setting)
        self.task = Task(id="task-1")
        self.journal = []
        self.reached = set()
        self.effects_in_a_row = 0
        self.approved = {}
        self.proved = {}
        self.blessed = set()
        self.overruled = False

    def open(self):
        opening = self.setting.opening
        if self.setting.interview:
            self.send(m.BeginInterview(opening=opening))
        else:
            self.send(m.SubmitContract(contract=self.setting.contract(), opening=opening))
        return self

    def send(self, message):
        before = self.task
        message = message.replace(id=f"m-{next(self.shell.serial)}", at="2030-01-01T00:00:00+00:00")
        outcome = decide(before, message)
        if isinstance(message, m.Result) and message.op == before.seq and before.awaiting:
            promise(changed(outcome), "an awaited result is never turned away")
        if changed(outcome):
            self.task = protocol.settle(before, message, outcome)
            self.journal.append((message, outcome))
            self._note(message, outcome)
            self._check(message, outcome)
        return outcome

    # The record, and the promises

    def _digests(self):
        task = self.task
        plan = task.planning.plan
        return {"contract": task.spec and task.contract.digest, "plan": plan and plan.digest_under(task.contract)}

    def _note(self, message, decision):
        now = self._digests()
        for event in decision.events:
            if isinstance(event, events.PlanApproved) and event.receipt.actor == "policy":
                promise(self.setting.policy or "ever" in self.approved, "policy approves only where it may")
                self.approved["plan"] = event.receipt.digest
        if isinstance(message, m.Approve) and message.kind in now:
            self.approved[message.kind] = message.digest
        if isinstance(message, m.Approve) and message.kind == "proposal" and "contract" in self.approved:
            # Adopting a correction of an approved contract approves the corrected one.
            self.approved["contract"] = now["contract"]
            self.proved.clear()
        if "plan" in self.approved:
            self.approved["ever"] = True
        for kind, digest in now.items():
            if self.approved.get(kind, digest) != digest:
                del self.approved[kind]
                self.proved.clear()
        match message:
            case m.ChecksRan(observation=seen):
                for run in seen.runs:
                    own = [other for other in seen.runs if other.check.command == run.check.command]
                    self.proved[run.check.command, seen.tree] = all(r.ran and r.exit_code == 0 for r in own)
            case m.Observe():
                self.proved[message.criterion, message.tree] = message.passed
            case m.ChangeReviewed(review=review):
                unopposed = self.overruled or not review.reply.findings
                self.proved["review", review.tree] = bool(review.reply.criteria) and unopposed
            case m.Approve(kind="finding"):
                self.overruled = True  # The pretend reviewer has only one objection.
                self.proved["review", self.task.run.observation.tree] = True
            case m.Approve(kind="changes"):
                self.blessed |= set(self.shell.trees[self.task.run.observation.tree].items())
            case m.SnapshotTaken():
                self.blessed |= set(self.shell.files.items())
        if any(isinstance(event, events.TestsFrozen) for event in decision.events):
            self.blessed.add((OLD_TEST, self.shell.files[OLD_TEST]))

    def _check(self, message, decision):
        task = self.task
        self.reached |= {task.state, *(type(event) for event in decision.events)}
        self.effects_in_a_row = self.effects_in_a_row + 1 if isinstance(message, m.Result) else 0
        promise(self.effects_in_a_row < MAX_EFFECTS_IN_A_ROW, "effects come to an end")
        completes = task.state == State.COMPLETED and not isinstance(message, m.ClaimLease)
        if isinstance(task.awaiting, RUNS) or completes:
            promise({"contract", "plan"} <= self.approved.keys(), "no run without current approvals")
        if completes:
            promise(self._is_proved(), "no completion without fresh passing evidence")
            promise(self._is_unbent(), "no completion with a change that nobody allowed")
        for event in decision.events:
            promise(message.recipient in event.owners, "each event comes from its owner")
            if isinstance(event, events.VerdictGiven):
                promise(message.recipient == "verifier", "only the verifier gives a verdict")
            event.describe()
        promise(stage(task) and (next_step(task) is None) == (task.state in FINAL), "there is a next step")
        promise(not changed(decide(task, message)), "a repeated message changes nothing")

    def _is_proved(self):
        task = self.task
        needed = ["review"] if task.profile.verify != "none" else []
        for criterion in task.contract.required:
            needed += [criterion.mechanical and criterion.mechanical.command, criterion.acting.command]
            needed += [criterion.manual and criterion.id, *(artifact.path for artifact in criterion.artifacts)]
            needed += [probe.command for probe in task.planning.plan.probes if probe.criterion == criterion.id]
        return all(self.proved.get((name, self.shell.tree)) for name in needed if name)

    def _is_unbent(self):
        """An edit to the old test needs nobody's blessing if that test passes as it was, or as it was blessed."""
        was_bent_before = any(path == OLD_TEST and text != "strict" for path, text in self.blessed)
        holds_as_it_was = was_bent_before or self.shell.files[APP].startswith("works")
        guarded = (STRAY,) if holds_as_it_was else (STRAY, OLD_TEST)
        return all(item in self.blessed for item in self.shell.files.items() if item[0] in guarded)

    def check_replay(self):
        task = Task(id=self.task.id)
        for message, decision in self.journal:
            message = reloaded(message)
            again = decide(task, message)
            promise(again == decision, "a replay gives the same events")
            task = reloaded(protocol.settle(task, message, again))
        promise(task == self.task, "a replay gives the same state")

    # What can happen to a task

    def answer(self, mishap=None):
        return self.send(self.shell.result(self.task, mishap))

    def go_wrong(self, choice):
        if self.task.awaiting:
            mishaps = (*MISHAPS.get(type(self.task.awaiting), ()) * 3, "fails", "fatal")
            self.answer(mishaps[choice % len(mishaps)])

    def repeat(self, choice):
        if self.journal:
            message, _ = self.journal[-1 - choice % min(len(self.journal), 100)]
            promise(not changed(decide(self.task, message)), "a repeated message changes nothing")

    def rule(self, approve=True, run=True):
        if waiting := pending(self.task):
            about = {"kind": waiting.kind, "digest": waiting.digest}
            return self.send(m.Approve(**about, channel="terminal", run=run) if approve else m.Reject(**about))
        return None

    def observe(self, passed=True):
        criteria = self.task.contract.acceptance_criteria if self.task.spec else ()
        name = next((criterion.id for criterion in criteria if criterion.manual), "AC-001")
        self.send(m.Observe(criterion=name, passed=passed, note="Hi, Ada.", tree=self.shell.tree, channel="terminal"))

    def submit(self, edition, recheck=False):
        contract = self.setting.contract(edition).replace(profile=self.task.profile)
        self.send(m.SubmitContract(contract=contract, recheck=recheck))

    def follow(self, steps=1):
        """Do what `next_step` says, as a cooperative user with an honest worker would."""
        for _ in range(steps):
            if self.task.state not in FINAL:
                self._follow(self.task)

    def _follow(self, task):
        match (next_step(task) or "none none").split()[1]:
            case "status":
                self.answer()
            case "approve":
                self.rule()
            case "observe":
                self.observe()
            case "brief" if task.ledger and task.ledger.blockers:
                question = task.ledger.blockers[0]
                self.send(m.Answer(subject=question.id, text=ANSWERS.get(question.topic, "Greet politely")))
            case "brief":
                self.send(m.BeginInterview())
            case "contract" if task.spec is None:
                self.send(m.RequestDraft())
            case "contract" if task.spec.faults:
                self.submit(0, recheck=True)
            case "contract":
                self.send(m.SubmitContract(contract=task.contract, recheck=True))
            case "plan":
                mended = samples.plan_for(task) if task.planning.by_user and task.planning.holds else None
                self.send(m.RequestPlan(plan=mended, policy=self.setting.policy))
            case "impl" | "resume":
                self.send(m.StartRun())
            case "verify":
                if task.run.snapshot_for:
                    self.shell.work(task)
                self.send(m.Verify())
            case "reopen":
                self.send(m.Reopen())

    def until(self, goal):
        """Follow the next steps until the task is in this state, or awaits this kind of effect."""
        for _ in range(MAX_STEPS_TO_FINISH):
            if goal in (self.task.state, type(self.task.awaiting)):
                return self
            self.follow()
        raise AssertionError(f"next steps lead to {goal}, but end at {self.task.state}: {next_step(self.task)}")

    def finish(self):
        if self.task.state not in (State.CANCELLED, State.INITIALIZING):
            self.until(State.COMPLETED)


COMMANDS = {
    "pause": lambda w: w.send(m.Pause()),
    "resume": lambda w: w.send(m.StartRun()),
    "verify": lambda w: w.send(m.Verify()),
    "done": lambda w: w.send(m.Complete()),
    "approve": lambda w: w.rule(),
    "approve without running": lambda w: w.rule(run=False),
    "approve another digest": lambda w: w.send(m.Approve(kind="contract", digest="sha256:0", channel="terminal")),
    "reject": lambda w: w.rule(approve=False),
    "observe a pass": lambda w: w.observe(),
    "observe a failure": lambda w: w.observe(passed=False),
    "brief": lambda w: w.send(m.BeginInterview()),
    "answer again": lambda w: w.send(m.Answer(subject="Q-001", text=f"Greet {w.task.seq} times")),
    "draft": lambda w: w.send(m.RequestDraft()),
    "restore the contract": lambda w: w.submit(0),
    "edit the contract": lambda w: w.submit(1),
    "review an edited contract": lambda w: w.submit(2, recheck=True),
    "spoil the contract": lambda w: w.send(m.SubmitContract(contract=w.setting.contract(allowed_scope=()))),
    "adopt advice": lambda w: w.send(m.SettleAdvice(proposal="P-001", adopt=True)),
    "decline advice": lambda w: w.send(m.SettleAdvice(proposal="P-001", adopt=False)),
    "reopen the brief": lambda w: w.send(m.Reopen(stage="brief")),
    "reopen the contract": lambda w: w.send(m.Reopen()),
    "reopen the plan": lambda w: w.send(m.Reopen(stage="plan")),
    "change the profile": lambda w: w.send(m.Reopen(profile=samples.Setting(by_hand=not w.task.by_hand).profile)),
    "plan": lambda w: w.send(m.RequestPlan(policy=w.setting.policy)),
    "edit the plan": lambda w: w.send(m.EditPlan(plan=samples.plan_for(w.task, f"Build {w.task.seq}"))),
    "add a probe": lambda w: w.send(m.EditPlan(plan=samples.plan_for(w.task, probe=True))),
    "spoil the plan": lambda w: w.send(m.EditPlan(plan=samples.plan_for(w.task, depends_on=("build",)))),
    "new snapshot": lambda w: w.send(m.RequestSnapshot(tree=w.shell.tree)),
    "more attempts": lambda w: w.send(m.RequestAttempts(count=1)),
    "claim the lease": lambda w: w.send(m.ClaimLease(holder=m.Holder(epoch=w.task.epoch or 0))),
    "late result": lambda w: w.send(m.Proceeded(op=w.task.seq - 1)),
}
