"""`gee route`, and running the command that a sentence means."""

from geness.answer import Answer, RouteData
from geness.problem import Problem, bad_input, clear
from geness.service import config, interviews, lessons, run_control, setup, stages, status, task_queries
from geness.service.faults import call_safely
from geness.service.session import Caller
from geness_protocols import intents
from geness_protocols.lifecycle import Code

CHOICE_QUESTION = "Which do you mean?"
_DESCRIPTIONS = {intent.name: intent.description for intent in intents.INTENTS}


def describe_choice(intent: str) -> str:
    return f"gee {intent}: {_DESCRIPTIONS[intent]}"


def is_clear_request(sentence: str) -> bool:
    return intents.is_clear_request(sentence)


def _route_data(found: intents.Route) -> RouteData:
    return {"intent": found.intent, "candidates": list(found.candidates), "matched": list(found.matched)}


def _require_intent(sentence: str, found: intents.Route) -> str:
    if not sentence.strip():
        raise bad_input("Say what you want, in a sentence.", next="gee --help")
    if found.intent is None:
        choices = [describe_choice(intent) for intent in found.candidates]
        step = f"gee {found.candidates[0]}"
        raise Problem(Code.ROUTE_CHOICE_REQUIRED, CHOICE_QUESTION, *choices, next=step, route=_route_data(found))
    return found.intent


def route(sentence: str) -> Answer:
    """Says which command a sentence means, without running it."""
    found = intents.route(sentence)
    intent = _require_intent(sentence, found)
    return clear(f"{intent}: {_DESCRIPTIONS[intent]}", next=f"gee {intent}", route=_route_data(found))


def run_sentence(caller: Caller, name: str | None, sentence: str, chosen: str | None = None) -> Answer:
    """Runs the command that a sentence means. `chosen` is the user's pick, if it could mean several."""
    found = intents.route(sentence)
    intent = chosen or _require_intent(sentence, found)
    routed_from = f"{intent}: {', '.join(found.matched) or 'chosen by the user'}"
    if found.request and intent == "contract" and found.candidates[-1] == "contract":
        # The last candidate is the command that would start the new work which the sentence describes.
        answer = call_safely(stages.contract_from_sentence, caller, sentence, routed_from)
    elif found.request and intent == "brief":
        answer = call_safely(interviews.brief, caller, None, sentence, routed_from)
    else:
        answer = call_safely(_run_command, caller, name, intent)

    answer["route"] = _route_data(found)
    if chosen:
        answer["route"].update({"intent": chosen, "matched": []})
    return answer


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
            answer = task_queries.handoff(caller.root, name)
        case "trace":
            answer = task_queries.trace(caller.root, name, "text")
        case _:
            reason = f"A sentence can't {intent}. Type the command."
            raise Problem(Code.USER_APPROVAL_REQUIRED, reason, next=f"gee {intent}")
    return answer
