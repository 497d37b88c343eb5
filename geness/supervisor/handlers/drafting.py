"""Asks a role for words: the interview's questions and audit, the contract and its review, and the plan."""

import asyncio

from geness.documents.rendering import render
from geness.documents.spec_and_plan import without_defaults
from geness.problem import EffectBlocked
from geness.process.capture import ends_of
from geness.project import project_facts
from geness.supervisor.context import TaskContext
from geness.supervisor.earlier_work import attempts_so_far
from geness_protocols.agreement.interview import Lane, Ledger
from geness_protocols.proof.evidence import Usage
from geness_protocols.proof.verdict import Feedback
from geness_protocols.replies import BriefReply, ContractReply, LaneReply, PlanReply, QaReply
from geness_protocols.task import effects, messages
from geness_protocols.wording import tr

_MAX_FAILURES = 5
_LONGEST_OUTPUT = 2000


async def consult_interviewer(context: TaskContext, effect: effects.ConsultInterviewer) -> messages.Result:
    """Passes on only those facts whose quotes are really in their files."""
    prompt = render("prompts/interview", ledger=context.task.ledger, imported=context.task.opening.imported)
    reply, usage = await context.agents.ask("brief", "interview", prompt, BriefReply)
    confirmed = tuple(fact for fact in reply.facts if project_facts.holds(context.root, fact.path, fact.quote))
    return messages.InterviewerReplied(reply=reply.replace(facts=confirmed), usage=usage)


async def audit_interview(context: TaskContext, effect: effects.AuditInterview) -> messages.Result:
    """Each auditor is a process of its own, and is told nothing of the others."""

    async def audit(lane: Lane) -> tuple[LaneReply, Usage]:
        prompt = render("prompts/audit", lane=lane, ledger=context.task.ledger, imported=context.task.opening.imported)
        return await context.agents.ask("brief", "audit", prompt, LaneReply, lane=lane)

    try:
        async with asyncio.TaskGroup() as group:
            audits = {lane: group.create_task(audit(lane)) for lane in effect.lanes}
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    replies = {}
    total = Usage()
    for lane, finished in audits.items():
        replies[lane], usage = finished.result()
        total += usage
    return messages.InterviewAudited(lanes=replies, usage=total)


async def draft_contract(context: TaskContext, effect: effects.DraftContract) -> messages.Result:
    request = await asyncio.to_thread(_request, context)
    task = context.task
    feedback = effect.feedback
    if task.objection:
        feedback = (task.objection, *feedback)
    prompt = render(
        "prompts/draft",
        request=request,
        imported=task.opening.imported,
        feedback=feedback,
        has_objection=task.objection is not None,
        one_approval=task.needs_one_approval,
        may_ask=task.opening.short_path and task.ledger is None and task.spec is None,
    )
    reply, usage = await context.agents.ask("contract", "draft", prompt, ContractReply, feedback=feedback)
    absent = project_facts.absent(context.root, reply.relevant_paths)
    reply = reply.replace(allowed_scope=project_facts.with_real_paths(context.root, reply.allowed_scope))
    return messages.ContractDrafted(reply=reply, absent=absent, usage=usage)


def _request(context: TaskContext) -> dict[str, object]:
    """Returns what the drafter is told: the interview's result or else the user's sentence, and any earlier
    contract.
    """
    task = context.task
    request: dict[str, object]
    if task.ledger:
        request = _interview_result(task.ledger)
    else:
        request = {"request": task.opening.title, "facts": project_facts.facts(context.root)}
    earlier = task.opening.followed_contract
    if task.spec:
        earlier = task.contract
    if earlier:
        request["earlier_contract"] = without_defaults(earlier)
    if task.is_amended:
        request["amendment"] = task.amendment or task.opening.title
        request["earlier_work_is_done"] = task.opening.follows is not None
    if task.opening.project_checks.service:
        request["service"] = task.opening.project_checks.service
    if task.opening.project_checks.recorded:
        request["project_checks"] = task.opening.project_checks.recorded
    return request


def _interview_result(ledger: Ledger) -> dict[str, object]:
    """A decision names its question by id, and an answer such as "yes" means nothing without that question's text."""
    result: dict[str, object] = {
        "request": ledger.restatement,
        "decisions": ledger.requirements,
        "questions": {question.id: question.text for question in ledger.questions if question.status == "answered"},
        "facts": ledger.facts,
        "deferred": [question.text for question in ledger.questions if question.status == "deferred"],
    }
    if ledger.open_findings:
        fields = {"severity", "text", "recommended"}
        result["open_findings"] = [finding.model_dump(include=fields) for finding in ledger.open_findings]
    return result


async def open_interview(context: TaskContext, effect: effects.OpenInterview) -> messages.Result:
    facts = await asyncio.to_thread(project_facts.facts, context.root)
    return messages.DrafterAsked(questions=effect.questions, in_full=effect.in_full, facts=facts)


async def review_contract(context: TaskContext, effect: effects.ReviewContract) -> messages.Result:
    """Advice never holds up a contract that the user wrote, and so neither does a role that can't be reached."""
    task = context.task
    prompt = render("prompts/qa", contract=without_defaults(task.contract))
    try:
        reply, usage = await context.agents.ask("contract", "qa", prompt, QaReply)
    except EffectBlocked:
        if task.spec and task.spec.drafted:
            raise
        context.warn(tr("The contract role gave no review, so only code has checked the contract."))
        return messages.ContractReviewed(reply=QaReply(proposals=()))
    return messages.ContractReviewed(reply=reply, usage=usage)


async def propose_plan(context: TaskContext, effect: effects.ProposePlan) -> messages.Result:
    task = context.task
    planning = task.planning
    lessons_by_id = {lesson.id: lesson.model_dump() for lesson in (*planning.enforced, *planning.lessons)}
    lessons = list(lessons_by_id.values())
    feedback = list(effect.feedback)
    if task.note:
        feedback.append(task.note)
    today = [f"{run.check.owner} `{run.check.command}`: {run}" for run in planning.baselines.values()]
    tried = attempts_so_far(task)
    prompt = render(
        "prompts/plan",
        contract=without_defaults(task.contract),
        today=today,
        lessons=lessons,
        feedback=feedback,
        tried=tried,
        earlier_steps=planning.last_approved.in_order if planning.last_approved else (),
        stall=effect.stall,
        last_failures=[_failure_text(context, item) for item in task.run.feedback[:_MAX_FAILURES]],
        side_by_side=task.profile.worker_has_subagents,
    )
    envelope = {"feedback": feedback, "lessons": lessons, "earlier_attempts": tried}
    try:
        reply, usage = await context.agents.ask("plan", "plan", prompt, PlanReply, **envelope)
    except EffectBlocked:
        if not effect.stall:
            raise
        # The user has to hear why the work stalled, and not that a plan which they never asked for is missing.
        return messages.PlanProposed(reply=PlanReply(steps=(), probes=(), wrong_assumption=None))
    return messages.PlanProposed(reply=reply, usage=usage)


def _failure_text(context: TaskContext, item: Feedback) -> str:
    output = ends_of(context.evidence.output(item.evidence), _LONGEST_OUTPUT)
    return f"{item}\n{output}"
