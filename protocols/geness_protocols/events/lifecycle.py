"""Events of any stage: a task opens, is held up, passes to another process, and ends."""

from geness_protocols.agreement.profile import HostRecord, Profile
from geness_protocols.events.base import Event, sending_work_back, voided
from geness_protocols.task.effects import Effect
from geness_protocols.task.lifecycle import Blocker, Pending, State
from geness_protocols.task.state import Opening, Task
from geness_protocols.wording import tr


class TaskOpened(Event):
    owners = ("interviewer", "contract_qa")
    opening: Opening

    def apply(self, task: Task) -> Task:
        return task.replace(opening=self.opening, hosts=self.opening.hosts).moved(State.INTERVIEWING)

    def describe(self) -> str:
        notes = [str(host) for host in self.opening.hosts]
        if self.opening.fallback:
            notes.insert(0, self.opening.fallback)
        return "; ".join([tr("opened the task: {title}", title=self.opening.title), *notes])


class ProfileChanged(Event):
    owners = ("contract_qa",)
    profile: Profile
    hosts: tuple[HostRecord, ...]

    def apply(self, task: Task) -> Task:
        return task.replace(hosts=self.hosts)

    def describe(self) -> str:
        return "; ".join([tr("changed the profile to {profile}", profile=self.profile.name), *map(str, self.hosts)])


class TaskBlocked(Event):
    """`then` is what resuming will do. `request` is a decision of the user's that would clear it."""

    owners = ("impl_bridge", "verifier", "lease_arbiter")
    blocker: Blocker
    then: Effect | None = None
    request: Pending | None = None

    def apply(self, task: Task) -> Task:
        blocked = task.moved(State.BLOCKED).with_run(ready=False)
        return blocked.replace(return_to=task.position, blocker=self.blocker, suspended=self.then, request=self.request)

    def describe(self) -> str:
        return tr("blocked ({category}): {reason}", category=tr(self.blocker.category), reason=self.blocker.reason)


class TaskResumed(Event):
    owners = ("interviewer", "contract_qa", "impl_bridge")

    def apply(self, task: Task) -> Task:
        return task.moved(task.position)

    def describe(self) -> str:
        return tr("the user started or resumed it")


class TaskReopened(Event):
    owners = ("contract_qa", "planner", "impl_bridge")
    reason: str
    keep_contract: bool = False
    is_objection: bool = False  # The reason is the worker's, and the next draft has to answer it.

    def apply(self, task: Task) -> Task:
        if self.is_objection:
            task = task.replace(objection=self.reason)
        task = voided(task, "plan").with_planning(covered=False, keeps_progress=False)
        # An amendment reopens a task twice, and the first reason is the one that says why.
        if task.planning.plan and not task.planning.reopened_because:
            task = task.with_planning(reopened_because=self.reason)
        if not self.keep_contract:
            task = voided(task, "contract")
        return task.moved(State.REOPENED).with_spec(offered=False).replace(note=self.reason)

    def describe(self) -> str:
        return tr("reopened: {reason}", reason=self.reason)


class DecisionRequested(Event):
    """A decision of the user's begins to wait or, with None, no longer does."""

    owners = ("contract_qa", "planner", "impl_bridge", "verifier")
    request: Pending | None

    def apply(self, task: Task) -> Task:
        was_about_the_work = task.request is not None and task.request.kind in ("finding", "proposal")
        if self.request is None and was_about_the_work:
            return sending_work_back(task)
        return task.replace(request=self.request)

    def describe(self) -> str:
        if self.request is None:
            return tr("the user declined")
        return tr("asked for the user's decision on {kind}", kind=tr(self.request.kind))


class LeaseGranted(Event):
    owners = ("lease_arbiter",)
    epoch: int
    taken_over: bool

    def apply(self, task: Task) -> Task:
        return task.replace(epoch=self.epoch)

    def describe(self) -> str | None:
        if not self.taken_over:
            return None
        return tr("took over from an earlier writer (epoch {epoch})", epoch=self.epoch)


class TaskPaused(Event):
    owners = ("lease_arbiter",)

    def apply(self, task: Task) -> Task:
        interrupted = task.awaiting or task.suspended
        return task.moved(State.PAUSED).replace(return_to=task.position, suspended=interrupted)

    def describe(self) -> str:
        return "paused"


class TaskCancelled(Event):
    owners = ("lease_arbiter",)

    def apply(self, task: Task) -> Task:
        return task.moved(State.CANCELLED)

    def describe(self) -> str:
        return "cancelled"


class TaskFailed(Event):
    owners = ("lease_arbiter",)
    blocker: Blocker
    request: Pending

    def apply(self, task: Task) -> Task:
        return task.moved(State.FAILED).replace(blocker=self.blocker, request=self.request)

    def describe(self) -> str:
        return tr("failed: {reason}", reason=self.blocker.reason)


class AuditBegan(Event):
    owners = ("lease_arbiter",)

    def apply(self, task: Task) -> Task:
        return task.moved(State.VERIFYING).with_run(ready=False)


class AuditPassed(Event):
    owners = ("lease_arbiter",)

    def apply(self, task: Task) -> Task:
        return task.with_run(ready=True)

    def describe(self) -> str:
        return tr("the final audit agrees: READY_TO_COMPLETE")


class TaskCompleted(Event):
    """The final checkpoint and the completion record. The same transaction releases the lease."""

    owners = ("lease_arbiter",)
    at: str
    tree: str

    def apply(self, task: Task) -> Task:
        return task.moved(State.COMPLETED).replace(completed_at=self.at)

    def describe(self) -> str:
        return "COMPLETED"
