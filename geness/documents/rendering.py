"""Renders the templates of documents and prompts."""

from contextlib import suppress
from functools import cache
from typing import Any

import jinja2
from jinja2.bccache import Bucket

from geness import __version__
from geness.documents.escaping import block, cell, code, data, prose, sentence
from geness.store.home import home, make_private_folder
from geness_protocols.wording import current_language, tr


def render(template: str, **context: Any) -> str:
    """Renders a template of `geness_templates`, named without its `.j2`."""
    return _environment().get_template(f"{template}.j2").render(context)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("geness_templates", ""),
        bytecode_cache=_compiled_templates(),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(prose=prose, code=code, cell=cell, block=block, data=data)
    environment.filters.update(sentence=sentence)
    environment.globals.update(_=tr, current_language=current_language)
    return environment


def _compiled_templates() -> jinja2.BytecodeCache | None:
    """Compiling a template costs more than rendering it. The cache never creates GENESS_HOME."""
    if not home().is_dir():
        return None
    try:
        folder = make_private_folder(home() / "cache" / "templates")
    except OSError:
        return None
    return _OptionalCache(str(folder), f"{__version__}-{jinja2.__version__}-%s.cache")


class _OptionalCache(jinja2.FileSystemBytecodeCache):
    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):  # On a full or read-only disk, the next command compiles again.
            super().dump_bytecode(bucket)
