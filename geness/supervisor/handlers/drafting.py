"""The effects that ask a role for words: the interview, the contract and the plan."""

import asyncio
from contextlib import suppress

from geness.documents.rendering import render
from geness.documents.spec_and_plan import brief
from geness.problem import EffectBlocked
from geness.supervisor.context import TaskContext
from geness.workspace import project_facts
from geness_protocols import effects, messages
from geness_protocols.evidence import Usage
from geness_protocols.interview import LANES, Lane
from geness_protocols.replies import BriefReply, ContractReply, LaneReply, PlanReply, QaReply


async def consult_interviewer(context: TaskContext, _: effects.ConsultInterviewer) -> messages.Result:
    prompt = render("prompts/interview", ledger=context.task.ledger)
    reply, usage = await context.agents.ask("brief", "interview", prompt, BriefReply)
    found = tuple(
        fact for fact in reply.facts if project_facts.holds(context.runtime.workspace.root, fact.path, fact.quote)
    )
    return messages.InterviewerReplied(reply=reply.replace(facts=found), usage=usage)


async def audit_interview(context: TaskContext, _: effects.AuditInterview) -> messages.Result:
    """Each lane is a process of its own, and hears nothing of the others."""

    async def hear(lane: Lane) -> tuple[LaneReply, Usage]:
        prompt = render("prompts/audit", lane=lane, ledger=context.task.ledger)
        return await context.agents.ask("brief", "audit", prompt, LaneReply, lane=lane)

    try:
        async with asyncio.TaskGroup() as group:
            heard = {lane: group.create_task(hear(lane)) for lane in LANES}
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    usage = sum((each.result()[1] for each in heard.values()), Usage())
    return messages.InterviewAudited(lanes={lane: each.result()[0] for lane, each in heard.items()}, usage=usage)


async def draft_contract(context: TaskContext, effect: effects.DraftContract) -> messages.Result:
    task, root = context.task, context.runtime.workspace.root
    request: dict[str, object] = {"request": task.opening.title, "facts": project_facts.facts(root)}
    if ledger := task.ledger:
        deferred = [question.text for question in ledger.questions if question.status == "deferred"]
        request = {
            "request": ledger.restatement,
            "decisions": ledger.requirements,
            "facts": ledger.facts,
            "deferred": deferred,
        }
    request |= {"earlier_contract": brief(task.contract)} if task.spec else {}
    prompt = render("prompts/draft", request=request, feedback=effect.feedback)
    reply, usage = await context.agents.ask("contract", "draft", prompt, ContractReply, feedback=effect.feedback)
    return messages.ContractDrafted(reply=reply, absent=project_facts.absent(root, reply.relevant_paths), usage=usage)


async def review_contract(context: TaskContext, _: effects.ReviewContract) -> messages.Result:
    """A role that can't be reached has no advice, and advice never holds a contract that the user wrote."""
    task = context.task
    with suppress(*([] if task.spec and task.spec.drafted else [EffectBlocked])):
        prompt = render("prompts/qa", contract=brief(task.contract))
        reply, usage = await context.agents.ask("contract", "qa", prompt, QaReply)
        return messages.ContractReviewed(reply=reply, usage=usage)
    context.runtime.warnings.append("The contract role gave no review, so only code has checked the contract.")
    return messages.ContractReviewed(reply=QaReply(proposals=()))


async def propose_plan(context: TaskContext, effect: effects.ProposePlan) -> messages.Result:
    task, planning = context.task, context.task.planning
    lessons = list({lesson.id: lesson.model_dump() for lesson in (*planning.enforced, *planning.lessons)}.values())
    feedback = [*effect.feedback, *filter(None, [task.note])]
    today = [f"{run.check.owner} `{run.check.command}`: {run}" for run in planning.baselines.values()]
    prompt = render("prompts/plan", contract=brief(task.contract), today=today, lessons=lessons, feedback=feedback)
    reply, usage = await context.agents.ask("plan", "plan", prompt, PlanReply, feedback=feedback, lessons=lessons)
    return messages.PlanProposed(reply=reply, usage=usage)
