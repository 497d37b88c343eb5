"""A contract from an interview: out of the contract role's draft or, with no model, a skeleton."""

from typing import Any

from geness_protocols.contract import MAX_CRITERIA, Contract, Requirement
from geness_protocols.interview import Entry, Topic
from geness_protocols.literal_answers import command_in, globs_in
from geness_protocols.replies import ContractReply, DraftCriterion
from geness_protocols.task import Task

# Decisions on these are enforced by the contract's own fields. Any other needs a criterion.
_SELF_ENFORCING: tuple[Topic, ...] = ("scope", "non_goals", "verification")


def _decided(task: Task, *topics: Topic) -> list[Entry]:
    requirements = task.ledger.requirements if task.ledger else ()
    return [entry for entry in requirements if not topics or entry.topic in topics]


def _users_restatement(task: Task) -> str | None:
    return task.ledger.restatement if task.ledger and task.ledger.restated_by_user else None


def _from_ledger(task: Task, relevant_paths: tuple[str, ...] = ()) -> dict[str, Any]:
    """What no model gets to write: the user's decisions, the confirmed facts and the profile."""
    binding = [entry for entry in _decided(task) if entry.topic not in _SELF_ENFORCING]
    facts = [f"{fact.text} ({fact.source})" for fact in task.ledger.facts] if task.ledger else []
    restated = [Requirement(text=text)] if (text := _users_restatement(task)) else []
    return {
        "decisions": [*(Requirement(id=entry.id, text=entry.statement) for entry in binding), *restated],
        "context": {"relevant_paths": relevant_paths, "verified_facts": facts},
        "profile": task.profile,
    }


def _given(text: str | None) -> str | None:
    return text if text and text.strip() else None


def _criterion(draft: DraftCriterion) -> dict[str, Any]:
    command, manual = _given(draft.command), _given(draft.manual_procedure)
    start, ready = _given(draft.service_start), _given(draft.service_ready)
    acting = {
        "command": _given(draft.acting_command),
        "expect": _given(draft.acting_output_contains),
        "procedure": _given(draft.acting_procedure),
        "service": {"start": start, "ready": ready} if start and ready else None,
    }
    return draft.model_dump(include={"outcome", "required", "kind", "baseline", "artifacts", "source_refs"}) | {
        "mechanical": command and {"command": command, "expect": _given(draft.output_contains)},
        "acting": acting,
        "manual": manual and {"procedure": manual},
    }


def from_reply(task: Task, reply: ContractReply) -> Contract:
    rules = reply.model_dump(include={"allowed_scope", "forbidden_scope", "test_policy", "editable_tests", "network"})
    return Contract.model_validate(
        reply.model_dump(include={"goal", "non_goals", "constraints"})
        | _from_ledger(task, reply.relevant_paths)
        | {"acceptance_criteria": [_criterion(draft) for draft in reply.criteria[:MAX_CRITERIA]]}
        | {"execution": rules | {"prepare": _given(reply.prepare)}}
    )


def skeleton(task: Task) -> Contract:
    """The user's answers, word for word. QA names whatever is left to fill in."""

    def said(topic: Topic) -> list[str]:
        return [entry.text for entry in _decided(task, topic)]

    known = _from_ledger(task)
    outcome = next(iter(said("goal")), task.opening.title)
    goal = _users_restatement(task) or outcome
    command = next(filter(None, map(command_in, said("verification"))), None)
    criterion = {
        "outcome": outcome,
        "mechanical": command and {"command": command},
        "source_refs": [decision.id for decision in known["decisions"] if decision.id],
    }
    scope = next(filter(None, map(globs_in, said("scope"))), [])
    return Contract.model_validate(
        known
        | {"goal": goal, "acceptance_criteria": [criterion], "execution": {"allowed_scope": scope}}
        | {"non_goals": [entry.statement for entry in _decided(task, "non_goals")]}
        | {"constraints": [entry.statement for entry in _decided(task, "constraints")]}
    )
