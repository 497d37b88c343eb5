"""Explains pydantic's validation errors to the person who wrote the YAML."""

import difflib
import re
from collections.abc import Iterator
from typing import Any, NamedTuple, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from geness.documents.yaml.parser import KeyPath
from geness.documents.yaml.syntax_errors import SPECIAL_SPACE
from geness.text import clipped
from geness_protocols.wording import tr, tr_noop

_MAX_ERRORS = 20
_UNKNOWN_KEY = "extra_forbidden"
_MESSAGES = {
    "string_type": tr_noop("{key} should be text. Put it in quotes if it starts with [ or {{, or holds `: `."),
    "tuple_type": (
        tr_noop("{key} should be a list, even of one: write [a, b], or begin each item with `- ` on a line of its own.")
    ),
    "model_type": tr_noop("{key} should hold keys ({fields}), each on an indented line."),
    "dict_type": tr_noop("{key} should hold keys, each on an indented line."),
    "string_pattern_mismatch": tr_noop("{key} should be up to 40 letters, digits, - or _, such as AC-001."),
    "bool_parsing": tr_noop("{key} should be true or false."),
    "int_parsing": tr_noop("{key} should be a whole number."),
    "missing": tr_noop("{key} is missing."),
}
# An error's location also names the member of a union that pydantic tried, such as `Expect` or `tuple[str, ...]`.
_UNION_MEMBER = re.compile(r"\[|^[A-Z]")
_MESSAGE_SUBJECT = re.compile("^(Value error,|Input|Tuple|String) ")


class Mistake(NamedTuple):
    path: KeyPath
    message: str


class _Field(NamedTuple):
    name: str
    dotted_path: str


def explain_validation_error(model: type[BaseModel], error: ValidationError) -> list[Mistake]:
    """Returns the first mistakes. Unknown keys come first, because a misspelled key also makes a key missing."""
    all_details = sorted(error.errors(), key=lambda details: details["type"] != _UNKNOWN_KEY)
    mistakes = []
    for details in all_details[:_MAX_ERRORS]:
        path = _key_path(details)
        mistakes.append(Mistake(path, _describe(model, path, details)))
    return mistakes


def _key_path(details: ErrorDetails) -> KeyPath:
    location = details["loc"]
    if details["type"] == _UNKNOWN_KEY:
        # The last part is the key as it was typed, whatever it looks like.
        return (*_without_union_members(location[:-1]), location[-1])
    return _without_union_members(location)


def _without_union_members(location: KeyPath) -> KeyPath:
    return tuple(part for part in location if not _UNION_MEMBER.search(str(part)))


def _describe(model: type[BaseModel], path: KeyPath, details: ErrorDetails) -> str:
    kind = details["type"]
    has_value = details["input"] is not None
    if kind == _UNKNOWN_KEY:
        return tr(
            "unknown key `{path}`. {suggest_key}",
            path=clipped(str(path[-1]), 60),
            suggest_key=_suggest_key(model, path, has_value),
        )
    key = _dotted(path)
    if kind.endswith("_type") and not has_value:
        return tr("{key} is empty. Fill it in or remove it, and write the text null in quotes.", key=key)
    if kind in _MESSAGES:
        fields = ", ".join(_model_at(model, path).model_fields)
        return tr(_MESSAGES[kind], key=key, fields=fields)
    predicate = _MESSAGE_SUBJECT.sub("", details["msg"]).replace(" after validation", "")
    return tr("{key} {predicate}.", key=key, predicate=predicate)


def _dotted(path: KeyPath) -> str:
    """Joins a path with dots, and counts list items from 1."""
    parts = []
    for part in path:
        if isinstance(part, int):
            parts.append(str(part + 1))
        else:
            parts.append(part)
    return ".".join(parts)


def _suggest_key(root_model: type[BaseModel], path: KeyPath, has_value: bool) -> str:
    model = _model_at(root_model, path[:-1])
    typed = str(path[-1])[:100]
    lowercase = typed.lower()
    if SPECIAL_SPACE.search(typed):
        return tr("Indent with plain spaces.")

    exact_paths = _paths_of_key(model, lowercase) or _paths_of_key(root_model, lowercase)
    if exact_paths:
        choices = tr(" or ").join(f"`{exact}`" for exact in exact_paths[:2])
        if typed == lowercase:
            return tr("Did you mean {choices}? Check the indentation.", choices=choices)
        return tr("Did you mean {choices}?", choices=choices)

    similar_path = _path_of_similar_key(model, lowercase)
    if similar_path is not None:
        return tr("Did you mean `{similar_path}`?", similar_path=similar_path)

    keys = ", ".join(model.model_fields)
    if has_value:
        return tr("The keys here are {keys}. If it is part of a text with `: `, quote that text.", keys=keys)
    return tr("The keys here are {keys}. If it is part of a text with a comma, quote that text.", keys=keys)


def _paths_of_key(model: type[BaseModel], key: str) -> list[str]:
    return [field.dotted_path for field in _all_fields(model) if key in (field.name, field.dotted_path)]


def _path_of_similar_key(model: type[BaseModel], key: str) -> str | None:
    """Where several fields have the same name, the model's own is preferred, and then the first nested one."""
    for name in model.model_fields:
        if key in name.split("_"):
            return name
    paths_by_name = {name: name for name in model.model_fields}
    for field in _all_fields(model):
        paths_by_name.setdefault(field.name, field.dotted_path)
    matches = difflib.get_close_matches(key, paths_by_name, n=1, cutoff=0.55)
    if not matches:
        return None
    return paths_by_name[matches[0]]


def _all_fields(model: type[BaseModel], prefix: str = "") -> Iterator[_Field]:
    for name, info in model.model_fields.items():
        yield _Field(name, prefix + name)
        for nested_model in _models_in(info.annotation):
            yield from _all_fields(nested_model, f"{prefix}{name}.")


def _model_at(model: type[BaseModel], path: KeyPath) -> type[BaseModel]:
    """Returns the innermost model along a path."""
    for part in path:
        info = model.model_fields.get(str(part))
        if info is not None:
            model = next(_models_in(info.annotation), model)
    return model


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
