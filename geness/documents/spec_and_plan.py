"""`spec.md` and `plan.md`: the two documents that both the user and Geness write."""

from contextlib import suppress
from typing import Any

from geness.documents.yaml_reader import YamlDocument, split
from geness.documents.yaml_writer import dumped, patched, rewritten
from geness.problem import Problem
from geness_protocols.contract import DIGEST_PROFILE, Contract
from geness_protocols.lifecycle import FINAL, PendingKind
from geness_protocols.plan import Plan
from geness_protocols.profile import Profile
from geness_protocols.task import Task

_SPEC_META = (
    "schema_version", "task_id", "contract_revision", "status", "source", "digest_profile", "contract_digest",
    "approval",
)  # fmt: skip
_PLAN_META = ("schema_version", "task_id", "plan_revision", "status", "contract_digest", "plan_digest", "approval")


def contract_in(text: str, name: str, profile: Profile) -> Contract:
    """`profile` stands if the text names none."""
    document = YamlDocument.of_document(text, name)
    if document.data.get("profile") == "auto":
        del document.data["profile"]
    return document.model(Contract, _SPEC_META, profile=profile)


def plan_in(text: str, name: str) -> Plan:
    return YamlDocument.of_document(text, name).model(Plan, _PLAN_META)


def brief(value: Contract | Plan) -> dict[str, Any]:
    """As a person would write it, with the defaults left out."""
    data = value.model_dump(mode="json", exclude_defaults=True)
    if isinstance(value, Contract):
        for written, criterion in zip(data["acceptance_criteria"], value.acceptance_criteria, strict=True):
            if "acting" in written and not criterion.acting.required:
                written["acting"]["required"] = False
        profile = value.profile
        data["profile"] = profile.model_dump() if profile.name == "custom" else profile.name
        data["completion_policy"] = value.completion_policy
    return data


def _standing(task: Task, kind: PendingKind) -> dict[str, Any]:
    receipt = task.approval(kind)
    status = task.state.lower() if task.state in FINAL else "approved" if receipt else "draft"
    approval = receipt and receipt.model_dump(include={"actor", "channel", "at", "digest"})
    return {"status": status, "approval": approval}


def _document(front: str, prose: str) -> str:
    return f"---\n{front}---\n{prose}"


def _as_text(data: Any) -> Any:
    return {key: _as_text(value) for key, value in data.items()} if isinstance(data, dict) else data and str(data)


def _edited(text: str, old: dict[str, Any], new: dict[str, Any], meta: dict[str, Any]) -> str:
    front, prose, _ = split(text, "")
    given = YamlDocument.of_yaml(front, "").data
    had = {key: meta[key] if given[key] == _as_text(meta[key]) else ... for key in meta if key in given}
    old = {key: value for key, value in old.items() if given.get(key) not in (None, "auto")}
    return _document(patched(front, old | had, new | meta), prose)


def spec_text(task: Task, current: str | None, prose: str) -> str:
    """The contract, in the user's own text where there is one."""
    contract = task.contract
    meta = {
        "schema_version": 1,
        "task_id": task.id,
        "contract_revision": task.spec and task.spec.revision,
        "source": task.opening.source,
        "digest_profile": DIGEST_PROFILE,
        "contract_digest": contract.digest,
    } | _standing(task, "contract")
    return spec_saying(contract, meta, current) if current else _document(dumped(brief(contract) | meta), prose)


def spec_saying(contract: Contract, meta: dict[str, Any], current: str) -> str:
    """An edit that would not read back as this contract, as one under a YAML anchor, gives way to a rewrite."""
    with suppress(Problem):
        edited = _edited(current, brief(contract_in(current, "", contract.profile)), brief(contract), meta)
        if contract_in(edited, "", Profile()).digest == contract.digest:
            return edited
    with suppress(Problem):
        YamlDocument.of_document(current, "")
        front, prose, _ = split(current, "")
        return _document(rewritten(front, brief(contract) | meta), prose)
    return _document(dumped(brief(contract) | meta), current)


def plan_text(task: Task, plan: Plan, current: str | None, prose: str) -> str:
    """`current` is the text of this very plan, if the folder has it."""
    meta = {
        "schema_version": 1,
        "task_id": task.id,
        "plan_revision": task.planning.revision,
        "contract_digest": task.contract.digest,
        "plan_digest": task.planning.digest,
    } | _standing(task, "plan")
    return _edited(current, {}, {}, meta) if current else _document(dumped(brief(plan) | meta), prose)
