"""What a check's command reaches: the scripts and targets that it calls, and the files that do its judging."""

import posixpath
import re
import shlex
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from json import loads
from pathlib import PurePosixPath

from geness import runners
from geness.workspace import config_sections
from geness_protocols.check import Check
from geness_protocols.contract import Contract, Execution
from geness_protocols.scope import filtered, matches

Reader = Callable[[str], str]

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")  # in the order that make prefers them

_MAKE = re.compile(r"(?:\bmake|\$[({]MAKE[)}])(?![\w-])([^;&|\n]*)")
_SCRIPT = re.compile(r"\b(?:npm|pnpm|yarn|bun|node)(?: +-[\w-]+)* +(?:run(?:-script)? +(?:-\S+ +)*|--run +)?([\w:.-]+)")
_JUDGE_NAME = re.compile(
    r"(?<![a-z])((run|self|unit)?tests?|checks?|verify|validate|smoke|probe|assert|accept(ance)?|judge|grade|ci|e2e)"
    r"(?![a-z])",
    re.I,
)
_ASSERTS = re.compile(
    r"""^assert\b|["'](node:)?assert(/strict)?["']|\b(diff|cmp) |\bgrep -\w*q|(\[|\btest) "?\$\(""", re.M
)
_PRELOADS = runners.any_of(lambda runner: runner.preloads)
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
class ExpandedCommand:
    """`text` is the command, with each recipe and script that it calls.

    `called` has, for each Makefile and package.json, the names that are called there. A variable of a recipe
    that judges is among them, as `$(NAME)`.
    """

    text: str
    called: dict[str, set[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, command: str, read: Reader) -> "ExpandedCommand":
        reach, texts = cls(command), [command]
        folders = ["", *(f"{folder}/" for folder in re.findall(r"(?:\bcd|-C|--prefix) +([\w./-]+)", command))]
        for text in texts:
            more = [*reach._recipes(text, folders, read), *reach._scripts(text, folders, read)]
            shells = [read(path) for path in paths_in(text) if PurePosixPath(path).suffix in _SHELLS[1:]]
            unseen = [body for body in dict.fromkeys([*more, *shells]) if body and body not in texts]
            texts += unseen[: 100 - len(texts)]
        reach.text = "\n".join(texts)
        return reach

    def _recipes(self, text: str, folders: list[str], read: Reader) -> Iterable[str]:
        for arguments in _MAKE.findall(text):
            files = [f"{folder}{name}" for folder in folders for name in MAKEFILES]
            files += re.findall(r"-f +(\S+)", arguments)
            files += " ".join(re.findall(r"^[-s]?include +(.+)", "\n".join(map(read, files)), re.M)).split()
            makefile = "\n".join(map(read, files))
            rules, variables = config_sections.make_rules(makefile), list[str]()
            targets = [word for word in arguments.split() if word[0] != "-" and "=" not in word and word not in files]
            targets = targets or ["", *[target for target in rules if not target.startswith(".")][:1]]
            for target in targets:
                body = rules.get(target, "")
                targets += [name for name in body.partition("\n")[0].split() if name in rules and name not in targets]
                spelled = body + "\n" + "".join(config_sections.make_variables(makefile, body).values())
                if body and config_sections.judges(target, spelled, targets):
                    variables += [f"$({name})" for name in ("SHELL", *re.findall(r"\$[({](\w+)", spelled))]
                yield spelled
            for file in files:
                self.called.setdefault(posixpath.normpath(file), set()).update(targets, variables)

    def _scripts(self, text: str, folders: list[str], read: Reader) -> Iterable[str]:
        for name in _SCRIPT.findall(text):
            names = [f"{when}{'test' if name == 't' else name}" for when in ("pre", "", "post")]
            for file in (posixpath.normpath(f"{folder}package.json") for folder in folders):
                self.called.setdefault(file, set()).update(names)
                with suppress(ValueError, KeyError, TypeError, AttributeError):
                    scripts = loads(read(file))["scripts"]
                    yield from (str(scripts.get(each, "")) for each in names)


def _is_program(path: str, text: str) -> bool:
    return path.endswith(runners.SOURCE_ENDINGS) or text.startswith("#!")


def _refers_to_others(path: str, text: str, files: Iterable[str]) -> bool:
    """A script that touches no other file of the project has nothing to judge."""
    own, said = PurePosixPath(path), {*re.findall(r"[\w-]+", text), *re.findall(r"[\w.-]+", text)}
    return any(
        other.name in said
        or (other.name.endswith(runners.SOURCE_ENDINGS) and {other.stem, other.parent.name} & said - {own.parent.name})
        for other in map(PurePosixPath, files)
        if other != own
    )


def _judges(path: str, check: Check, scope: tuple[str, ...], read: Reader, files: Collection[str]) -> bool:
    text, file = read(path), PurePosixPath(path)
    if scope == (path,):
        return False
    if file.suffix in _SHELLS and runners.invoked_in(text):
        return True
    if re.search(r"pytest\.main|unittest\.main|[\"']pytest[\"']|node:test", text):
        return True
    named, asserts = bool(_JUDGE_NAME.search(file.stem)), bool(_ASSERTS.search(text))
    if named and asserts:
        return True
    # A program is given its input. A judge knows what it is looking for.
    given_input = bool(re.search(rf"{re.escape(file.name)} +(?![12]?>)[^\s&|;]", check.command))
    expect = check.expect
    by_exit_code = check.layer != "acting" and not (expect.contains or expect.matches or expect.exit_code)
    by_name = named and (not given_input or (by_exit_code and path not in scope))
    if not (by_name or (asserts and by_exit_code)):
        return False
    # Where no other code may change, it judges only if it looks at something else that may.
    free = [other for other in filtered(files, scope) if other != path and not matches(other, runners.TESTS)]
    seen = files if any(other.endswith(runners.SOURCE_ENDINGS) for other in free) else free
    return _refers_to_others(path, text, (*(seen if matches(path, scope) else files), *scope))


def _preloaded(text: str, read: Reader, files: Collection[str]) -> list[str]:
    """The set-up and config that a runner is told to load, by its command or by its own config."""
    if not runners.invoked_in(text):
        return []
    configs = [
        path for path in files if "/" not in path and (matches(path, runners.CONFIGS) or config_sections.sections(path))
    ]
    said = [path for found in _PRELOADS.finditer("\n".join([text, *map(read, configs)])) for path in found.groups()]
    paths = re.findall(r"[\w./-]+", " ".join(filter(None, said)).replace("<rootDir>/", ""))
    return [path for path in map(posixpath.normpath, paths) if path in files and not config_sections.sections(path)]


def _of_check(execution: Execution, check: Check, read: Reader, files: Collection[str]) -> set[str]:
    scope = execution.allowed_scope

    def named_in(text: str) -> list[str]:
        return [p for p in paths_in(text) if p in files and not matches(p, (*runners.TESTS, *runners.MANIFESTS))]

    programs = [
        path for path in named_in(ExpandedCommand.of(check.command, read).text) if _is_program(path, read(path))
    ]
    subjects = [path for path in programs if not _judges(path, check, scope, read, files)]
    # What the program under test names inside itself is its own business.
    text = ExpandedCommand.of(check.command, lambda path: "" if path in subjects else read(path)).text
    data = [path for path in named_in(text) if path not in (*programs, *scope) and not config_sections.sections(path)]
    # Data is an input or an expectation where the check runs the program under test. Otherwise it is the subject.
    subject_runs = any(map(execution.allows, subjects))
    data = [path for path in data if subject_runs or re.search("expect|golden", path)]
    return {*set(programs).difference(subjects), *data, *_preloaded(text, read, files)}


def harness_files(
    execution: Execution, checks: Iterable[Check], read: Reader, files: Collection[str]
) -> tuple[str, ...]:
    """Returns the files that the checks use in order to judge, as against the program that they judge."""
    found = {path for check in checks if not check.artifact for path in _of_check(execution, check, read, files)}
    return tuple(sorted(path for path in found if not matches(path, execution.editable_tests)))


def harness(contract: Contract, checks: Iterable[Check], read: Reader, files: Collection[str]) -> tuple[str, ...]:
    return harness_files(contract.execution, checks, read, files)
