"""The lesson evaluator decides what is remembered. It counts what Geness observed, and never judges wording."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import NamedTuple

from geness_protocols.agreement.scope import matches
from geness_protocols.lesson import (
    PROVEN,
    RECALLED,
    UNPROVEN,
    Curate,
    Failure,
    GuardTried,
    Lesson,
    LessonChanged,
    LessonMessage,
    RunObserved,
    Thresholds,
)
from geness_protocols.replies import LessonText
from geness_protocols.task.decision import refuse
from geness_protocols.task.lifecycle import Code, Refusal
from geness_protocols.wording import tr

Lessons = Mapping[str, Lesson]
Changes = tuple[LessonChanged, ...]

_THRESHOLDS = Thresholds()
# A lesson keeps this many paths, and this many ids of evidence.
_MAX_REFERENCES = 20


class _Update(NamedTuple):
    """A lesson's new state, and the reason that goes into the log."""

    lesson: Lesson
    reason: str = ""


def decide(lessons: Lessons, message: LessonMessage) -> Changes | Refusal:
    """Returns the changes that a message causes. `lessons` holds every lesson that the message could concern."""
    if isinstance(message, RunObserved):
        return _observe_run(lessons, message)
    lesson = lessons.get(message.lesson)
    if lesson is None:
        return refuse(Code.BAD_INPUT, tr("{lesson} is not a lesson.", lesson=message.lesson), next="gee lessons list")

    match message:
        case GuardTried():
            update = _judge_guard(lesson, message)
        case Curate():
            update = _curate(lesson, lessons, message)
    if isinstance(update, Refusal):
        return update
    return _changes(lesson, update, message.at)


def _changes(old: Lesson | None, update: _Update, at: str) -> Changes:
    new = update.lesson
    if new.status in PROVEN:
        new = new.replace(remembered=True)
    if new == old:
        return ()
    return (LessonChanged(at=at, why=update.reason, lesson=new),)


def _unique(*items: str) -> tuple[str, ...]:
    """Returns the items in order, without repeats."""
    return tuple(dict.fromkeys(items))


def _observe_run(lessons: Lessons, run: RunObserved) -> Changes:
    failures = {failure.fingerprint: failure for failure in run.failures}
    repaired_ids = {failure.fingerprint for failure in run.repaired}
    changes: list[LessonChanged] = []
    for lesson_id in _unique(*failures, *lessons):
        old = lessons.get(lesson_id)
        if lesson_id in failures:
            lesson = old or _new_lesson(failures[lesson_id], run.at)
            update = _count_failure(lesson, run)
        else:
            update = _count_run_without_failure(lessons[lesson_id], run)
        if lesson_id in run.recalled:
            update = _count_recall(update, run)
        if lesson_id in repaired_ids and run.wording:
            update = _take_wording(update, run.wording)
        changes.extend(_changes(old, update, run.at))
    return tuple(changes)


def _new_lesson(failure: Failure, at: str) -> Lesson:
    """Returns a candidate lesson in Geness's own words, which stand until a worker or the user gives better ones."""
    cause = failure.kind
    if failure.place:
        cause = f"{failure.kind} in {failure.place}"
    # A check with no report is named by its command, which says less than what it printed.
    what = failure.violated if failure.check == failure.command else failure.check
    return Lesson(
        id=failure.fingerprint,
        failure=failure,
        last_failed_at=at,
        symbols=(failure.place,) if failure.symbol and failure.symbol != failure.check else (),
        trigger=f"a change that is held to {failure.command or failure.check}",
        actual_rule=f"An earlier change failed here ({cause}): {what.rstrip('.')}. Check that before you finish.",
    )


def _take_wording(update: _Update, wording: LessonText) -> _Update:
    """Uses the words of the first worker that repaired the failure and stated a rule."""
    if update.lesson.worded or not wording.actual_rule.strip():
        return update
    texts = {field: text for field, text in wording if text.strip()}
    lesson = update.lesson.replace(worded=True, **texts)
    return _Update(lesson, update.reason or tr("worded by the worker that repaired it"))


def _count_recall(update: _Update, run: RunObserved) -> _Update:
    lesson = update.lesson
    if run.run_id in lesson.recalls:
        return update
    because = run.recalled[lesson.id]
    lesson = lesson.replace(
        recalls=(*lesson.recalls, run.run_id), last_recalled_at=run.at, last_recalled_because=because
    )
    return _Update(lesson, update.reason or tr("recalled for {run_id}", run_id=run.run_id))


def _count_failure(lesson: Lesson, run: RunObserved) -> _Update:
    """Counts a failure once for each run, however many of the run's attempts had it."""
    if run.run_id in lesson.runs:
        return _Update(lesson)
    if lesson.runs:
        lesson = lesson.replace(exposures=_unique(*lesson.exposures, run.run_id))
    if run.task_type:
        lesson = lesson.replace(task_types=_unique(*lesson.task_types, run.task_type))
    lesson = lesson.replace(
        runs=(*lesson.runs, run.run_id),
        successes=(),
        last_failed_at=run.at,
        scope=_unique(*lesson.scope, *run.paths)[:_MAX_REFERENCES],
        evidence=_unique(*lesson.evidence, *run.evidence)[-_MAX_REFERENCES:],
        faulty=run.faulty or lesson.faulty,
    )
    can_be_verified = lesson.status in UNPROVEN or lesson.status == "expired"
    if can_be_verified and len(lesson.runs) >= _THRESHOLDS.runs_to_verify:
        return _Update(lesson.replace(status="verified"), tr("seen in {count} different runs", count=len(lesson.runs)))
    return _Update(lesson, tr("failed in {run_id}", run_id=run.run_id))


def _could_have_recurred(lesson: Lesson, run: RunObserved) -> bool:
    """Whether this is another run, which changed a file in the lesson's scope and ran the same check."""
    if run.run_id in lesson.runs:
        return False
    command = lesson.failure.command
    if command is not None and command not in run.exercised:
        return False
    return any(matches(path, lesson.scope) for path in run.paths)


def _count_run_without_failure(lesson: Lesson, run: RunObserved) -> _Update:
    """Expires an unproven lesson once enough runs, over enough time, have succeeded without being shown it."""
    if lesson.id in run.guards_failed:
        lesson = lesson.replace(prevented=_unique(*lesson.prevented, run.run_id))
        return _Update(lesson, tr("its guard stopped {run_id}", run_id=run.run_id))
    if lesson.status not in (*UNPROVEN, *RECALLED) or not _could_have_recurred(lesson, run):
        return _Update(lesson)
    lesson = lesson.replace(exposures=_unique(*lesson.exposures, run.run_id))
    if lesson.status in RECALLED:
        return _Update(lesson, tr("its trigger recurred in {run_id}", run_id=run.run_id))

    lesson = lesson.replace(status="probationary")
    if not run.succeeded or lesson.id in run.injected:
        return _Update(lesson, tr("its trigger recurred in {run_id}", run_id=run.run_id))

    lesson = lesson.replace(successes=_unique(*lesson.successes, run.run_id))
    successes = len(lesson.successes)
    age = datetime.fromisoformat(run.at) - datetime.fromisoformat(lesson.last_failed_at)
    if successes >= _THRESHOLDS.successes_to_expire and age >= timedelta(days=_THRESHOLDS.days_to_expire):
        return _Update(
            lesson.replace(status="expired"),
            tr("{successes} runs did without it in {days} days", successes=successes, days=age.days),
        )
    return _Update(lesson, tr("{run_id} succeeded without it", run_id=run.run_id))


def _judge_guard(lesson: Lesson, trial: GuardTried) -> _Update | Refusal:
    if lesson.status not in (*UNPROVEN, *PROVEN):
        return refuse(Code.GUARD_UNPROVEN, f"{lesson.id} is {lesson.status}.")
    failed_command = lesson.failure.command or ""
    if trial.command.split() == failed_command.split():
        return refuse(Code.GUARD_UNPROVEN, tr("That is the criterion's own check. A guard is a command of its own."))
    if len(trial.on_faulty) < _THRESHOLDS.guard_repeats or any(trial.on_faulty):
        return refuse(Code.GUARD_UNPROVEN, tr("The guard doesn't fail every time on the faulty code."))
    if len(trial.on_fixed) < _THRESHOLDS.guard_repeats or not all(trial.on_fixed):
        return refuse(Code.GUARD_UNPROVEN, tr("The guard doesn't pass every time on the code as it is now."))

    # The user's approval covers one command, so a compiled lesson that gets another guard is only verified again.
    is_approved_guard = lesson.status == "compiled" and lesson.guard == trial.command
    if lesson.status != "enforced" and not is_approved_guard:
        lesson = lesson.replace(status="verified")
    return _Update(
        lesson.replace(guard=trial.command), tr("its guard failed on the faulty code and passed on the fixed")
    )


def _curate(lesson: Lesson, lessons: Lessons, request: Curate) -> _Update | Refusal:
    text = (request.text or "").strip()
    match request.action:
        case "pin":
            if lesson.status not in ("verified", "enforced"):
                reason = tr(
                    "{lesson} is {status}. Only a verified lesson can be pinned.",
                    lesson=lesson.id,
                    status=lesson.status,
                )
                return refuse(Code.WRONG_STAGE, reason)
            return _Update(lesson.replace(status="enforced"), tr("pinned by the user"))
        case "compile":
            if lesson.status not in PROVEN or not text or text != lesson.guard:
                return refuse(Code.GUARD_UNPROVEN, tr("That is not the proven guard of {lesson}.", lesson=lesson.id))
            return _Update(lesson.replace(status="compiled"), tr("the user approved its guard"))
        case "edit":
            if not text:
                return refuse(Code.BAD_INPUT, tr("Give the rule's new text."))
            return _Update(lesson.replace(actual_rule=text, worded=True), tr("edited by the user"))
        case "supersede":
            if text not in lessons or text == lesson.id:
                return refuse(
                    Code.BAD_INPUT, tr("Name the other lesson that takes its place."), next="gee lessons list"
                )
            return _Update(
                lesson.replace(status="superseded", superseded_by=text), tr("superseded by {text}", text=text)
            )
        case "reject":
            return _Update(lesson.replace(status="rejected"), tr("rejected by the user"))
        case "deprecate":
            return _Update(lesson.replace(status="deprecated"), tr("deprecated by the user"))
