"""`gee route`, and running the command that a sentence means."""

import shlex
from contextlib import suppress

from geness.clock import now
from geness.commands.agree import interviews, stages
from geness.commands.build import run_control
from geness.commands.faults import call_safely
from geness.commands.inspect import handoff, status, task_queries
from geness.commands.maintain import lessons
from geness.commands.session import Caller, writable
from geness.commands.start import config, setup
from geness.commands.task_lookup import find_task
from geness.problem import Problem, bad_input, clear
from geness.process.secrets import Redactor
from geness.reports.answer import Answer, RouteData, RoutedSentenceData
from geness.store import routes
from geness.text import clipped
from geness_protocols.task import intents
from geness_protocols.task.lifecycle import Code
from geness_protocols.wording import tr, tr_noop

CHOICE_QUESTION = tr_noop("Which do you mean?")
_LONGEST_RECORDED_SENTENCE = 2000
_DESCRIPTIONS = {intent.name: intent.description for intent in intents.INTENTS}


def describe_choice(intent: str) -> str:
    return f"gee {intent}: {tr(_DESCRIPTIONS[intent])}"


def is_clear_request(sentence: str) -> bool:
    return intents.is_clear_request(sentence)


def _route_data(found: intents.Route) -> RouteData:
    return {"intent": found.intent, "candidates": list(found.candidates), "matched": list(found.matched)}


def _require_intent(sentence: str, found: intents.Route) -> str:
    if not sentence.strip():
        raise bad_input(tr("Say what you want, in a sentence."), next="gee --help")
    if found.intent is None:
        choices = [describe_choice(intent) for intent in found.candidates]
        step = f"gee {found.candidates[0]}"
        raise Problem(Code.ROUTE_CHOICE_REQUIRED, tr(CHOICE_QUESTION), *choices, next=step, route=_route_data(found))
    return found.intent


def route(sentence: str) -> Answer:
    """Says which command a sentence means, without running it."""
    found = intents.route(sentence)
    intent = _require_intent(sentence, found)
    return clear(f"{intent}: {tr(_DESCRIPTIONS[intent])}", next=f"gee {intent}", route=_route_data(found))


def run_sentence(
    caller: Caller, name: str | None, sentence: str, chosen: str | None = None, may_start_task: bool = True
) -> Answer:
    """Runs the command that a sentence means. `chosen` is the user's pick, if it could mean several."""
    found = intents.route(sentence)
    wanted = chosen or found.intent
    # The last candidate is the command that would start the new work which the sentence describes.
    drafts_new_task = found.request and wanted == "contract" and found.candidates[-1] == "contract"
    starts_task = drafts_new_task or (found.request and wanted == "brief")
    routed = _routed_sentence(sentence, found, chosen)
    if sentence.strip() and not starts_task:
        _record(caller, name, routed)

    intent = chosen or _require_intent(sentence, found)
    if starts_task and not may_start_task:
        raise _only_a_suggestion(sentence, found)
    routed_from = f"{intent}: {', '.join(found.matched) or 'chosen by the user'}"
    if drafts_new_task:
        answer = call_safely(stages.contract_from_sentence, caller, sentence, routed_from)
    elif starts_task:
        answer = call_safely(interviews.brief, caller, None, sentence, routed_from)
    else:
        answer = call_safely(_run_command, caller, name, intent)
    task = answer.get("task")
    if starts_task and task:
        _record(caller, task["id"], routed, opened_task=True)

    answer["route"] = _route_data(found)
    if chosen:
        answer["route"].update({"intent": chosen, "matched": []})
    return answer


def _only_a_suggestion(sentence: str, found: intents.Route) -> Problem:
    """A guess must not create a task and call a model where nobody is there to stop it."""
    command = "do" if is_clear_request(sentence) else "brief"
    reason = tr("That reads as new work. With no terminal, a sentence starts no task, so name the command.")
    step = shlex.join(["gee", command, sentence])
    return Problem(Code.ROUTE_CHOICE_REQUIRED, reason, next=step, route=_route_data(found))


def _routed_sentence(sentence: str, found: intents.Route, chosen: str | None) -> RoutedSentenceData:
    return {
        "at": now(),
        "sentence": sentence,
        "intent": chosen or found.intent,
        "candidates": list(found.candidates),
        "matched": list(found.matched),
        "chosen": chosen is not None,
        "after_seq": 0,
    }


def _record(caller: Caller, name: str | None, routed: RoutedSentenceData, opened_task: bool = False) -> None:
    """Logs a sentence under the task that it is about. A project that is not set up has nowhere to log it."""
    try:
        workspace = writable(caller, stage=False)
    except Problem:
        return
    task_id = None
    with suppress(Problem):
        view = find_task(workspace, name)
        task_id = view["task"]["id"]
        if not opened_task:
            routed["after_seq"] = view["seq"]
    without_secrets = Redactor.of(workspace.root).text(routed["sentence"])
    routed["sentence"] = clipped(without_secrets, _LONGEST_RECORDED_SENTENCE).encode(errors="replace").decode()
    routes.record(workspace, task_id, routed)


def _run_command(caller: Caller, name: str | None, intent: str) -> Answer:
    """Runs the command with no options. A sentence never approves, rejects, cancels or prunes."""
    answer: Answer
    match intent:
        case "setup":
            answer = setup.setup(caller.root)
        case "config":
            answer = config.show(caller.root)
        case "brief":
            answer = interviews.brief(caller, name)
        case "contract":
            answer = stages.contract(caller, name)
        case "plan":
            answer = stages.plan(caller, name)
        case "impl" | "resume":
            answer = run_control.resume(caller, name)
        case "verify":
            answer = run_control.verify(caller, name)
        case "done":
            answer = run_control.done(caller, name)
        case "pause":
            answer = run_control.pause(caller, name)
        case "reopen":
            answer = run_control.reopen(caller, name, "contract")
        case "status":
            answer = status.status(caller.root, name)
        case "tasks":
            answer = status.tasks(caller.root)
        case "lessons":
            answer = lessons.every(caller.root)
        case "handoff":
            answer = handoff.handoff(caller.root, name)
        case "trace":
            answer = task_queries.trace(caller.root, name, "text")
        case _:
            reason = tr("A sentence can't {intent}. Type the command.", intent=intent)
            raise Problem(Code.USER_APPROVAL_REQUIRED, reason, next=f"gee {intent}")
    return answer
