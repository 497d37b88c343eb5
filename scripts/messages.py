"""Finds the messages that Geness can show, and brings the Korean catalog up to date with them.

`make messages` runs this. It adds an empty entry to the `.po` file for each new message, drops the entries that the
code no longer has, and compiles the `.mo` file.

No message has to be marked in the code. Every text of several words counts as one, unless a rule below says that it is
something else. A single word counts where it is a label, or is given to `translate`.
"""

import ast
import re
from collections.abc import Iterator
from pathlib import Path
from string import Formatter
from typing import get_args

import jinja2
import polib

from geness.translation.catalog import DOMAIN, LOCALE_FOLDER
from geness_protocols.agreement.interview import Topic
from geness_protocols.task.lifecycle import Category, PendingKind
from geness_protocols.task.router_words import INTENTS

ROOT = Path(__file__).parent.parent
CATALOG = Path(LOCALE_FOLDER) / "ko" / "LC_MESSAGES" / f"{DOMAIN}.po"

# These hold source code to look for, commands, SQL, stored markers, and texts that only a model or a developer reads.
_WITHOUT_MESSAGES = """
    geness/languages geness/runners geness/translation geness/project/toolchains geness/proof/changes/invocations.py
    geness/proof/changes/config_sections.py geness/agents/acp_presets.py geness/proof/running/denials.py
    geness/process/capture.py geness/store/journal.py geness/lessons/index.py geness/store/migrations.py
    geness/store/views.py geness/documents/proof.py geness/documents/retirement.py geness/reports/check_formats.py
    geness/documents/yaml/editor.py geness/mcp/hints.py geness/mcp/server.py geness/commands/maintain/hooks.py
    geness/commands/inspect/trace_formats.py geness/commands/inspect/handoff.py geness/supervisor/replay.py
    geness/cli/app.py geness/cli/main.py protocols/geness_protocols/task/router_words.py
    protocols/geness_protocols/agreement/literal_answers.py protocols/geness_protocols/events/contract.py
    protocols/geness_protocols/events/planning.py protocols/geness_protocols/agreement/named_paths.py
""".split()
# The arguments of these calls are patterns, help for options, logs and the like.
_CALLS_WITHOUT_MESSAGES = """
    compile search sub match fullmatch Option Argument info debug warning exception execute TypeError RuntimeError
    AssertionError startswith endswith removeprefix removesuffix partition replace_all split
""".split()
_CALLS_WITH_A_LABEL = ("translate", "labelled", "_capped", "capped", "CheckRow", "_Feature")
# Words that reach the screen as values, and so stand in no message.
_VOCABULARY = (
    *(intent.description for intent in INTENTS),
    *get_args(Topic),
    *get_args(Category),
    *get_args(PendingKind),
    *"added modified deleted completed blocked failed cancelled paused you user policy tests pass present".split(),
    *("{0} failed", "{0} passed", "{0} skipped", "{0} s"),
)
_SEVERAL_WORDS = re.compile(r"[A-Za-z]{2,}[,:]? | [a-z]{2,}")
_NOT_PROSE = re.compile(r"^\s*(gee|git|geness) [^:]*$|^\([a-z]+[ *-]|\\[bdsw]|\n|\S\|\S")


def _template(node: ast.Constant | ast.JoinedStr) -> str:
    """Returns a text as a message id, in which the fields are numbered in order."""
    pieces = []
    count = 0
    for literal, has_field in _pieces(node):
        pieces.append(literal)
        if has_field:
            pieces.append(f"\0{count}\1")
            count += 1
    text = "".join(pieces)
    if count:
        text = text.replace("{", "{{").replace("}", "}}")
    return text.replace("\0", "{").replace("\1", "}")


def _pieces(node: ast.Constant | ast.JoinedStr) -> Iterator[tuple[str, bool]]:
    if isinstance(node, ast.JoinedStr):
        for value in node.values:
            if isinstance(value, ast.Constant):
                yield from _pieces(value)
            else:
                yield "", True
    elif re.search(r"\{\w+\}", node.value):
        for literal, field, _, _ in Formatter().parse(node.value):
            yield literal, field is not None
    else:
        yield node.value, False


def _is_text(node: ast.AST) -> bool:
    return isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Constant) and isinstance(node.value, str))


def _name_called(call: ast.Call) -> str:
    return getattr(call.func, "attr", None) or getattr(call.func, "id", "")


def _messages_in(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Expr(value=ast.Constant()):
            return
        case ast.Call() if _name_called(node) in _CALLS_WITHOUT_MESSAGES:
            return
        case ast.Call(args=[_, ast.Constant(value=noun)]) if _name_called(node) == "counted":
            yield from (f"1 {noun}", f"{{0}} {noun}s")
            return
        case ast.Call(args=[ast.Constant(value=str(label)), *_]) if _name_called(node) in _CALLS_WITH_A_LABEL:
            yield label
        case ast.Tuple(elts=[ast.Constant(value=str(label)), text]) if label.istitle() and not label.isupper():
            if not isinstance(text, ast.Constant) or " " in str(text.value):
                yield label
        case ast.Constant() | ast.JoinedStr() if _is_text(node):
            raw = "".join(part.value for part in ast.walk(node) if isinstance(part, ast.Constant) and _is_text(part))
            if "\\" not in raw and "\n" not in raw:
                template = _template(node)
                if _SEVERAL_WORDS.search(template) and not _NOT_PROSE.search(template):
                    yield template.strip()
    for field, children in ast.iter_fields(node):
        if field in ("annotation", "returns"):
            continue
        for child in children if isinstance(children, list) else [children]:
            is_piece_of_a_text = isinstance(node, ast.JoinedStr) and isinstance(child, ast.Constant)
            if isinstance(child, ast.AST) and not is_piece_of_a_text:
                yield from _messages_in(child)


def _messages_in_template(path: Path) -> Iterator[str]:
    for call in jinja2.Environment().parse(path.read_text()).find_all(jinja2.nodes.Call):
        if getattr(call.node, "name", None) == "_":
            yield call.args[0].value


def find_messages() -> dict[str, str]:
    """Returns each message, with the first file that has it."""
    found = {}
    for package in ("geness", "actors", "protocols"):
        for path in sorted((ROOT / package).rglob("*.py")):
            name = str(path.relative_to(ROOT))
            if not name.startswith(tuple(_WITHOUT_MESSAGES)):
                for message in _messages_in(ast.parse(path.read_text())):
                    found.setdefault(message, name)
    for path in sorted((ROOT / "templates").rglob("*.j2")):
        for message in _messages_in_template(path):
            found.setdefault(message, str(path.relative_to(ROOT)))
    for word in _VOCABULARY:
        found.setdefault(word, "scripts/messages.py")
    not_shown = (Path(__file__).parent / "not_messages.txt").read_text().splitlines()
    return {message: name for message, name in found.items() if message and message not in not_shown}


def main() -> None:
    old = polib.pofile(str(CATALOG))
    translations = {entry.msgid: entry.msgstr for entry in old}
    new = polib.POFile(wrapwidth=0)
    new.header = old.header
    new.metadata = old.metadata
    for message, name in find_messages().items():
        new.append(polib.POEntry(msgid=message, msgstr=translations.get(message, ""), occurrences=[(name, "")]))
    new.save(str(CATALOG))
    new.save_as_mofile(str(CATALOG.with_suffix(".mo")))
    for entry in new.untranslated_entries():
        print(f"Not translated: {entry.msgid}")


if __name__ == "__main__":
    main()
