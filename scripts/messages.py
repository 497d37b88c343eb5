"""Brings the Korean catalog up to date with the messages in the source. `make messages` runs this.

It adds an empty entry to the `.po` file for each new message, drops the entries that the code no longer has, and
compiles the `.mo` file. A message is a text that is given to `tr`, `tr_plural` or `tr_noop`, or to `_` in a template,
or the help of a command or an option.
"""

import ast
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import jinja2
import polib
from typer.main import get_command

from geness.cli.app import build_app
from geness.cli.usage import parts_with_help
from geness.translation import DOMAIN, LOCALE_FOLDER

ROOT = Path(__file__).parent.parent
CATALOG = Path(LOCALE_FOLDER) / "ko" / "LC_MESSAGES" / f"{DOMAIN}.po"


class Message(NamedTuple):
    id: str
    plural: str = ""


def _messages_in_source(path: Path) -> Iterator[Message]:
    calls = [node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Call)]
    for call in sorted(calls, key=lambda node: (node.lineno, node.col_offset)):
        match call.func, call.args:
            case ast.Name(id="tr" | "tr_noop"), [ast.Constant(value=str(text))]:
                yield Message(text)
            case ast.Name(id="tr_plural"), [ast.Constant(value=str(singular)), ast.Constant(value=str(plural)), _]:
                yield Message(singular, plural)
            case ast.Name(id="tr" | "tr_noop" | "tr_plural"), [ast.JoinedStr(), *_]:
                raise ValueError(f"{path}:{call.lineno}: a message needs named fields, and can't be an f-string.")


def _messages_in_template(path: Path) -> Iterator[Message]:
    for call in jinja2.Environment().parse(path.read_text()).find_all(jinja2.nodes.Call):
        if getattr(call.node, "name", None) == "_" and isinstance(call.args[0], jinja2.nodes.Const):
            yield Message(call.args[0].value)


def find_messages() -> dict[Message, str]:
    """Returns each message, with the first file that has it."""
    found: dict[Message, str] = {}
    for package in ("geness", "actors", "protocols"):
        for path in sorted((ROOT / package).rglob("*.py")):
            for message in _messages_in_source(path):
                found.setdefault(message, str(path.relative_to(ROOT)))
    for path in sorted((ROOT / "templates").rglob("*.j2")):
        for message in _messages_in_template(path):
            found.setdefault(message, str(path.relative_to(ROOT)))
    for part in parts_with_help(get_command(build_app())):
        found.setdefault(Message(part.help), "geness/cli/app.py")
    return found


def main() -> None:
    old = polib.pofile(str(CATALOG))
    old_entries = {Message(entry.msgid, entry.msgid_plural): entry for entry in old}
    new = polib.POFile(wrapwidth=0)
    new.header = old.header
    new.metadata = old.metadata
    for message, name in find_messages().items():
        # Korean has one form for every number.
        forms = {0: ""} if message.plural else {}
        empty = polib.POEntry(msgid=message.id, msgid_plural=message.plural, msgstr_plural=forms)
        entry = old_entries.get(message, empty)
        entry.occurrences = [(name, "")]
        new.append(entry)
    new.save(str(CATALOG))
    new.save_as_mofile(str(CATALOG.with_suffix(".mo")))
    for entry in new.untranslated_entries():
        print(f"Not translated: {entry.msgid}")


if __name__ == "__main__":
    main()
