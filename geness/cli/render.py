"""An answer as text for a person, or as JSON."""

import json
import os
import sys
from collections.abc import Iterable, Iterator
from typing import Any

from geness.service.answers import Answer, exit_code
from geness.text import clipped, visible, width

_COLOURS = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}
_MARKS = {"PASS": ("✓", "green"), "FAIL": ("✗", "red"), "INDETERMINATE": ("?", "yellow"), "NOT_RUN": ("·", "dim")}
_STATUS = {"COMPLETED": "green", "BLOCKED": "red", "FAILED": "red", "CANCELLED": "dim", "PAUSED": "yellow"}
_AFTER = {"brief": "contract", "contract": "plan", "plan": "impl", "impl": "verify", "verify": "done"}


def paint(text: str, colour: str) -> str:
    plain = not sys.stdout.isatty() or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return text if plain or not text else f"\x1b[{_COLOURS[colour]}m{text}\x1b[0m"


def columns() -> int:
    return max(40, min(100, os.get_terminal_size().columns or 80)) if sys.stdout.isatty() else 80


def wrapped(text: str, indent: int = 0, first: str = "") -> str:
    """Broken between words, and never inside one, so that a path or a digest can be copied."""
    lines, room = [""], columns() - indent
    for word in visible(text).split(" "):
        if lines[-1] and width(lines[-1]) + 1 + width(word) > room:
            lines.append(word)
        else:
            lines[-1] += f" {word}" if lines[-1] else word
    return (first or " " * indent) + ("\n" + " " * indent).join(lines)


def rows(pairs: Iterable[tuple[str, str]]) -> Iterator[str]:
    pairs = list(pairs)
    widest = max((width(label) for label, _ in pairs), default=0)
    for label, text in pairs:
        tight = text.startswith("sha256:") and widest + 4 + len(text) > columns()
        gap = " " * (1 if tight else widest - width(label) + 2)
        yield wrapped(text, widest + 4, f"  {paint(visible(label), 'cyan')}{gap}")


def marked(verdict: str, label: str, text: str) -> str:
    return wrapped(text, width(label) + 6, f"  {paint(*_MARKS[verdict])} {visible(label)}  ").rstrip()


def progress_line(answer: Answer) -> str:
    task = answer["task"]
    state, running = task["state"], task["doing"] and task["running"]
    needs_user = answer.get("pending") or answer.get("interview") or answer.get("decision") == "HOLD" or task["doing"]
    status = state.lower() if state in _STATUS else "running" if running else "attention" if needs_user else "ready"
    step = _AFTER.get(task["stage"]) if running else (answer["next"] or " ").split(" ")[1]
    passed = sum(criterion["verdict"] == "PASS" for criterion in task["criteria"])
    parts = [
        f"Stage: {task['stage']}",
        *([f"Progress: AC {passed}/{len(task['criteria'])}"] if task["criteria"] else []),
    ]
    parts += [f"Status: {paint(status, _STATUS.get(state, 'bold'))}", *([f"Next: {step}"] if step else [])]
    return " / ".join(parts)


def cost(usage: dict[str, Any]) -> str:
    tokens = usage["input_tokens"] + usage["output_tokens"]
    return f"{tokens:,} tokens" * bool(tokens) + (
        f", ${usage['microdollars'] / 1e6:.2f}" if usage["microdollars"] else ""
    )


def _task(answer: Answer) -> Iterator[str]:
    task = answer["task"]
    yield paint(wrapped(task["title"]), "bold")
    attempts = f"attempt {task['attempts']}/{task['max_attempts']}" if task["attempts"] and task["max_attempts"] else ""
    yield paint(" · ".join(filter(None, [task["id"], task["state"], attempts, cost(task["usage"])])), "dim")
    yield progress_line(answer)
    if task["verdict"]:
        yield from (marked(c["verdict"], c["id"], f"{c['verdict']} {c['reason']}") for c in task["criteria"])


def question(interview: dict[str, Any]) -> Iterator[str]:
    if asked := interview["question"]:
        lane = f" ({asked['lane']}, {asked['severity']})" if asked["lane"] else ""
        yield paint(wrapped(", ".join(interview["left"]), 6, "Left: "), "dim")
        yield wrapped(asked["text"] + lane, len(asked["id"]) + 1, paint(asked["id"], "cyan") + " ")
        yield from [paint(wrapped(f"Recommended: {asked['recommended']}", 6), "dim")] if asked["recommended"] else []


def _interview(answer: Answer) -> Iterator[str]:
    interview = answer["interview"]
    yield from question(interview)
    if interview["question"]:
        yield paint(f'      To answer outside the prompts: gee answer {interview["question"]["id"]} "..."', "dim")
    elif (answer.get("pending") or {}).get("kind") == "restatement" and not answer.get("details"):
        yield from rows([("In short", interview["restatement"])])


def _checks(lines: list[dict[str, str]]) -> Iterator[str]:
    for task in dict.fromkeys(line["task"] for line in lines):
        yield paint(visible(task), "bold")
        yield from (marked(line["verdict"], line["subject"], line["reason"]) for line in lines if line["task"] == task)


def _setup(setup: dict[str, Any]) -> Iterator[str]:
    for check in setup["checks"]:
        told = ". ".join(filter(None, [check["detail"], check["remedy"]]))
        yield marked("PASS" if check["ok"] else "INDETERMINATE", check["name"].ljust(8), told)
    yield paint(setup["state"], "green" if setup["state"] == "SETUP_READY" else "red")


def _verdict(answer: Answer) -> Iterator[str]:
    reasons, blocker = list(answer["reasons"]), (answer.get("task") or {}).get("blocker")
    if answer["decision"] == "HOLD":
        yield paint(
            f"HOLD {answer['code']}" if exit_code(answer) == 1 else "Error",
            "yellow" if exit_code(answer) == 1 else "red",
        )
        reasons = [] if answer.get("checks") or answer.get("setup") else reasons
    if blocker and blocker["reason"] in reasons:
        reasons += [
            blocker["action"],
            *([f"The output: gee evidence {blocker['evidence']}"] if blocker["evidence"] else []),
        ]
    yield from (wrapped(reason, 2 * (answer["decision"] == "HOLD")) for reason in reasons)
    if answer["next"]:
        yield f"Next: {paint(visible(answer['next']), 'bold')}"


def text(answer: Answer, closing: bool = True) -> str:
    """Without `closing`, the verdict and the next step are left for a prompt to take their place."""
    tasks = [(t["id"], f"{t['state']:<13} {clipped(t['title'], 60)}") for t in answer.get("tasks") or []]
    lessons = [(each["id"], f"{each['status']}: {each['actual_rule']}") for each in answer.get("lessons") or []]
    blocks = [
        _task(answer) if answer.get("task") else [],
        _setup(answer["setup"]) if answer.get("setup") else [],
        _checks(answer.get("checks") or []),
        rows([*tasks, *lessons, *(answer.get("details") or [])]),
        _interview(answer) if answer.get("interview") and closing else [],
        [visible(answer["text"], keep="\n\t").rstrip()] if answer.get("text") else [],
        map(visible, answer.get("paths") or []),
        [paint(wrapped(f"Note: {warning}"), "yellow") for warning in answer.get("warnings") or []],
        _verdict(answer) if closing else [],
    ]
    return "\n\n".join(filter(None, ("\n".join(block) for block in blocks)))


def emit(answer: Answer, as_json: bool, bare: bool = False) -> int:
    """Prints an answer, and gives its exit code. With `bare`, stdout gets only its text, for a pipe."""
    if as_json:
        print(json.dumps(answer, ensure_ascii=False))
    elif bare and answer.get("text") is not None:
        print(visible(answer["text"], keep="\n\t").rstrip())
        for note in (*(answer.get("warnings") or []), *answer["reasons"]):
            print(visible(note), file=sys.stderr)
    else:
        print(text(answer), file=sys.stderr if exit_code(answer) > 1 else sys.stdout)
    return exit_code(answer)
