"""`gee setup --try`, which sends each role's prompt once through the user's own hosts.

A task on the demo project is taken through its stages with no model. At each stage, the handler that real tasks use
builds its call, and that call goes to the user's host. No reply is fed back, so one failure doesn't hide the next.
"""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import cast

from pydantic import ValidationError

from geness.agents.adapter import AgentCall
from geness.agents.runner import AgentResult, describe_invalid_reply
from geness.commands.agree import approvals, interviews, stages
from geness.commands.build import run_control
from geness.commands.maintain import schemas
from geness.commands.session import Caller, open_session
from geness.commands.start import profiles, setup
from geness.commands.start.demo_project import DemoProject, demo_project
from geness.commands.task_lookup import FIRST_STEP, Root
from geness.documents.configs import user_config
from geness.problem import EffectBlocked, Problem, clear
from geness.process.scratch import temporary_folder
from geness.project.identity import locate
from geness.reports.answer import Answer, TrialData, UsageData
from geness.supervisor.role_calls import first_call
from geness_protocols.agreement.profile import ROLES, Profile, Role
from geness_protocols.config import UserConfig
from geness_protocols.proof.evidence import Usage
from geness_protocols.task import effects
from geness_protocols.task.lifecycle import Blocker, Code
from geness_protocols.task.state import Task
from geness_protocols.wording import tr

_COMMAND = "gee setup --try"
_REQUEST = "Refuse expired coupons at checkout"
_SECONDS_PER_CALL = 600

Reporter = Callable[[TrialData], None]


def try_roles(root: Root, agreed: bool, report: Reporter | None = None) -> Answer:
    """Makes the calls if the user has `agreed` to their cost. `report` is told of each call as it ends."""
    setup.refuse_workers()
    profile, _ = profiles.profile_for(locate(root))
    agents = dict.fromkeys(profile.provider(role) for role in ROLES if _is_tried(profile, role))
    if not agents:
        return clear(tr("No role is played by a host, so there is nothing to try."), next=FIRST_STEP)
    if not agreed:
        reason = tr(
            "This sends each role's prompts once through {agents}, on a small demo project. The calls count against"
            " your plan or API key.",
            agents=tr(" and ").join(agents),
        )
        raise Problem(Code.USER_APPROVAL_REQUIRED, reason, next=f"{_COMMAND} --yes")

    config = user_config()
    settings = {"sandbox": config.sandbox, "strength": {"max_seconds": 0}}
    with temporary_folder() as scratch, demo_project(scratch, settings) as project:
        trial = _Trial(project, profile, config, report)
        trial.try_interview()
        trial.try_task()
    return _summary(trial.results)


def _is_tried(profile: Profile, role: Role) -> bool:
    """A command of the user's is not tried, since it may work only in their own project."""
    return profile.provider(role) not in ("none", "command")


@dataclass
class _Trial:
    project: DemoProject
    profile: Profile
    config: UserConfig
    report: Reporter | None
    results: list[TrialData] = field(default_factory=list)

    def try_interview(self) -> None:
        task_id = _task_id(interviews.brief(Caller(self.project.root), None, _REQUEST))
        self._try_reader("brief", task_id, effects.ConsultInterviewer())
        self._try_reader("brief", task_id, effects.AuditInterview())
        self._try_reader("contract", task_id, effects.DraftContract())

    def try_task(self) -> None:
        caller = Caller(self.project.root)
        answer = stages.contract(caller, None, self.project.contract)
        task_id = _task_id(answer)
        self._try_reader("contract", task_id, effects.ReviewContract())

        approvals.approve(caller, task_id, _pending_digest(answer))
        answer = stages.plan(caller, task_id)
        self._try_reader("plan", task_id, effects.ProposePlan())

        approvals.approve(caller, task_id, _pending_digest(answer))
        if _is_tried(self.profile, "impl"):
            self._try_worker(task_id)
        else:
            run_control.verify(caller, task_id)
        self._try_reader("verify", task_id, effects.ReviewChange())

    def _try_reader(self, role: Role, task_id: str, effect: effects.Effect) -> None:
        if not _is_tried(self.profile, role):
            return
        call, result = asyncio.run(self._send(task_id, lambda _: effect))
        view = self._view(call, result)
        if view["ok"]:
            view = _with_reply_judged(view, result)
        self._record(view)

    def _try_worker(self, task_id: str) -> None:
        source = self.project.root / "shop.py"
        before = source.read_bytes()
        call, result = asyncio.run(self._send(task_id, _first_work_order))
        is_unchanged = source.is_file() and source.read_bytes() == before
        verified = run_control.verify(Caller(self.project.root), task_id)

        view = self._view(call, result)
        if view["ok"] and is_unchanged:
            remedy = tr(
                "Check that {agent} may edit files and run commands, then run `{command}`.",
                agent=view["agent"],
                command=_COMMAND,
            )
            view = {**view, "ok": False, "detail": tr("It didn't change the demo's source."), "remedy": remedy}
        elif view["ok"] and verified["decision"] == "CLEAR":
            view["detail"] = tr("Its change passes the checks.")
        elif view["ok"]:
            view["detail"] = tr("Its change fails the checks, so a real task would send it back for repair.")
        self._record(view)

    async def _send(self, task_id: str, effect_for: Callable[[Task], effects.Effect]) -> tuple[AgentCall, AgentResult]:
        async with open_session(locate(self.project.root), task_id) as session:
            task = await session.task()
            await session.leases.claim(task, tree=True)
            call = await first_call(await session.context(), effect_for(task))
            context = await session.context()
            runner = replace(context.agents, task=_with_profile(task, self.profile), config=self.config)
            try:
                result = await runner.invoke(replace(call, seconds=_SECONDS_PER_CALL))
            except EffectBlocked as blocked:
                blocker = Blocker(category="environment", reason=blocked.reason, action=blocked.action)
                result = AgentResult(None, Usage(), blocker)
        return call, result

    def _view(self, call: AgentCall, result: AgentResult) -> TrialData:
        agent = self.profile.provider(call.role)
        usage = cast(UsageData, result.usage.model_dump())
        job = call.envelope["job"]
        view = TrialData(role=call.role, job=job, agent=agent, ok=True, detail="", remedy=None, usage=usage)
        if result.failure is None:
            return view
        remedy = result.failure.action.replace("gee resume", _COMMAND)
        return {**view, "ok": False, "detail": result.failure.reason.removesuffix(".") + ".", "remedy": remedy}

    def _record(self, view: TrialData) -> None:
        self.results.append(view)
        if self.report:
            self.report(view)


def _task_id(answer: Answer) -> str:
    task = answer.get("task")
    if not task:
        raise _demo_stopped(answer)
    return task["id"]


def _pending_digest(answer: Answer) -> str:
    pending = answer.get("pending")
    if not pending:
        raise _demo_stopped(answer)
    return pending["digest"]


def _demo_stopped(answer: Answer) -> Problem:
    return Problem(
        Code.SETUP_ATTENTION, tr("The demo task can't run on this machine."), *answer["reasons"], next="gee demo"
    )


def _first_work_order(task: Task) -> effects.Effect:
    assert task.planning.plan is not None
    return effects.RunWorker(attempt=1, step=task.planning.plan.in_order[0])


def _with_profile(task: Task, profile: Profile) -> Task:
    """Returns the task as it would be with these agents. It is never stored."""
    if task.spec:
        return task.with_spec(contract=task.contract.replace(profile=profile))
    return task.replace(opening=task.opening.replace(profile=profile))


def _with_reply_judged(view: TrialData, result: AgentResult) -> TrialData:
    try:
        schemas.REPLIES[f"reply-{view['job']}"].model_validate(result.reply)
    except ValidationError as invalid:
        detail = tr(
            "Its reply doesn't fit the schema: {describe_invalid_reply}.",
            describe_invalid_reply=describe_invalid_reply(result.reply, invalid),
        )
        agent = view["agent"]
        remedy = tr(
            "A real task asks once more. If this keeps happening, set hosts.{agent}.model to another model.",
            agent=agent,
        )
        return {**view, "ok": False, "detail": detail, "remedy": remedy}
    return {**view, "detail": tr("Its reply is valid.")}


def _summary(trials: list[TrialData]) -> Answer:
    total = Usage()
    for trial in trials:
        total += Usage(**trial["usage"])
    working = [trial for trial in trials if trial["ok"]]
    worked = len(working)
    reasons = [
        tr("{worked} of {count} calls worked. In all they took {total}.", worked=worked, count=len(trials), total=total)
    ]
    unpriced = dict.fromkeys(trial["agent"] for trial in working if trial["usage"]["microdollars"] is None)
    if unpriced:
        reasons.append(tr("No price was reported by {unpriced}.", unpriced=tr(" or ").join(unpriced)))

    if worked < len(trials):
        raise Problem(Code.SETUP_ATTENTION, *reasons, next=_COMMAND, trials=trials)
    return clear(*reasons, next=FIRST_STEP, trials=trials)
