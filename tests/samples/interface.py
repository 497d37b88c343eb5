"""Lists the public interface of the installed Geness, one fact on each line.

It imports nothing from the tests, so that the Python of an earlier release can run it as a script.
"""

import asyncio
import io
import json
from contextlib import redirect_stdout

from typer.main import get_command

from geness.cli import app as cli
from geness.mcp.server import server

REQUIRED = " is required"


def command_facts(command, name):
    yield name
    position = 0
    for parameter in command.params:
        if parameter.param_type_name == "argument":
            position += 1
            spellings = [f"argument {position}"]
        else:
            spellings = [*parameter.opts, *parameter.secondary_opts]
        for spelling in spellings:
            yield from parameter_facts(parameter, f"{name}: {spelling}")
    for word, subcommand in getattr(command, "commands", {}).items():
        yield from command_facts(subcommand, f"{name} {word}")


def parameter_facts(parameter, name):
    yield name
    if getattr(parameter, "is_flag", False):
        yield f"{name} takes no value"
    if parameter.required:
        yield name + REQUIRED
    for choice in parameter.type_descriptor.choices or ():
        yield f"{name} = {getattr(choice, 'value', choice)}"


def schema_facts(schema, name, definitions):
    """Yields the path of every key in a JSON Schema, and every value of its enumerations."""
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    for value in schema.get("enum", ()):
        yield f"{name} = {value}"
    if "const" in schema:
        yield f"{name} = {schema['const']}"
    for key, child in schema.get("properties", {}).items():
        yield f"{name}.{key}"
        yield from schema_facts(child, f"{name}.{key}", definitions)
    for alternative in (*schema.get("anyOf", ()), *schema.get("oneOf", ())):
        yield from schema_facts(alternative, name, definitions)
    for keyword, suffix in (("items", "[]"), ("additionalProperties", ".*"), ("propertyNames", " key")):
        if isinstance(schema.get(keyword), dict):
            yield from schema_facts(schema[keyword], name + suffix, definitions)


def printed_by(*arguments):
    with redirect_stdout(io.StringIO()) as output:
        cli.run(list(arguments))
    return output.getvalue()


def published_schema_facts():
    for name in printed_by("schema").split():
        schema = json.loads(printed_by("schema", name))
        yield f"schema {name}"
        yield from schema_facts(schema, f"schema {name}: ", schema.get("$defs", {}))


def tool_facts():
    for tool in asyncio.run(server.list_tools()):
        schema = tool.input_schema
        yield f"tool {tool.name}"
        yield from schema_facts(schema, f"tool {tool.name}: ", schema.get("$defs", {}))
        for parameter in schema.get("required", ()):
            yield f"tool {tool.name}: .{parameter}{REQUIRED}"


def facts():
    return {*command_facts(get_command(cli.build_app()), "gee"), *published_schema_facts(), *tool_facts()}


if __name__ == "__main__":
    print("\n".join(sorted(facts())))
