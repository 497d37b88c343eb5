"""Derives a pydantic model from the answer's types, to publish its JSON Schema and to validate answers."""

import operator
from functools import cache, reduce
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints, is_typeddict

from pydantic import BaseModel, create_model

from geness.reports.answer import Answer
from geness_protocols.agreement.imported import SpecFormat
from geness_protocols.agreement.interview import Lane, Severity, Topic
from geness_protocols.lesson import Status
from geness_protocols.proof.verdict import Result
from geness_protocols.task.lifecycle import Category, PendingKind, Stage
from geness_protocols.value import Value

# The names that `geness.reports.answer` imports only for the type checker.
_QUOTED_TYPES: dict[str, Any] = {
    "Category": Category,
    "Lane": Lane,
    "PendingKind": PendingKind,
    "Result": Result,
    "Severity": Severity,
    "SpecFormat": SpecFormat,
    "Stage": Stage,
    "Status": Status,
    "Topic": Topic,
}


def answer_model() -> type[BaseModel]:
    return _model(Answer)


@cache
def _model(typed_dict: Any) -> type[BaseModel]:
    """Pydantic can't read the standard library's TypedDict itself before Python 3.12."""
    fields: dict[str, Any] = {}
    for key, annotation in get_type_hints(typed_dict, localns=_QUOTED_TYPES).items():
        if key in typed_dict.__required_keys__:
            fields[key] = (_with_models(annotation), ...)
        else:
            fields[key] = (_with_models(annotation) | None, None)
    name = typed_dict.__name__.replace("Data", "View")
    return create_model(name, __base__=Value, __doc__=typed_dict.__doc__, **fields)


def _with_models(annotation: Any) -> Any:
    """Returns the annotation with a model in the place of each TypedDict."""
    if is_typeddict(annotation):
        return _model(annotation)
    origin = get_origin(annotation)
    arguments = tuple(_with_models(argument) for argument in get_args(annotation))
    if origin in (Union, UnionType):
        return reduce(operator.or_, arguments)
    if origin in (list, dict, tuple):
        return origin[arguments]
    return annotation
