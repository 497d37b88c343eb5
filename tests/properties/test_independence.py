"""The verifier can't hear the worker, because nothing that reaches it has room for the worker's words."""

from typing import get_args

from pydantic import BaseModel

from geness_protocols import events, messages
from geness_protocols.replies import LessonText, WorkerReply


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


def test_the_verifier_is_sent_these_fields_and_no_other():
    envelope = messages.Result.model_fields.keys()
    assert {kind.__name__: kind.model_fields.keys() - envelope for kind in TO_THE_VERIFIER} == {
        "Verify": set(),
        "ChecksRan": {"observation"},
        "ChangeReviewed": {"review"},
        "Observe": {"criterion", "passed", "note", "tree", "channel"},
        "Approve": {"kind", "digest", "channel", "run"},
        "Reject": {"kind", "digest", "note"},
    }


def test_evidence_and_verdicts_come_from_the_verifier_and_completion_from_another():
    for event in (events.VerdictGiven, events.TreeObserved, events.ReviewReceived, events.TestsFrozen):
        assert event.owners == ("verifier",)
    assert events.TaskCompleted.owners == ("lease_arbiter",)
