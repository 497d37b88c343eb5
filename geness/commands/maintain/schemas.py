"""The published JSON Schemas, which are generated from the models."""

import json
from typing import Any

from pydantic import BaseModel, TypeAdapter

from geness.agents.reply_schema import strict_schema
from geness.documents.proof import FirstProof, Proof
from geness.problem import bad_input, clear
from geness.reports.answer import Answer
from geness.reports.answer_schema import answer_model
from geness_protocols import replies
from geness_protocols.agreement.contract import Contract
from geness_protocols.agreement.plan import Plan
from geness_protocols.config import ProjectConfig, UserConfig
from geness_protocols.lesson import LessonChanged
from geness_protocols.wording import tr

_FORMATS: dict[str, Any] = {
    "answer": answer_model(),
    "contract": Contract,
    "plan": Plan,
    "user-config": UserConfig,
    "project-config": ProjectConfig,
    "proof": Proof | FirstProof,  # Records of both versions are in repositories, and `gee check` reads both.
    "lesson-event": LessonChanged,
}
REPLIES: dict[str, type[BaseModel]] = {
    "reply-interview": replies.BriefReply,
    "reply-audit": replies.LaneReply,
    "reply-draft": replies.ContractReply,
    "reply-qa": replies.QaReply,
    "reply-plan": replies.PlanReply,
    "reply-work": replies.WorkerReply,
    "reply-review": replies.ReviewReply,
}
NAMES = (*_FORMATS, *REPLIES)


def schema(name: str | None) -> Answer:
    """Shows the schema with this name or, with no name, lists the names."""
    if name is None:
        return clear(text="\n".join(NAMES))
    if name in _FORMATS:
        adapter: TypeAdapter[object] = TypeAdapter(_FORMATS[name])
        generated = adapter.json_schema()
    elif name in REPLIES:
        generated = strict_schema(REPLIES[name])
    else:
        raise bad_input(tr("{name} is not a schema. Choose from {names}.", name=name, names=", ".join(NAMES)))
    return clear(text=json.dumps(generated, indent=1, ensure_ascii=False))
