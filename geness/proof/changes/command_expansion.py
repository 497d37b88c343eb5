"""Follows a command through the make targets, package scripts and shell scripts that it calls."""

import json
import posixpath
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import assert_never

from geness.project.makefiles import MAKEFILES, Makefile, parse_makefile
from geness.project.shell_syntax import ROOT, Location, ShellScript, SimpleCommand, parse_shell
from geness.proof.changes.invocations import (
    Invocation,
    RunsCode,
    RunsFile,
    RunsMake,
    RunsModule,
    RunsPackageScript,
    invocations,
)
from geness_protocols.agreement.scope import stays_inside

# Returns the text of a file, given its path from the root, or an empty string if there is none.
Reader = Callable[[str], str]

_SHELL_ENDINGS = (".sh", ".bash")
_SHELLS = ("sh", "bash", "dash", "zsh")
_WORD_SEPARATORS = re.compile(r"[\s=()`]+")
_MAX_SCRIPTS = 500
_MAX_MAKEFILES = 100


@dataclass(frozen=True)
class ExpandedCommand:
    """Everything that a command reaches. All paths are given from the project's root."""

    # The command, followed by each recipe and script that it calls.
    text: str
    # For each Makefile and package.json, the targets or scripts that are called there.
    called: dict[str, set[str]] = field(default_factory=dict)
    commands: tuple[SimpleCommand, ...] = ()
    # Every word that could be a path, whether or not such a file exists.
    named_paths: tuple[str, ...] = ()
    # The files that are run as programs, as against those that are only read. A script need not exist yet.
    executed_paths: tuple[str, ...] = ()
    # The file ending of the language and the code, for each use of `python -c`, `node -e` and the like.
    inline_scripts: tuple[tuple[str, str], ...] = ()

    @classmethod
    def of(cls, command: str, read: Reader) -> "ExpandedCommand":
        return _Expansion(read).run(command)


def paths_in(code: str) -> list[str]:
    """Returns whatever in some shell code could be a path from the root, including modules that are run with `-m`."""
    return list(ExpandedCommand.of(code, lambda path: "").named_paths)


def word_pieces(word: str) -> list[str]:
    """Returns the parts of a word such as `--config=ci.ini`, or of a quoted list of arguments."""
    return [piece for piece in _WORD_SEPARATORS.split(word) if piece]


def is_shell_script(path: str, text: str) -> bool:
    if path.endswith(_SHELL_ENDINGS):
        return True
    first_line = text.partition("\n")[0]
    return first_line.startswith("#!") and any(posixpath.basename(word) in _SHELLS for word in first_line.split())


def package_scripts(text: str) -> dict[str, str]:
    """Returns the scripts of a package.json. A file that is not valid has none."""
    try:
        return {name: str(body) for name, body in json.loads(text)["scripts"].items()}
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return {}


@dataclass(frozen=True)
class _Source:
    code: str
    location: Location = ROOT
    # False for a shell script that is only named, which a program that is not known here may or may not run.
    executed: bool = True


class _Expansion:
    def __init__(self, read: Reader) -> None:
        self._read_file = read
        self._pending: deque[_Source] = deque()
        self._seen: set[_Source] = set()
        self._texts: list[str] = []
        self._called: dict[str, set[str]] = {}
        self._commands: list[SimpleCommand] = []
        self._named: list[str] = []
        self._executed: list[str] = []
        self._inline: list[tuple[str, str]] = []

    def run(self, command: str) -> ExpandedCommand:
        self._add(_Source(command))
        while self._pending:
            self._expand(self._pending.popleft())
        return ExpandedCommand(
            text="\n".join(dict.fromkeys(self._texts)),
            called=self._called,
            commands=tuple(dict.fromkeys(self._commands)),
            named_paths=tuple(dict.fromkeys(self._named)),
            executed_paths=tuple(dict.fromkeys(self._executed)),
            inline_scripts=tuple(dict.fromkeys(self._inline)),
        )

    def _read(self, path: str) -> str:
        # No file has a name like this, and asking the file system for one is an error.
        if "\0" in path or any(len(part) > 255 for part in path.split("/")):
            return ""
        return self._read_file(path)

    def _add(self, source: _Source) -> None:
        if source.code and source not in self._seen and len(self._seen) < _MAX_SCRIPTS:
            self._seen.add(source)
            self._pending.append(source)

    def _add_shell_script(self, path: str, location: Location, executed: bool) -> None:
        script_location = Location(location.folder, posixpath.dirname(path) or ".")
        self._add(_Source(self._read(path), script_location, executed))

    def _expand(self, source: _Source) -> None:
        script = parse_shell(source.code, source.location)
        self._texts.append(source.code)
        self._commands.extend(script.commands)
        for command in script.commands:
            for invocation in invocations(command):
                self._follow(invocation, source.executed)
        for path, location in dict.fromkeys(_named_paths(script)):
            self._named.append(path)
            if path.endswith(_SHELL_ENDINGS) and path not in self._executed:
                self._add_shell_script(path, location, executed=False)

    def _follow(self, invocation: Invocation, executed: bool) -> None:
        match invocation:
            case RunsFile():
                self._follow_file(invocation, executed)
            case RunsModule():
                self._follow_module(invocation, executed)
            case RunsCode(ending=".sh"):
                self._add(_Source(invocation.code, invocation.location, executed))
            case RunsCode():
                if executed:
                    self._inline.append((invocation.ending, invocation.code))
            case RunsMake():
                self._follow_make(invocation, executed)
            case RunsPackageScript():
                self._follow_package_script(invocation, executed)
            case _:
                assert_never(invocation)

    def _follow_file(self, call: RunsFile, executed: bool) -> None:
        if not stays_inside(call.path):
            return
        self._named.append(call.path)
        if executed:
            self._executed.append(call.path)
        if call.by_shell or is_shell_script(call.path, self._read(call.path)):
            self._add_shell_script(call.path, call.location, executed)

    def _follow_module(self, call: RunsModule, executed: bool) -> None:
        stem = call.name.replace(".", "/")
        for file in (f"{stem}.py", f"{stem}/__main__.py", f"src/{stem}.py", f"src/{stem}/__main__.py"):
            path = call.location.resolve(file)
            self._named.append(path)
            if executed and stays_inside(path) and self._read(path):
                self._executed.append(path)

    def _follow_make(self, call: RunsMake, executed: bool) -> None:
        paths, makefile = self._read_makefiles(call)
        targets = _reached_targets(makefile, call.targets)
        for target in targets:
            if target not in makefile.rules:
                continue
            rule = makefile.rules[target]
            for prerequisite in makefile.expand(" ".join(rule.prerequisites)):
                self._named.append(call.location.resolve(prerequisite))
            for line in makefile.shell_lines(target):
                self._add(_Source(line, call.location, executed))
        for path in paths:
            self._called.setdefault(path, set()).update(targets)

    def _read_makefiles(self, call: RunsMake) -> tuple[list[str], Makefile]:
        """Reads every file that make could use for this call, with the files that they include, as one Makefile."""
        paths = list(call.makefiles) or [call.location.resolve(name) for name in MAKEFILES]
        while True:
            makefile = parse_makefile("\n".join(self._read(path) for path in paths))
            included = [call.location.resolve(name) for name in makefile.expand(" ".join(makefile.includes))]
            unread = [path for path in dict.fromkeys(included) if path not in paths]
            if not unread or len(paths) > _MAX_MAKEFILES:
                return paths, makefile
            paths.extend(unread)

    def _follow_package_script(self, call: RunsPackageScript, executed: bool) -> None:
        """A package manager uses the nearest package.json at or above its working folder."""
        for folder in _folder_and_parents(call.location.folder):
            path = posixpath.normpath(f"{folder}/package.json")
            text = self._read(path)
            scripts = package_scripts(text)
            # npm-run-all takes patterns such as `test:*`.
            matching = [name for name in scripts if fnmatchcase(name, call.name)]
            for name in matching or [call.name]:
                for step in (f"pre{name}", name, f"post{name}"):
                    self._called.setdefault(path, set()).add(step)
                    self._add(_Source(scripts.get(step, ""), Location(folder), executed))
            if text:
                return


def _named_paths(script: ShellScript) -> Iterator[tuple[str, Location]]:
    for word, location in script.words:
        for piece in (word, *word_pieces(word)):
            # pytest names a single test as `path::name`.
            if file := piece.partition("::")[0]:
                for path in location.candidates(file):
                    yield path, location


def _reached_targets(makefile: Makefile, named: Iterable[str]) -> list[str]:
    targets = list(named)
    if not targets:
        chosen = makefile.assignments.get(".DEFAULT_GOAL", [])
        targets = [*makefile.targets[:1], *(assignment.value for assignment in chosen)]
    for target in targets:
        if target not in makefile.rules:
            continue
        written = makefile.rules[target].prerequisites
        for prerequisite in (*written, *makefile.expand(" ".join(written))):
            if prerequisite in makefile.rules and prerequisite not in targets:
                targets.append(prerequisite)
    return targets


def _folder_and_parents(folder: str) -> Iterator[str]:
    if stays_inside(folder):
        while folder not in ("", "."):
            yield folder
            folder = posixpath.dirname(folder)
    elif folder.startswith(".."):
        yield folder
    yield "."
