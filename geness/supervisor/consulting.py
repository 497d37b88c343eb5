"""The effects that ask a role for words: the interview, the contract and the plan."""

import asyncio
from contextlib import suppress

from geness.documents.agreements import brief
from geness.documents.rendering import render
from geness.problem import Obstacle
from geness.supervisor.desk import Desk
from geness.workspace import facts
from geness_protocols import effects, messages
from geness_protocols.evidence import Usage
from geness_protocols.interview import LANES, Lane
from geness_protocols.replies import BriefReply, ContractReply, LaneReply, PlanReply, QaReply


async def consult_interviewer(desk: Desk, _: effects.ConsultInterviewer) -> messages.Result:
    prompt = render("prompts/interview", ledger=desk.task.ledger)
    reply, usage = await desk.cast.ask("brief", "interview", prompt, BriefReply)
    found = tuple(fact for fact in reply.facts if facts.holds(desk.shop.place.root, fact.path, fact.quote))
    return messages.InterviewerReplied(reply=reply.but(facts=found), usage=usage)


async def audit_interview(desk: Desk, _: effects.AuditInterview) -> messages.Result:
    """Each lane is a process of its own, and hears nothing of the others."""

    async def hear(lane: Lane) -> tuple[LaneReply, Usage]:
        prompt = render("prompts/audit", lane=lane, ledger=desk.task.ledger)
        return await desk.cast.ask("brief", "audit", prompt, LaneReply, lane=lane)

    try:
        async with asyncio.TaskGroup() as group:
            heard = {lane: group.create_task(hear(lane)) for lane in LANES}
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    usage = sum((each.result()[1] for each in heard.values()), Usage())
    return messages.InterviewAudited(lanes={lane: each.result()[0] for lane, each in heard.items()}, usage=usage)


async def draft_contract(desk: Desk, effect: effects.DraftContract) -> messages.Result:
    task, root = desk.task, desk.shop.place.root
    request: dict[str, object] = {"request": task.opening.title, "facts": facts.facts(root)}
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
    reply, usage = await desk.cast.ask("contract", "draft", prompt, ContractReply, feedback=effect.feedback)
    return messages.ContractDrafted(reply=reply, absent=facts.absent(root, reply.relevant_paths), usage=usage)


async def review_contract(desk: Desk, _: effects.ReviewContract) -> messages.Result:
    """A role that can't be reached has no advice, and advice never holds a contract that the user wrote."""
    task = desk.task
    with suppress(*([] if task.spec and task.spec.drafted else [Obstacle])):
        prompt = render("prompts/qa", contract=brief(task.contract))
        reply, usage = await desk.cast.ask("contract", "qa", prompt, QaReply)
        return messages.ContractReviewed(reply=reply, usage=usage)
    desk.shop.warnings.append("The contract role gave no review, so only code has checked the contract.")
    return messages.ContractReviewed(reply=QaReply(proposals=()))


async def propose_plan(desk: Desk, effect: effects.ProposePlan) -> messages.Result:
    task, planning = desk.task, desk.task.planning
    lessons = list({lesson.id: lesson.model_dump() for lesson in (*planning.enforced, *planning.lessons)}.values())
    feedback = [*effect.feedback, *filter(None, [task.note])]
    today = [f"{run.check.owner} `{run.check.command}`: {run}" for run in planning.baselines.values()]
    prompt = render("prompts/plan", contract=brief(task.contract), today=today, lessons=lessons, feedback=feedback)
    reply, usage = await desk.cast.ask("plan", "plan", prompt, PlanReply, feedback=feedback, lessons=lessons)
    return messages.PlanProposed(reply=reply, usage=usage)
