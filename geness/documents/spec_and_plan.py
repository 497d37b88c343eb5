"""Reads and writes `spec.md` and `plan.md`, the two documents that both the user and Geness edit."""

from contextlib import suppress
from typing import Any

from geness.documents.yaml.editor import patch_yaml, rewrite_yaml
from geness.documents.yaml.front_matter import join_document, split_document
from geness.documents.yaml.reader import YamlDocument
from geness.documents.yaml.writer import compact, dump_yaml, on_one_line
from geness.problem import Problem
from geness_protocols.agreement.contract import DIGEST_PROFILE, Contract
from geness_protocols.agreement.plan import Plan
from geness_protocols.agreement.profile import Profile
from geness_protocols.task.lifecycle import FINAL, PendingKind
from geness_protocols.task.state import Task

# Geness adds these keys to the front matter. They are not part of the contract or the plan.
_COMMON_METADATA_KEYS = ("schema_version", "task_id", "status", "contract_digest", "approval")
_SPEC_METADATA_KEYS = (*_COMMON_METADATA_KEYS, "contract_revision", "source", "digest_profile")
_PLAN_METADATA_KEYS = (*_COMMON_METADATA_KEYS, "plan_revision", "plan_digest")

_OUTDATED = object()  # It stands for a written value that equals no new value.
_UNNAMED = ""  # The file's name, where errors in it are never shown.


def parse_contract(text: str, name: str, profile: Profile) -> Contract:
    """Reads the contract in a document. It gets `profile` if the document names none."""
    document = YamlDocument.of_document(text, name)
    if document.data.get("profile") == "auto":
        del document.data["profile"]
    return document.model(Contract, _SPEC_METADATA_KEYS, profile=profile)


def parse_plan(text: str, name: str) -> Plan:
    """Reads the plan in a document."""
    return YamlDocument.of_document(text, name).model(Plan, _PLAN_METADATA_KEYS)


def without_defaults(value: Contract | Plan) -> dict[str, Any]:
    """Returns a contract or plan as a person would write it, with the defaults left out."""
    data = value.model_dump(mode="json", exclude_defaults=True)
    if isinstance(value, Plan):
        return data
    for written, criterion in zip(data["acceptance_criteria"], value.acceptance_criteria, strict=True):
        # An acting check that has a command or a procedure is read as required unless it says otherwise.
        if "acting" in written and not criterion.acting.required:
            written["acting"]["required"] = False
    if value.profile.name == "custom":
        data["profile"] = value.profile.model_dump()
    else:
        data["profile"] = value.profile.name
    data["completion_policy"] = value.completion_policy
    return data


def spec_text(task: Task, current: str | None, prose: str) -> str:
    """Returns `spec.md`. It is an edit of the `current` text if there is one, and otherwise ends with `prose`."""
    revision = None
    if task.spec is not None:
        revision = task.spec.revision
    metadata = {
        "schema_version": 1,
        "task_id": task.id,
        "contract_revision": revision,
        "source": task.opening.source,
        "digest_profile": DIGEST_PROFILE,
        "contract_digest": task.contract.digest,
        **_approval_metadata(task, "contract"),
    }
    if current:
        return update_spec(task.contract, metadata, current)
    written = without_defaults(task.contract)
    for fields, criterion in zip(written["acceptance_criteria"], task.contract.acceptance_criteria, strict=True):
        if not criterion.has_check:
            fields["mechanical"] = {"command": None}  # It shows the user of a skeleton what to fill in.
        if criterion.acting.required and (criterion.acting.command or criterion.acting.procedure):
            del fields["acting"]["required"]
    written = compact(written)
    if isinstance(written["profile"], dict):
        written["profile"] = on_one_line(written["profile"])
    return join_document(dump_yaml(written | metadata), prose)


def update_spec(contract: Contract, metadata: dict[str, Any], current: str) -> str:
    """Makes the `current` text state this contract, and keeps as much of that text as it can."""
    wanted = without_defaults(contract)
    with suppress(Problem):
        written = without_defaults(parse_contract(current, _UNNAMED, contract.profile))
        patched = _patch_document(current, written, wanted, metadata)
        # A patch under a YAML anchor also changes the aliases, and then reads back as another contract.
        if parse_contract(patched, _UNNAMED, Profile()).digest == contract.digest:
            return patched
    try:
        parts = split_document(current, _UNNAMED)
        YamlDocument.of_yaml(parts.yaml, _UNNAMED)
    except Problem:
        # The text cannot be parsed, so all of it is kept as prose.
        return join_document(dump_yaml(wanted | metadata), current)
    return join_document(rewrite_yaml(parts.yaml, wanted | metadata), parts.prose)


def plan_text(task: Task, plan: Plan, current: str | None, prose: str) -> str:
    """Returns `plan.md`. If `current` is given it must already state this plan, and only its metadata is updated."""
    metadata = {
        "schema_version": 1,
        "task_id": task.id,
        "plan_revision": task.planning.revision,
        "contract_digest": task.contract.digest,
        "plan_digest": task.planning.digest,
        **_approval_metadata(task, "plan"),
    }
    if current:
        return _patch_document(current, {}, {}, metadata)
    return join_document(dump_yaml(compact(without_defaults(plan)) | metadata), prose)


def _approval_metadata(task: Task, kind: PendingKind) -> dict[str, Any]:
    metadata: dict[str, Any] = {"status": "draft", "approval": None}
    receipt = task.approval(kind)
    if receipt is not None:
        metadata["status"] = "approved"
        metadata["approval"] = on_one_line(receipt.model_dump(include={"actor", "channel", "at", "digest"}))
    if task.state in FINAL:
        metadata["status"] = task.state.lower()
    return metadata


def _patch_document(text: str, old: dict[str, Any], new: dict[str, Any], metadata: dict[str, Any]) -> str:
    """Changes the content of a document from `old` to `new`, and brings its metadata up to date."""
    parts = split_document(text, _UNNAMED)
    written = YamlDocument.of_yaml(parts.yaml, _UNNAMED).data
    # What the text leaves out, leaves empty or sets to `auto` counts as absent, so that it gets written.
    stated = {key: value for key, value in old.items() if written.get(key) not in (None, "auto")}
    for key, value in metadata.items():
        if key not in written:
            continue
        if written[key] == _as_parsed(value):
            stated[key] = value
        else:
            stated[key] = _OUTDATED
    return join_document(patch_yaml(parts.yaml, stated, new | metadata), parts.prose)


def _as_parsed(value: Any) -> Any:
    """Returns a metadata value as the YAML parser would give it back, with its scalars as text."""
    if value is None:
        return None
    if isinstance(value, dict):
        return {key: _as_parsed(item) for key, item in value.items()}
    return str(value)
