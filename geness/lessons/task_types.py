"""Sorts tasks into a few types, so that a lesson from one can be preferred for another like it."""

import re

from geness.proof.changes.inert import is_document
from geness_protocols.agreement.contract import Contract
from geness_protocols.agreement.scope import example

_SPEAKS_OF_A_FAULT = re.compile(r"\b(fix|bug|repair|broken|crash|wrong|regress)|고[치쳐친]|버그|오류|에러", re.I)


def task_type(contract: Contract) -> str:
    if all(is_document(example(glob)) for glob in contract.execution.allowed_scope):
        return "docs"
    if all(criterion.baseline == "passes" for criterion in contract.required):
        return "refactor"
    if _SPEAKS_OF_A_FAULT.search(contract.goal):
        return "fix"
    return "feature"
