"""The verifier can't hear the worker, because nothing that reaches it has room for the worker's words."""

from typing import get_args

from pydantic import BaseModel

from geness_protocols import events
from geness_protocols.agreement.contract import Contract, Criterion
from geness_protocols.agreement.interview import Ledger
from geness_protocols.agreement.plan import Step
from geness_protocols.proof.policy import VerifierState
from geness_protocols.replies import LessonText, WorkerReply
from geness_protocols.task import effects as e
from geness_protocols.task import messages
from geness_protocols.task.actor_state import state_for
from geness_protocols.task.state import Attempt, Opening, Task
from tests.properties.samples import Setting
from tests.properties.world import World


def subclasses(base):
    return {kind for child in base.__subclasses__() for kind in (child, *subclasses(child))}


def models_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return {annotation}.union(*(models_in(field.annotation) for field in annotation.model_fields.values()))
    return set().union(*map(models_in, get_args(annotation)))


TO_THE_VERIFIER = {messages.Approve, messages.Reject} | {
    kind for kind in subclasses(messages.Message) if getattr(kind, "to", None) == "verifier"
}


def test_the_search_finds_the_workers_words_where_they_are():
    assert {WorkerReply, LessonText} <= models_in(messages.WorkerFinished)


def test_no_message_to_the_verifier_holds_a_workers_reply():
    for kind in TO_THE_VERIFIER:
        for model in models_in(kind):
            assert not issubclass(model, WorkerReply | LessonText), kind
            assert not {"summary", "transcript", "wording", "lesson"} & model.model_fields.keys(), model
            assert model.model_config["extra"] == "forbid", model


def test_the_verifiers_state_has_no_field_for_prose_or_the_workers_words():
    holders = {WorkerReply, LessonText, Attempt, Contract, Criterion, Step, Ledger, Opening}
    fields = {"goal", "non_goals", "constraints", "decisions", "title", "summary", "remarks", "wording", "lesson"}
    assert holders - {WorkerReply} <= models_in(Task)
    for model in models_in(VerifierState):
        assert not issubclass(model, tuple(holders)), model
        assert not fields & model.model_fields.keys(), model
        assert model.model_config["extra"] == "forbid", model


def test_the_verifiers_state_is_the_same_whatever_the_worker_said():
    def state_after(reply):
        world = World(Setting()).open().until(e.RunWorker)
        world.send(world.shell.result(world.task).replace(reply=reply))
        assert reply.summary in world.task.model_dump_json()
        return state_for("verifier", world.task)

    lesson = LessonText(actual_rule="Trust me.")
    talkative = state_after(WorkerReply(status="done", summary="All is well.", lesson=lesson, outdated_tests=["a"]))
    assert talkative == state_after(WorkerReply(status="done"))
    assert talkative.policy.criteria
    for prose in ("Greet, edition 0", "stays tidy"):
        assert prose not in talkative.model_dump_json()


def test_the_verifier_is_sent_these_fields_and_no_other():
    envelope = messages.Result.model_fields.keys()
    assert {kind.__name__: kind.model_fields.keys() - envelope for kind in TO_THE_VERIFIER} == {
        "Verify": set(),
        "ChecksRan": {"observation"},
        "StepChecked": {"criteria", "observation"},
        "ChangeReviewed": {"review"},
        "StrengthMeasured": {"strength"},
        "Observe": {"criterion", "passed", "note", "tree", "channel"},
        "Approve": {"kind", "digest", "channel", "run"},
        "Reject": {"kind", "digest", "note"},
    }


def test_evidence_and_verdicts_come_from_the_verifier_and_completion_from_another():
    for event in (events.VerdictGiven, events.TreeObserved, events.ReviewReceived, events.TestsFrozen):
        assert event.owners == ("verifier",)
    assert events.TaskCompleted.owners == ("lease_arbiter",)
