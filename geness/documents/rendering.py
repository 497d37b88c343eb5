"""Templates, and the filters that keep a text from being read as Markdown, Mermaid or an instruction."""

import json
import re
from functools import cache
from typing import Any

import jinja2
from pydantic import BaseModel

from geness.text import clipped, visible


def prose(text: object) -> str:
    return re.sub(r"([\\`*\[\]<>|])", r"\\\1", visible(" ".join(str(text).split())))


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def code(text: object) -> str:
    shown = visible(str(text))
    pad = " " if "`" in shown else ""
    return f"{_fence(shown, 1)}{pad}{shown}{pad}{_fence(shown, 1)}"


def block(text: str, language: str = "") -> str:
    shown = visible(text, keep="\n\t").rstrip("\n")
    return f"{_fence(shown, 3)}{language}\n{shown}\n{_fence(shown, 3)}"


def label(text: object, most: int = 48) -> str:
    """For Mermaid."""
    short = clipped(visible(" ".join(str(text).split())), most)
    return re.sub(r'[#"<>`;&%]', lambda sign: f"#{ord(sign[0])};", short)


def _plain(value: object) -> object:
    return value.model_dump(mode="json", exclude_defaults=True) if isinstance(value, BaseModel) else str(value)


def data(value: object) -> str:
    return block(json.dumps(value, ensure_ascii=False, default=_plain), "json")


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("geness_templates", ""),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"prose": prose, "code": code, "block": block, "label": label, "data": data}
    environment.filters["cell"] = lambda text: code(text).replace("|", r"\|")
    return environment


def render(template: str, **context: Any) -> str:
    return _environment().get_template(f"{template}.j2").render(context)
