"""What a check's command reaches: the scripts and targets that it calls, and the files that do its judging."""

import posixpath
import re
import shlex
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from json import loads
from pathlib import PurePosixPath

from geness.workspace import parts
from geness_protocols import runners
from geness_protocols.check import Check
from geness_protocols.contract import Contract
from geness_protocols.scope import matches

Reader = Callable[[str], str]

_MAKE = re.compile(r"(?:\bmake|\$[({]MAKE[)}])(?![\w-])([^;&|\n]*)")
_SCRIPT = re.compile(r"\b(?:npm|pnpm|yarn|bun|node)(?: +-[\w-]+)* +(?:run(?:-script)? +(?:-\S+ +)*|--run +)?([\w:.-]+)")
_JUDGE_NAME = re.compile(r"test|check|verif|validat|smoke|probe|assert|accept|expect|golden|judge|grade|\bci\b", re.I)
_ASSERTS = re.compile(r"""^assert\b|["'](node:)?assert(/strict)?["']|\b(diff|cmp) |\bgrep -\w*q|\[+ "?\$\(""", re.M)
_SHELLS = ("", ".sh", ".bash")


def words(text: str) -> list[str]:
    with suppress(ValueError):
        lexer = shlex.shlex(text, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        return [piece for word in lexer for piece in dict.fromkeys([word, *re.split(r"[\s=()`]+", word)]) if piece]
    return re.findall(r"[\w./@-]+", text)


def paths_in(text: str) -> list[str]:
    """Whatever in a command could be a path from the root, modules run with `-m` among them."""
    found = [re.sub(r"^\$\{?\w+\}?/|::.*", "", word) for word in words(text)]
    for module in re.findall(r"-m +([\w.]+)", text):
        stem = module.replace(".", "/")
        found += [f"{base}{stem}{end}" for base in ("", "src/") for end in (".py", "/__main__.py")]
    folders = ["", *re.findall(r"(?:\bcd|-C|--prefix) +([\w./-]+)", text)]
    return list(dict.fromkeys(posixpath.normpath(posixpath.join(f, path)) for f in folders for path in found if path))


@dataclass
class Reach:
    """`text` is the command, with each recipe and script that it calls."""

    text: str
    called: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, command: str, read: Reader) -> "Reach":
        reach, texts = cls(command), [command]
        folders = ["", *(f"{folder}/" for folder in re.findall(r"(?:\bcd|-C|--prefix) +([\w./-]+)", command))]
        for text in texts:
            more = [*reach._recipes(text, folders, read), *reach._scripts(text, folders, read)]
            shells = [read(path) for path in paths_in(text) if PurePosixPath(path).suffix in _SHELLS[1:]]
            texts += [body for body in dict.fromkeys([*more, *shells]) if body and body not in texts][
                : 100 - len(texts)
            ]
        reach.text = "\n".join(texts)
        return reach

    def _recipes(self, text: str, folders: list[str], read: Reader) -> Iterable[str]:
        for arguments in _MAKE.findall(text):
            makefile = "\n".join(
                read(f"{f}{name}") for f in folders for name in ("GNUmakefile", "makefile", "Makefile")
            )
            rules = parts.make_rules(makefile)
            targets = [word for word in arguments.split() if word[0] != "-" and "=" not in word]
            targets = targets or ["", *[target for target in rules if not target.startswith(".")][:1]]
            for target in targets:
                body = rules.get(target, "")
                targets += [name for name in body.partition("\n")[0].split() if name in rules and name not in targets]
                yield body + "\n" + "".join(parts.make_variables(makefile, body).values())
            self.called.update(targets)

    def _scripts(self, text: str, folders: list[str], read: Reader) -> Iterable[str]:
        for name in _SCRIPT.findall(text):
            names = [f"{when}{'test' if name == 't' else name}" for when in ("pre", "", "post")]
            self.called.update(names)
            for folder in folders:
                with suppress(ValueError, KeyError, TypeError, AttributeError):
                    scripts = loads(read(f"{folder}package.json"))["scripts"]
                    yield from (str(scripts.get(each, "")) for each in names)


def _is_program(path: str, text: str) -> bool:
    return path.endswith(runners.SOURCE_ENDINGS) or text.startswith("#!")


def _refers_to_others(path: str, text: str, files: Collection[str]) -> bool:
    """A script that touches no other file of the project has nothing to judge."""
    said = set(re.findall(r"[\w-]+", text))
    others = (PurePosixPath(other) for other in files if other != path and other.endswith(runners.SOURCE_ENDINGS))
    return any(other.stem in said or other.parent.name in said - {PurePosixPath(path).parent.name} for other in others)


def _judges(path: str, check: Check, read: Reader, files: Collection[str]) -> bool:
    text = read(path)
    if PurePosixPath(path).suffix in _SHELLS and runners.invoked_in(text):
        return True
    if re.search(r"pytest\.main|unittest\.main|[\"']pytest[\"']|node:test", text):
        return True
    named, asserts = bool(_JUDGE_NAME.search(PurePosixPath(path).stem)), bool(_ASSERTS.search(text))
    by_exit_code = check.layer != "acting" and not (
        check.expect.contains or check.expect.matches or check.expect.exit_code
    )
    return named + asserts + by_exit_code >= 2 and _refers_to_others(path, text, files)


def harness(contract: Contract, checks: Iterable[Check], read: Reader, files: Collection[str]) -> tuple[str, ...]:
    """The files that the checks name in order to judge, as against the program that they judge."""
    scope, found = contract.execution.allowed_scope, set()
    for check in (check for check in checks if not check.artifact):
        named = [path for path in paths_in(Reach.of(check.command, read).text) if path in files]
        named = [path for path in named if not matches(path, (*runners.TESTS, *runners.MANIFESTS))]
        programs = [path for path in named if _is_program(path, read(path))]
        judges = [path for path in programs if _judges(path, check, read, files) and scope != (path,)]
        data = [path for path in named if path not in programs and not parts.sections(path) and path not in scope]
        # Data is an input or an expectation where the check runs the program under test. Otherwise it is the subject.
        subject_runs = any(contract.execution.allows(path) for path in programs if path not in judges)
        found |= {*judges, *(path for path in data if subject_runs or re.search("expect|golden", path))}
    return tuple(sorted(path for path in found if PurePosixPath(path).name not in contract.goal))
