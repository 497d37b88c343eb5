"""JSON Schemas for the roles' replies, in the subset that model APIs accept."""

from contextlib import suppress
from typing import Any

import orjson
from pydantic import BaseModel

Schema = dict[str, Any]

# A request for a field named `reasoning` can look like an attempt to extract the model's own reasoning, and be refused.
_NAMES_FOR_MODELS = {"reasoning": "motivation"}


def reply_schema(model: type[BaseModel]) -> Schema:
    """Returns a schema with no references or defaults, which requires the fields that have no default."""
    schema = model.model_json_schema()
    return _simplified(schema, schema.get("$defs", {}))


def _simplified(node: Schema, definitions: dict[str, Schema]) -> Schema:
    if "$ref" in node:
        node = definitions[node["$ref"].removeprefix("#/$defs/")]
    if "anyOf" in node:
        options = [option for option in node["anyOf"] if option.get("type") != "null"]
        return _nullable(_simplified(options[0], definitions))

    simple: Schema = {key: node[key] for key in ("type", "enum") if key in node}
    if "items" in node:
        simple["items"] = _simplified(node["items"], definitions)
    if "properties" in node:
        simple["properties"] = {name: _simplified(field, definitions) for name, field in node["properties"].items()}
        simple["required"] = node.get("required", [])
        simple["additionalProperties"] = False
    return simple


def _nullable(schema: Schema) -> Schema:
    nullable = schema | {"type": [schema["type"], "null"]}
    if "enum" in schema:
        nullable["enum"] = [*schema["enum"], None]
    return nullable


def with_all_fields_required(schema: Schema) -> Schema:
    """Returns the schema as OpenAI's strict mode demands it."""
    strict = dict(schema)
    if "items" in schema:
        strict["items"] = with_all_fields_required(schema["items"])
    if "properties" in schema:
        strict["properties"] = {name: with_all_fields_required(field) for name, field in schema["properties"].items()}
        strict["required"] = list(schema["properties"])
    return strict


def strict_schema(model: type[BaseModel]) -> Schema:
    return with_all_fields_required(reply_schema(model))


def with_names_for_models(schema: Schema) -> Schema:
    """Renames the fields whose names can make a model refuse. `with_original_names` undoes that in the reply."""
    renamed = dict(schema)
    if "items" in schema:
        renamed["items"] = with_names_for_models(schema["items"])
    if "properties" in schema:
        renamed["properties"] = {}
        for name, field in schema["properties"].items():
            renamed["properties"][_name_for_models(name)] = with_names_for_models(field)
        renamed["required"] = [_name_for_models(name) for name in schema["required"]]
    return renamed


def with_original_names(reply: Any, schema: Schema) -> Any:
    """Returns the reply with its fields named as in `schema`. A field may arrive under either of its names."""
    if isinstance(reply, list) and "items" in schema:
        return [with_original_names(item, schema["items"]) for item in reply]
    if not isinstance(reply, dict) or "properties" not in schema:
        return reply

    original_names = {_name_for_models(name): name for name in schema["properties"]}
    restored = {}
    for key, value in reply.items():
        name = original_names.get(key, key)
        restored[name] = with_original_names(value, schema["properties"].get(name, {}))
    return restored


def _name_for_models(name: str) -> str:
    return _NAMES_FOR_MODELS.get(name, name)


def find_json_object(text: str) -> Any:
    """Returns the object in a reply that may have words or a code fence around it, or None."""
    start = text.find("{")
    end = text.rfind("}") + 1
    with suppress(ValueError):
        return orjson.loads(text[start:end])
    return None
