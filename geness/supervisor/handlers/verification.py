"""Gathers the evidence on the work: the checks, the review, and the strength of the tests."""

import asyncio
from contextlib import suppress

from geness.documents.redaction import redacted
from geness.documents.rendering import render
from geness.documents.spec_and_plan import without_defaults
from geness.problem import EffectBlocked
from geness.proof import strength
from geness.proof.lab import Lab
from geness.proof.observe import observe_change
from geness.proof.running.tree_copy import VersionUnavailable
from geness.proof.scenario import Scenario
from geness.proof.subject import Subject
from geness.reports.exhibits import exhibits
from geness.supervisor.artifact_folder import write_artifacts
from geness.supervisor.context import TaskContext
from geness.supervisor.earlier_tasks import broken_criteria
from geness.supervisor.handlers import lesson_memory
from geness_actors.verifier import judge
from geness_protocols.proof.check import Check, CheckRun, acting_check
from geness_protocols.proof.detecting import detecting_tests
from geness_protocols.proof.evidence import Observation, Review, TestStrength, Usage
from geness_protocols.replies import ReviewReply
from geness_protocols.task import effects, messages
from geness_protocols.wording import tr

_MAX_PROBES = 5
_LONGEST_DIFF = 200_000
_NO_REPLY = ReviewReply(criteria=(), findings=(), probes=())


async def run_checks(context: TaskContext, effect: effects.RunChecks) -> messages.Result:
    session = context.session
    checks = list(session.policy.checks)
    if not context.task.writing_tests:
        checks.extend(await asyncio.to_thread(lesson_memory.guards, context))
        checks.extend(await asyncio.to_thread(_failed_probes, context))
    async with Lab.open(session, await context.current_tree(), in_place=True) as lab:
        seen = await observe_change(lab, checks)
        if not context.task.writing_tests and not judge.judge_change(session.policy, seen, session.history).feedback:
            seen = seen.replace(broken_criteria=await broken_criteria(context, lab))
    # The runs in a copy took time, in which the tree may have changed.
    context.leave_scan(None if lab.has_copy else lab.now)
    return messages.ChecksRan(observation=seen, usage=Usage(milliseconds=seen.milliseconds))


def _failed_probes(context: TaskContext) -> list[Check]:
    """Nobody approved the reviewer's probes, so they run only in a sandbox, where they can change nothing."""
    criteria = {criterion.id for criterion in context.session.policy.criteria}
    probes = [probe for probe in context.task.run.failed_probes if probe.owner in criteria]
    if probes and context.session.checker.sandbox() is None:
        reason = tr("A probe of the reviewer's failed and must run again, which needs a sandbox.")
        raise EffectBlocked(reason, tr("Turn the sandbox on again, then run `gee resume`."))
    return probes


def _observation(context: TaskContext) -> Observation:
    return context.task.run.observation or Observation(tree="")


async def review_change(context: TaskContext, effect: effects.ReviewChange) -> messages.Result:
    """The reviewer sees the contract, the diff and the evidence, and nothing that the worker said."""
    task = context.task
    contract = without_defaults(task.contract)
    tests = detecting_tests(context.session.policy.checks, _observation(context), task.planning.baselines)
    await asyncio.to_thread(write_artifacts, context)
    files = [f"{task.folder}/{path}" for exhibit in exhibits(task) for path in exhibit.stored]
    prompt = await asyncio.to_thread(_review_prompt, context, tests, files)
    review = Review(tree=_observation(context).tree, by=task.profile.verify, reply=_NO_REPLY)
    context.leave_scan(None)
    try:
        reply, usage = await context.agents.ask(
            "verify",
            "review",
            prompt,
            ReviewReply,
            criteria=contract["acceptance_criteria"],
            tests=tests,
            artifacts=files,
        )
    except EffectBlocked as blocked:
        if blocked.category != "reply":
            raise
        return messages.ChangeReviewed(review=review.replace(lapse=blocked.reason.rstrip(".")), usage=Usage())
    review = review.replace(reply=redacted(reply, context.redactor))
    return messages.ChangeReviewed(review=await _with_probes_run(context, review), usage=usage)


def _review_prompt(context: TaskContext, tests: tuple[str, ...], files: list[str]) -> str:
    task = context.task
    seen = _observation(context)
    paths = [change.path for change in seen.changes if change.kind not in ("runner", "lockfile")]
    diff = context.shown_diff(task.run.snapshot or seen.tree, seen.tree, paths, _LONGEST_DIFF)
    evidence = [f"{run.check.owner} `{run.check.command}`: {run}" for run in seen.last_runs]
    judgment = judge.judge_change(context.session.policy, seen, context.session.history)
    notes = [str(note) for note in judgment.notes]
    return render(
        "prompts/review",
        contract=without_defaults(task.contract),
        evidence=evidence,
        tests=tests,
        files=files,
        notes=notes,
        earlier=[finding for finding in task.run.raised if finding.key not in task.run.overruled],
        overruled=task.run.overruled,
        diff=diff,
    )


async def _with_probes_run(context: TaskContext, review: Review) -> Review:
    """Each probe runs on the old code too, which tells what the change broke from what was already so."""
    session = context.session
    if await asyncio.to_thread(session.checker.sandbox) is None:
        return review
    criteria = {criterion.name: criterion for criterion in context.task.contract.acceptance_criteria}
    probes = [probe for probe in review.reply.probes if probe.criterion in criteria and "\0" not in probe.command]
    runs: list[CheckRun] = []
    on_old_code: list[CheckRun] = []
    async with Lab.open(session, context.snapshots.tree(_observation(context).tree), in_place=True) as lab:
        for probe in probes[:_MAX_PROBES]:
            check = acting_check(criteria[probe.criterion], probe.command, probe.expect).replace(layer="review")
            runs.append((await lab.run(check, Scenario("result"))).run)
            with suppress(VersionUnavailable):
                old_code = (await Subject.of(lab, [])).versions.baseline()
                on_old_code.append((await lab.run(check, Scenario("probe", old_code))).run)
    return review.replace(probes=tuple(runs), probes_on_old_code=tuple(on_old_code))


async def measure_strength(context: TaskContext, effect: effects.MeasureStrength) -> messages.Result:
    seen = _observation(context)
    if not context.config.strength.max_seconds:
        return messages.StrengthMeasured(strength=TestStrength(tree=seen.tree))
    context.leave_scan(None)
    async with Lab.open(context.session, context.snapshots.tree(seen.tree), in_place=True) as lab:
        return messages.StrengthMeasured(strength=await strength.measure(lab, seen, context.config.strength))
