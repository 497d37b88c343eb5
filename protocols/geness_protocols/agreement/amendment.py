"""Differences between contracts, and proposals to change a contract."""

import json
from typing import Any, Literal

from geness_protocols.agreement.contract import ACTING_KEYS, Contract
from geness_protocols.value import Value, digest
from geness_protocols.wording import tr


class Edit(Value):
    """Sets one field. The `path` looks like `execution.test_policy` or `AC-001.acting.command`."""

    path: str
    value_json: str

    def __str__(self) -> str:
        return f"{self.path}: {self.value_json}"


class Proposal(Value):
    """A suggested change. If `holds` is set, the user must decide on it before they can approve the contract."""

    id: str = ""
    reason: str
    edits: tuple[Edit, ...]
    holds: bool = False
    status: Literal["open", "adopted", "rejected"] = "open"

    @property
    def digest(self) -> str:
        return digest([self.id, self.reason, [str(edit) for edit in self.edits]])


def edit(path: str, value: Any) -> Edit:
    return Edit(path=path, value_json=json.dumps(value, ensure_ascii=False))


def _editable_form(contract: Contract) -> dict[str, Any]:
    """Returns the contract as data in which each criterion is a top-level key, named by its id."""
    data = contract.model_dump(mode="json")
    for criterion in data.pop("acceptance_criteria"):
        data[criterion["id"]] = criterion
    return data


def _apply(change: Edit, data: dict[str, Any]) -> None:
    *parent_keys, key = change.path.split(".")
    parent = data
    for parent_key in parent_keys:
        if not parent.get(parent_key):
            parent[parent_key] = {}
        parent = parent[parent_key]
        if not isinstance(parent, dict):
            raise ValueError(tr("{path} names no field", path=change.path))
    parent[key] = json.loads(change.value_json)

    # As in a contract file, an acting check is required once it says what to do.
    if parent_keys[-1:] == ["acting"] and key in ACTING_KEYS:
        parent["required"] = True


def amended(contract: Contract, edits: tuple[Edit, ...]) -> Contract:
    """Returns the contract after the edits. Raises ValueError if the result is not a valid contract.

    Setting a criterion to null removes it. No edit can change the profile.
    """
    data = _editable_form(contract)
    for change in edits:
        _apply(change, data)

    fields = {}
    criteria = []
    for key, value in data.items():
        if key in Contract.model_fields:
            fields[key] = value
        elif not isinstance(value, dict | None):
            raise ValueError(tr("an edit names no field"))
        elif value:
            criteria.append(value | {"id": key})
    fields["acceptance_criteria"] = criteria
    fields["profile"] = contract.profile
    return Contract.model_validate(fields)


def _flatten(data: dict[str, Any], prefix: str = "") -> dict[str, str]:
    """Maps the path of each field that has a value to that value as JSON."""
    fields = {}
    for key, value in data.items():
        if key == "id" or value in (None, []):
            continue
        if isinstance(value, dict):
            fields.update(_flatten(value, f"{prefix}{key}."))
        else:
            fields[f"{prefix}{key}"] = json.dumps(value, ensure_ascii=False)
    return fields


def difference(old: Contract, new: Contract) -> tuple[str, ...]:
    """Describes what changed in meaning, with one line for each field."""
    before = _flatten(_editable_form(old))
    after = _flatten(_editable_form(new))
    lines = []
    for path in before | after:
        old_value = before.get(path, "(none)")
        new_value = after.get(path, "(none)")
        if old_value != new_value:
            lines.append(f"{path}: {old_value} -> {new_value}")
    if not lines and old.digest != new.digest:
        lines.append(tr("the order of the criteria"))
    return tuple(lines)
