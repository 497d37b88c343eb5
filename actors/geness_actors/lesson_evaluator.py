"""The lesson evaluator decides what is remembered. It counts observations, and never weighs wording."""

from collections.abc import Mapping
from datetime import datetime, timedelta

from geness_protocols.decision import refuse
from geness_protocols.lesson import (
    PROVEN,
    UNPROVEN,
    Curate,
    Failure,
    GuardTried,
    Lesson,
    LessonChanged,
    LessonMessage,
    RunObserved,
    Status,
    Thresholds,
)
from geness_protocols.lifecycle import Code, Refusal
from geness_protocols.replies import LessonText
from geness_protocols.scope import matches

LIMITS = Thresholds()
_KEPT_REFERENCES = 20
Lessons = Mapping[str, Lesson]
Changes = tuple[LessonChanged, ...]


def decide(lessons: Lessons, message: LessonMessage) -> Changes | Refusal:
    """`lessons` holds every lesson that the message could concern."""
    if isinstance(message, RunObserved):
        return _observed(lessons, message)
    lesson = lessons.get(message.lesson)
    if lesson is None:
        return refuse(Code.BAD_INPUT, f"{message.lesson} is no lesson.", next="gee lessons list")
    outcome = _guard_tried(lesson, message) if isinstance(message, GuardTried) else _curated(lesson, lessons, message)
    return outcome if isinstance(outcome, Refusal) else _changed(lesson, *outcome, at=message.at)


def _changed(old: Lesson | None, new: Lesson, why: str, at: str) -> Changes:
    new = new.replace(remembered=new.remembered or new.status in PROVEN)
    return () if new == old else (LessonChanged(at=at, why=why, lesson=new),)


def _plus(items: tuple[str, ...], *more: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys((*items, *more)))


def _observed(lessons: Lessons, run: RunObserved) -> Changes:
    changes: list[LessonChanged] = []
    failed = {failure.fingerprint: failure for failure in run.failures}
    repaired = {failure.fingerprint for failure in run.repaired}
    for name in dict.fromkeys([*failed, *lessons]):
        old = lessons.get(name)
        new, why = _failed(old, failed[name], run) if name in failed else _exposed(lessons[name], run)
        if name in repaired and run.wording and run.wording.actual_rule.strip() and not new.worded:
            wording = {key: text for key, text in run.wording if text.strip()}
            new, why = new.replace(worded=True, **wording), why or "worded by the worker that repaired it"
        changes += _changed(old, new, why, run.at)
    return tuple(changes)


def _plain_wording(failure: Failure) -> LessonText:
    where = f" in {failure.module}" if failure.module else ""
    rule = f"An earlier change failed here ({failure.kind}{where}): {failure.check}. Check that before you finish."
    return LessonText(trigger=f"a change that is held to {failure.command or failure.check}", actual_rule=rule)


def _failed(old: Lesson | None, failure: Failure, run: RunObserved) -> tuple[Lesson, str]:
    lesson = old or Lesson(
        id=failure.fingerprint, failure=failure, last_failed_at=run.at, **dict(_plain_wording(failure))
    )
    if run.run_id in lesson.runs:
        return lesson, ""  # The attempts of one run count once.
    lesson = lesson.replace(
        runs=(*lesson.runs, run.run_id),
        successes=(),
        last_failed_at=run.at,
        scope=_plus(lesson.scope, *run.paths)[:_KEPT_REFERENCES],
        evidence=_plus(lesson.evidence, *run.evidence)[-_KEPT_REFERENCES:],
        faulty=run.faulty or lesson.faulty,
    )
    if lesson.status in (*UNPROVEN, "expired") and len(lesson.runs) >= LIMITS.runs_to_verify:
        return lesson.replace(status="verified"), f"seen in {len(lesson.runs)} different runs"
    return lesson, f"failed in {run.run_id}"


def _eligible(lesson: Lesson, run: RunObserved) -> bool:
    """Another run touched the lesson's scope and was held to the same check."""
    triggered = lesson.failure.command is None or lesson.failure.command in run.exercised
    in_scope = any(matches(path, lesson.scope) for path in run.paths)
    return triggered and in_scope and run.run_id not in lesson.runs


def _exposed(lesson: Lesson, run: RunObserved) -> tuple[Lesson, str]:
    if lesson.id in run.guards_failed:
        return lesson.replace(prevented=_plus(lesson.prevented, run.run_id)), f"its guard stopped {run.run_id}"
    if lesson.status not in UNPROVEN or not _eligible(lesson, run):
        return lesson, ""
    lesson = lesson.replace(status="probationary")
    if not run.succeeded or lesson.id in run.injected:
        return lesson, f"its trigger recurred in {run.run_id}"
    lesson = lesson.replace(successes=_plus(lesson.successes, run.run_id))
    age = datetime.fromisoformat(run.at) - datetime.fromisoformat(lesson.last_failed_at)
    if len(lesson.successes) >= LIMITS.successes_to_expire and age >= timedelta(days=LIMITS.days_to_expire):
        return lesson.replace(status="expired"), f"{len(lesson.successes)} runs did without it in {age.days} days"
    return lesson, f"{run.run_id} succeeded without it"


def _guard_tried(lesson: Lesson, trial: GuardTried) -> tuple[Lesson, str] | Refusal:
    if lesson.status not in (*UNPROVEN, *PROVEN):
        return refuse(Code.GUARD_UNPROVEN, f"{lesson.id} is {lesson.status}.")
    if trial.command.split() == (lesson.failure.command or "").split():
        return refuse(Code.GUARD_UNPROVEN, "That is the criterion's own check. A guard is a command of its own.")
    if len(trial.on_faulty) < LIMITS.guard_repeats or any(trial.on_faulty):
        return refuse(Code.GUARD_UNPROVEN, "The guard doesn't fail every time on the faulty code.")
    if len(trial.on_fixed) < LIMITS.guard_repeats or not all(trial.on_fixed):
        return refuse(Code.GUARD_UNPROVEN, "The guard doesn't pass every time on the code as it is now.")
    keeps = lesson.status == "enforced" or (lesson.status == "compiled" and lesson.guard == trial.command)
    status: Status = lesson.status if keeps else "verified"
    return lesson.replace(
        guard=trial.command, status=status
    ), "its guard failed on the faulty code and passed on the fixed"


def _curated(lesson: Lesson, lessons: Lessons, say: Curate) -> tuple[Lesson, str] | Refusal:
    text = (say.text or "").strip()
    match say.action:
        case "pin" if lesson.status in ("verified", "enforced"):
            return lesson.replace(status="enforced"), "pinned by the user"
        case "pin":
            return refuse(Code.WRONG_STAGE, f"{lesson.id} is {lesson.status}. Only a verified lesson can be pinned.")
        case "compile" if lesson.status in PROVEN and lesson.guard and lesson.guard == text:
            return lesson.replace(status="compiled"), "the user approved its guard"
        case "compile":
            return refuse(Code.GUARD_UNPROVEN, f"That is not the proven guard of {lesson.id}.")
        case "edit" if text:
            return lesson.replace(actual_rule=text, worded=True), "edited by the user"
        case "edit":
            return refuse(Code.BAD_INPUT, "Give the rule's new text.")
        case "supersede" if text in lessons and text != lesson.id:
            return lesson.replace(status="superseded", superseded_by=text), f"superseded by {text}"
        case "supersede":
            return refuse(Code.BAD_INPUT, "Name the other lesson that takes its place.", next="gee lessons list")
        case "reject":
            return lesson.replace(status="rejected"), "rejected by the user"
        case "deprecate":
            return lesson.replace(status="deprecated"), "deprecated by the user"
