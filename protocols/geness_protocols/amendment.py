"""Differences between contracts, and proposals that would make one."""

import json
from typing import Any, Literal

from geness_protocols.contract import Contract
from geness_protocols.value import Value, digest


class Edit(Value):
    """Sets one field. `path` is such as `execution.test_policy` or `AC-001.acting.command`."""

    path: str
    value_json: str

    def __str__(self) -> str:
        return f"{self.path}: {self.value_json}"


class Proposal(Value):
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


def _by_id(contract: Contract) -> dict[str, Any]:
    data = contract.model_dump(mode="json")
    criteria = data.pop("acceptance_criteria")
    return data | {criterion["id"]: criterion for criterion in criteria}


def amended(contract: Contract, edits: tuple[Edit, ...]) -> Contract:
    """The contract after the edits. Raises ValueError if they don't leave a valid one."""
    data = _by_id(contract)
    for change in edits:
        *parents, key = change.path.split(".")
        holder = data
        for parent in parents:
            holder[parent] = holder.get(parent) or {}
            holder = holder[parent]
            if not isinstance(holder, dict):
                raise ValueError(f"{change.path} names no field")
        holder[key] = json.loads(change.value_json)
        if parents[-1:] == ["acting"] and key in ("command", "procedure"):
            holder["required"] = True
    criteria = {name: data.pop(name) for name in list(data) if name not in Contract.model_fields}
    if not all(isinstance(body, dict | None) for body in criteria.values()):
        raise ValueError("an edit names no field")
    kept = [body | {"id": name} for name, body in criteria.items() if body]
    return Contract.model_validate(data | {"acceptance_criteria": kept, "profile": contract.profile})


def _fields(data: Any, path: str = "") -> dict[str, str]:
    if not isinstance(data, dict):
        return {} if data in (None, []) else {path: json.dumps(data, ensure_ascii=False)}
    nested = (_fields(value, f"{path}.{key}".lstrip(".")) for key, value in data.items() if key != "id")
    return {name: value for fields in nested for name, value in fields.items()}


def difference(old: Contract, new: Contract) -> tuple[str, ...]:
    """What changed in meaning, a line a field."""
    before, after = _fields(_by_id(old)), _fields(_by_id(new))
    changed = [name for name in before | after if before.get(name) != after.get(name)]
    lines = [f"{name}: {before.get(name, '(none)')} -> {after.get(name, '(none)')}" for name in changed]
    return tuple(lines or (["the order of the criteria"] if old.digest != new.digest else []))
