"""`gee route`, and acting on a sentence."""

from collections.abc import Callable

from geness.problem import Problem, bad_input, clear
from geness.service import config, lessons, run_control, setup, stages, status, task_queries
from geness.service.answers import Answer, guarded
from geness.service.session import Caller
from geness_protocols import intents
from geness_protocols.lifecycle import Code

# A sentence never approves, rejects, cancels or prunes.
_ACTIONS: dict[str, Callable[[Caller], Answer]] = {
    "setup": lambda caller: setup.setup(caller.root),
    "config": lambda caller: config.show(caller.root),
    "brief": lambda caller: stages.brief(caller, None),
    "contract": lambda caller: stages.contract(caller, None),
    "plan": lambda caller: stages.plan(caller, None),
    "impl": lambda caller: run_control.resume(caller, None),
    "verify": lambda caller: run_control.verify(caller, None),
    "done": lambda caller: run_control.done(caller, None),
    "resume": lambda caller: run_control.resume(caller, None),
    "pause": lambda caller: run_control.pause(caller, None),
    "reopen": lambda caller: run_control.reopen(caller, None, "contract"),
    "status": lambda caller: status.status(caller.root),
    "tasks": lambda caller: status.tasks(caller.root),
    "lessons": lambda caller: lessons.every(caller.root),
    "handoff": lambda caller: task_queries.handoff(caller.root, None, "issue"),
    "trace": lambda caller: task_queries.trace(caller.root, None, False, None, "text"),
}
_DESCRIPTIONS = {intent.name: intent.description for intent in intents.INTENTS}


def route(sentence: str) -> Answer:
    if not sentence.strip():
        raise bad_input("Say what you want, in a sentence.", next="gee --help")
    found = intents.route(sentence)
    shown: Answer = {"intent": found.intent, "candidates": list(found.candidates), "matched": list(found.matched)}
    if found.intent is None:
        choices = [f"gee {name}: {_DESCRIPTIONS[name]}" for name in found.candidates]
        raise Problem(
            Code.ROUTE_CHOICE_REQUIRED, "Which do you mean?", *choices, next=f"gee {found.candidates[0]}", route=shown
        )
    return clear(f"{found.intent}: {_DESCRIPTIONS[found.intent]}", next=f"gee {found.intent}", route=shown)


def obey(caller: Caller, sentence: str, chosen: str | None = None) -> Answer:
    """`chosen` is the user's pick among the candidates."""
    found = intents.route(sentence)
    shown: Answer = (
        {"intent": chosen, "candidates": list(found.candidates), "matched": []} if chosen else route(sentence)["route"]
    )
    intent, record = str(shown["intent"]), f"{shown['intent']}: {', '.join(found.matched) or 'chosen by the user'}"
    if intent not in _ACTIONS:
        raise Problem(
            Code.USER_APPROVAL_REQUIRED,
            f"A sentence can't {intent}. Type the command.",
            next=f"gee {intent}",
            route=shown,
        )
    if found.request and intent == "contract" == found.candidates[-1]:
        answer = guarded(lambda: stages.short_contract(caller, sentence, record))
    elif intent == "brief" and found.request:
        answer = guarded(lambda: stages.brief(caller, sentence, routed_from=record))
    else:
        answer = guarded(lambda: _ACTIONS[intent](caller))
    return answer | {"route": shown}
