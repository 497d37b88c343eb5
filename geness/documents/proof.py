"""The record at the end of `verification.md`, from which `gee check` repeats a proof."""

import json
import re
from contextlib import suppress
from typing import Any

from pydantic import Field

from geness.store.migrations import refuse_newer
from geness_protocols.value import Value

_RECORD = re.compile(r"^<!-- geness-proof\n(.*?)\n-->\s*\Z", re.M | re.S)


def short(hashed: str) -> str:
    return hashed[:24]


class Proof(Value):
    """`frozen` holds each protected file's hash, and `tests` how many tests each check passed."""

    schema_version: int = 1
    contract_digest: str
    plan_digest: str
    completed_at: str | None = None
    frozen: dict[str, str] = Field(default_factory=dict)
    accepted: dict[str, str] = Field(default_factory=dict)
    byproducts: tuple[str, ...] = ()
    tests: dict[str, int] = Field(default_factory=dict)

    def __str__(self) -> str:
        text = json.dumps(self.model_dump(), ensure_ascii=False, indent=0).replace(">", r"\u003e")
        return f"<!-- geness-proof\n{text}\n-->"


def proof_in(text: str, name: str) -> Proof | None:
    found = _RECORD.search(text[max(0, text.rfind("\n<!-- geness-proof\n")) :])
    with suppress(ValueError, AttributeError):
        record: dict[str, Any] = json.loads(found[1] if found else "")
        refuse_newer(name, record.get("schema_version"))
        return Proof.model_validate(record)
    return None
