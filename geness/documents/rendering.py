"""Renders the templates of documents and prompts."""

from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from jinja2.bccache import Bucket

from geness import __version__
from geness.documents.escaping import block, cell, code, data, label, prose
from geness.store.files import sha256, write_private
from geness.store.home import home
from geness.translation import translate, translate_if_built_in
from geness.translation.language import user_language


def render(template: str, **context: Any) -> str:
    """Renders a template of `geness_templates`, named without its `.j2`."""
    return _environment().get_template(f"{template}.j2").render(context)


def _translated(message: object) -> str:
    return translate(str(message))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("geness_templates", ""),
        bytecode_cache=_CompiledTemplateCache(),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(prose=prose, code=code, cell=cell, block=block, label=label, data=data)
    environment.filters.update(translated=_translated, if_built_in=translate_if_built_in)
    environment.globals.update(_=translate, user_language=user_language)
    return environment


class _CompiledTemplateCache(jinja2.BytecodeCache):
    """Keeps compiled templates under GENESS_HOME, because compiling them costs more than rendering them.

    It never creates GENESS_HOME. A file that is stale, damaged or cannot be written only costs a compilation.
    """

    def get_cache_key(self, name: str, filename: str | None = None) -> str:
        """Names the file after the template alone, so that an upgrade replaces it and leaves nothing behind."""
        return name.replace("/", "-") + ".cache"

    def get_source_checksum(self, source: str) -> str:
        return sha256(f"{__version__} {jinja2.__version__} {source}".encode())

    def load_bytecode(self, bucket: Bucket) -> None:
        try:
            stored = self._path(bucket).read_bytes()
        except OSError:
            return
        # Jinja runs the bytecode without checking it, so each file begins with the hash of the rest.
        stored_hash, _, bytecode = stored.partition(b"\n")
        if stored_hash == sha256(bytecode).encode():
            bucket.bytecode_from_string(bytecode)

    def dump_bytecode(self, bucket: Bucket) -> None:
        bytecode = bucket.bytecode_to_string()
        with suppress(OSError):
            if home().is_dir():
                write_private(self._path(bucket), sha256(bytecode).encode() + b"\n" + bytecode, durable=False)

    def _path(self, bucket: Bucket) -> Path:
        return home() / "cache" / "templates" / bucket.key
