"""Prints an answer, as text for a person or as JSON."""

import json
import sys
from collections.abc import Iterator

from geness.reports.answer import (
    DIGEST_LABEL,
    Answer,
    BlockerData,
    CheckLineData,
    InterviewData,
    Row,
    RunData,
    TaskData,
    UsageData,
    exit_code,
    is_error,
)
from geness.reports.next_step import command_of
from geness.reports.runs_table import IF_IT_IS_MEANT, cell_text, rows_of, trailers_of
from geness.reports.style import Style, padded, result_line, styled, table, wrapped
from geness.text import clipped, visible, width
from geness_protocols.wording import tr, tr_noop

# The states that the progress line shows by their own name.
_STATE_STYLES: dict[str, Style] = {
    "COMPLETED": "green",
    "BLOCKED": "red",
    "FAILED": "red",
    "CANCELLED": "dim",
    "PAUSED": "yellow",
}
_COMMAND_LABELS = ("Checks", "Probes")
_STAGES_WITH_VERDICTS = ("impl", "verify", "done")
_FOLLOWING_STAGE = {"brief": "contract", "contract": "plan", "plan": "impl", "impl": "verify", "verify": "done"}


def _progress_line(task: TaskData, activity: str, step: str | None) -> str:
    parts = [tr("Stage: {stage}", stage=task["stage"])]
    if task["criteria"]:
        passed = sum(criterion["verdict"] == "PASS" for criterion in task["criteria"])
        parts.append(tr("Progress: AC {passed}/{count}", passed=passed, count=len(task["criteria"])))
    state = task["state"]
    status = styled(tr(state.lower()), _STATE_STYLES[state]) if state in _STATE_STYLES else styled(activity, "bold")
    parts.append(tr("Status: {status}", status=status))
    if step:
        parts.append(tr("Next: {step}", step=step))
    return " / ".join(parts)


def running_line(task: TaskData) -> str:
    """Returns the progress line of a task whose work is under way."""
    return _progress_line(task, tr("running"), _FOLLOWING_STAGE.get(task["stage"]))


def _idle_line(answer: Answer, task: TaskData) -> str:
    needs_user = answer.get("pending") or answer.get("interview") or answer["decision"] == "HOLD" or task["doing"]
    activity = tr("attention") if needs_user else tr("ready")
    return _progress_line(task, activity, command_of(answer["next"]))


def cost(usage: UsageData) -> str:
    parts = []
    tokens = usage["input_tokens"] + usage["output_tokens"]
    if tokens:
        parts.append(tr("{tokens} tokens", tokens=f"{tokens:,}"))
    if usage["microdollars"]:
        parts.append(f"${usage['microdollars'] / 1e6:.2f}")
    return ", ".join(parts)


def _task_lines(answer: Answer, verbose: bool) -> Iterator[str]:
    task = answer.get("task")
    if not task:
        return
    yield styled(wrapped(task["title"]), "bold")

    facts: list[str] = [task["id"], task["state"]] if verbose else [task["state"]]
    if task["attempts"] and task["max_attempts"]:
        facts.append(
            tr("attempt {attempts}/{max_attempts}", attempts=task["attempts"], max_attempts=task["max_attempts"])
        )
    spent = cost(task["usage"])
    if spent:
        facts.append(spent)
    yield styled(" · ".join(facts), "dim")

    if task["running"]:
        yield running_line(task)
    else:
        yield _idle_line(answer, task)
    if task["verdict"] and "report" not in answer:
        for criterion in task["criteria"]:
            yield result_line(criterion["verdict"], criterion["id"], f"{criterion['verdict']} {criterion['reason']}")


def _report_lines(answer: Answer, verbose: bool) -> Iterator[str]:
    report = answer.get("report")
    if not report:
        return
    yield styled(tr("Report: {stage}", stage=report["stage"]), "bold")
    name_width = max((width(item["name"]) for item in report["items"]), default=0)
    for item in report["items"]:
        text = item["text"]
        if report["stage"] in _STAGES_WITH_VERDICTS:
            text = f"{item['result']} {text}"
        yield result_line(item["result"], item["name"].ljust(name_width), text)
    rows = [
        (tr_noop("Summary"), " ".join(report["summary"])),
        (tr_noop("Used"), ", ".join(map(tr, report["used"]))),
        (tr_noop("Not used"), ", ".join(map(tr, report["not_used"])) if verbose else ""),
        (tr_noop("Recommended"), "; ".join(report["recommended"])),
        (tr_noop("Saved"), report["saved"] or ""),
        (tr_noop("Next stage"), report["next"] or ""),
    ]
    shown_in_details = {text for _, text in answer.get("details", ())}
    yield from table((label, text) for label, text in rows if text and text not in shown_in_details)


def _setup_lines(answer: Answer) -> Iterator[str]:
    setup = answer.get("setup")
    if not setup:
        return
    shown_remedies: list[str] = []
    for check in setup["checks"]:
        # A profile's remedy repeats those of its hosts, which stand just above it.
        remedy = check["remedy"] or ""
        for shown in shown_remedies:
            remedy = remedy.replace(f"{shown} ", "")
        if check["remedy"]:
            shown_remedies.append(check["remedy"])
        sentences = filter(None, [check["detail"], remedy])
        yield result_line("PASS" if check["ok"] else "INDETERMINATE", check["name"].ljust(8), ". ".join(sentences))
    yield styled(setup["state"], "green" if setup["state"] == "SETUP_READY" else "red")


def _run_cell(run: RunData | None, room: int = 0) -> str:
    text = visible(cell_text(run))
    padding = " " * (room - width(text))
    if run is None:
        return styled(text, "dim") + padding
    if run["passed"]:
        return styled(text, "green") + padding
    return styled(text, "red") + padding


def _runs_lines(answer: Answer) -> Iterator[str]:
    """Yields a table for each test command, with a row for the tests and a column for the code."""
    label_width = width(tr("old tests"))
    for position, runs in enumerate(answer.get("runs") or []):
        rows = rows_of(runs)
        old_code = tr("old code")
        room = max(width(old_code), *(width(cell_text(row.old_code)) for row in rows))
        if position:
            yield ""
        yield wrapped(runs["command"], 4, "  $ ")
        yield styled(f"{'':{label_width + 7}}{padded(old_code, room)}    {tr('new code')}", "dim")
        for row in rows:
            label = styled(padded(tr(row.tests), label_width), "dim")
            yield f"    {label}   {_run_cell(row.old_code, room)}    {_run_cell(row.new_code)}"


def _label(check: CheckLineData) -> str:
    """Beside a tick, the name of a fault would read as if the fault had been found."""
    if check["verdict"] == "PASS" and check["subject"] == "weakened":
        return tr("none weakened")
    if check["verdict"] == "PASS" and check["subject"] == "hard-coded":
        return tr("not hard-coded")
    return tr(check["subject"])


def _way_through_lines(answer: Answer) -> Iterator[str]:
    trailers = trailers_of(answer.get("checks") or [])
    if trailers:
        yield wrapped(tr(IF_IT_IS_MEANT))
        yield from (f"  {visible(trailer)}" for trailer in trailers)
    if answer["next"] and trailers:
        yield tr("Or, for this run only: {next}", next=visible(answer["next"]))
    elif answer["next"]:
        yield tr("Next: {styled}", styled=styled(visible(answer["next"]), "bold"))


def _check_lines(answer: Answer) -> Iterator[str]:
    lines_by_task: dict[str, list[str]] = {}
    checks = answer.get("checks") or []
    label_width = max((width(_label(check)) for check in checks), default=0)
    for check in checks:
        line = result_line(check["verdict"], padded(_label(check), label_width), check["reason"])
        lines_by_task.setdefault(check["task"], []).append(line)
    for task, lines in lines_by_task.items():
        yield styled(visible(task), "bold")
        yield from lines


def _rows(answer: Answer, verbose: bool) -> Iterator[Row]:
    for task in answer.get("tasks") or []:
        yield task["id"], f"{task['state']:<13} {clipped(task['title'], 60)}"
    for lesson in answer.get("lessons") or []:
        yield lesson["id"], f"{lesson['status']}: {lesson['actual_rule']}"
    yield from (row for row in answer.get("details") or [] if verbose or row[0] != DIGEST_LABEL)


def question_lines(interview: InterviewData) -> Iterator[str]:
    question = interview["question"]
    if question is None:
        return
    prefix = tr("Left:") + " "
    left = [f"{name} {tr(topic)}" for name, topic in map(str.split, interview["left"])]
    yield styled(wrapped(", ".join(left), width(prefix), prefix), "dim")
    text = question["text"]
    if question["lane"]:
        text += " " + tr("(found by the audit, {severity})", severity=question["severity"])
    yield wrapped(text, len(question["id"]) + 1, styled(question["id"], "cyan") + " ")
    if question["recommended"]:
        yield styled(wrapped(tr("Recommended: {recommended}", recommended=question["recommended"]), 6), "dim")


def _interview_lines(answer: Answer) -> Iterator[str]:
    interview = answer.get("interview")
    if not interview:
        return
    question = interview["question"]
    pending = answer.get("pending")
    if question:
        yield from question_lines(interview)
        yield styled(
            wrapped(tr('To answer outside the prompts: gee answer {question} "..."', question=question["id"]), 6), "dim"
        )
    elif pending and pending["kind"] == "restatement" and not answer.get("details"):
        yield from table([(tr_noop("In short"), interview["restatement"] or "")])


def _safe_text(text: str) -> str:
    return visible(text, keep="\n\t").rstrip()


def _text_lines(answer: Answer) -> Iterator[str]:
    text = answer.get("text")
    if text:
        yield _safe_text(text)


def warning_lines(answer: Answer) -> Iterator[str]:
    for warning in answer.get("warnings") or []:
        yield styled(wrapped(tr("Note: {warning}", warning=warning)), "yellow")


def _reported_blocker(answer: Answer) -> BlockerData | None:
    """Returns the task's blocker if that is what the answer's reasons report, as opposed to a refusal."""
    task = answer.get("task")
    if not task or not task["blocker"] or not answer["reasons"]:
        return None
    blocker = task["blocker"]
    blocker_code = "MEMORY_UNAVAILABLE" if blocker["category"] == "memory" else "TASK_BLOCKED"
    if answer["code"] in (None, blocker_code):
        return blocker
    return None


def _without_what_the_blocker_says(answer: Answer) -> Answer:
    """Leaves out a decision's list of changes or findings if the blocker's reason holds all of it."""
    task = answer.get("task")
    pending = answer.get("pending")
    if not task or not task["blocker"] or not pending:
        return answer
    unsaid = [row for row in answer.get("details") or [] if row[1] not in task["blocker"]["reason"]]
    if all(text == pending["digest"] for _, text in unsaid):
        return {**answer, "details": unsaid}
    return answer


def _outcome_lines(answer: Answer, verbose: bool) -> Iterator[str]:
    reasons = list(answer["reasons"])
    indent = 0
    if answer["decision"] == "HOLD":
        indent = 2
        if is_error(answer):
            yield styled(tr("Error"), "red")
        elif verbose:
            yield styled(f"HOLD {answer['code']}", "yellow")
        else:
            yield styled("HOLD", "yellow")
        if answer.get("checks") or answer.get("setup"):
            reasons = []  # Their own lines have already given the reasons.

    blocker = _reported_blocker(answer)
    if blocker:
        reasons.append(blocker["action"])
        if blocker["evidence"]:
            reasons.append(tr("The output: gee evidence {evidence}", evidence=blocker["evidence"]))
    for reason in reasons:
        yield wrapped(reason, indent)
    if answer["next"]:
        yield tr("Next: {styled}", styled=styled(visible(answer["next"]), "bold"))


def screen(answer: Answer, before_prompt: bool = False, verbose: bool = False, folds: bool = False) -> str:
    """Returns an answer as text. Before a prompt, it leaves out the question, the outcome and the next step.

    Ids, digests and codes need `verbose`. With `folds`, a long command is cut to one line.
    """
    if before_prompt or _reported_blocker(answer):
        answer = _without_what_the_blocker_says(answer)
    blocks = [
        _task_lines(answer, verbose),
        _report_lines(answer, verbose),
        _setup_lines(answer),
        _runs_lines(answer),
        _check_lines(answer),
        table(_rows(answer, verbose), _COMMAND_LABELS if folds else ()),
    ]
    if not before_prompt:
        blocks.append(_interview_lines(answer))
    blocks += [_text_lines(answer), map(visible, answer.get("paths") or []), warning_lines(answer)]
    if "summary" in answer:
        verdict = styled(wrapped(answer["summary"]), "green" if answer["decision"] == "CLEAR" else "red")
        blocks += [_way_through_lines(answer), iter([verdict])]
    elif not before_prompt:
        blocks.append(_outcome_lines(answer, verbose))
    paragraphs = ["\n".join(block) for block in blocks]
    return "\n\n".join(filter(None, paragraphs))


def print_answer(answer: Answer, as_json: bool, text_only: bool = False, verbose: bool = False) -> int:
    """Prints an answer and returns its exit code.

    With `text_only`, stdout gets nothing but the answer's `text`, so that it can be piped into a file or a program.
    """
    text = answer.get("text")
    if as_json:
        print(json.dumps(answer, ensure_ascii=False))
    elif text_only and text is not None:
        print(_safe_text(text))
        warnings = answer.get("warnings") or []
        for note in warnings + answer["reasons"]:
            print(visible(note), file=sys.stderr)
    elif is_error(answer):
        print(screen(answer), file=sys.stderr)
    else:
        print(screen(answer, verbose=verbose))
    return exit_code(answer)
