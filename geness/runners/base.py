"""What a runner's module provides: a `Runner`, which describes it, and a `Report`, which gets its results."""

import json
import os
import re
import shutil
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from geness.runners.cases import Case
from geness.runners.project import ProjectFiles

# The scripts that run inside a runner and write its report.
REPORTERS = Path(__file__).with_name("reporters")
# Where Node finds them, in a command's scratch folder.
NODE_SCRIPTS = "node-scripts/node_modules/geness"
# The `invoked_by` of a tool that runs no test itself.
MATCHES_NOTHING = r"(?!)"


@dataclass(frozen=True)
class Selection:
    """Some of a command's tests. A runner may run more than these, and never fewer.

    All paths are from the project's root. A file or test that the command would not run anyway stays left out.
    """

    files: frozenset[str] = frozenset()  # Every test in these files.
    tests: frozenset[tuple[str, str]] = frozenset()  # Single tests, each by its `Case.file` and `Case.name`.
    listed: frozenset[str] = frozenset()  # The other tests in these files are reported as `listed`, and need not run.

    def __or__(self, other: "Selection") -> "Selection":
        return Selection(self.files | other.files, self.tests | other.tests, self.listed | other.listed)

    def __bool__(self) -> bool:
        return bool(self.files or self.tests or self.listed)


@dataclass(frozen=True)
class Invocation:
    """A check's command that is about to run.

    `command` includes the recipes and scripts that it calls. `scratch` is a temporary folder that it can write to.
    With no `selection`, all of its tests run.
    """

    project: ProjectFiles
    command: str
    scratch: Path
    selection: Selection | None = None


class Instrument(Protocol):
    """Watches a command from inside, for example to see which lines it runs. Both methods block."""

    def attach(self, invocation: Invocation, environment: dict[str, str]) -> None:
        """Changes the command's environment. It is called before every try."""

    def collect(self, invocation: Invocation) -> None:
        """Reads what the command left in the scratch folder, which is removed afterwards."""


def load_in_python(script: Path, scratch: Path, environment: dict[str, str]) -> None:
    """Has every Python that a command starts import a script ahead of the program, as the module `geness_NAME`."""
    folder = scratch / "python-startup"
    folder.mkdir(exist_ok=True)
    shutil.copyfile(REPORTERS / "python_startup.py", folder / "sitecustomize.py")
    shutil.copyfile(REPORTERS / "python_shared.py", folder / "geness_shared.py")
    shutil.copyfile(script, folder / f"geness_{script.name}")
    others = [entry for entry in environment.get("PYTHONPATH", "").split(os.pathsep) if entry not in ("", str(folder))]
    environment["PYTHONPATH"] = os.pathsep.join([str(folder), *others])
    environment["GENESS_PYTHONPATH"] = str(folder)


def copy_for_node(script: Path, scratch: Path) -> Path:
    """Copies a script to a folder that also has the reporters, and returns the copy.

    The folder lies in a `node_modules`, since Node's own coverage would count any other file as the project's.
    """
    folder = scratch / NODE_SCRIPTS
    if not folder.exists():
        folder.mkdir(parents=True)
        for reporter in REPORTERS.glob("*.?js"):
            shutil.copyfile(reporter, folder / reporter.name)
    return shutil.copyfile(script, folder / script.name)


def load_in_node(script: Path, scratch: Path, environment: dict[str, str]) -> None:
    """Has every Node that a command starts load a CommonJS script ahead of the program."""
    quoted_path = json.dumps(str(copy_for_node(script, scratch)), ensure_ascii=False)
    # Next.js reads these options again, and joins two values that each follow a space into one path.
    add_node_option(f"--require={quoted_path}", environment)


def add_node_option(option: str, environment: dict[str, str]) -> None:
    append_option(environment, "NODE_OPTIONS", option)
    append_option(environment, "GENESS_NODE_OPTIONS", option)


def wrap_program(name: str, scratch: Path, environment: dict[str, str], script: str | None = None) -> None:
    """Puts a script from `reporters` on the PATH, ahead of the program of that name. By default it is `NAME.sh`."""
    folder = scratch / f"{name}-wrapper"
    folder.mkdir(exist_ok=True)
    shutil.copyfile(REPORTERS / (script or f"{name}.sh"), folder / name)
    (folder / name).chmod(0o700)
    others = [entry for entry in environment.get("PATH", os.defpath).split(os.pathsep) if entry != str(folder)]
    environment["PATH"] = os.pathsep.join([str(folder), *others])


class Report:
    """Gets one runner's results out of one command. A subclass overrides the steps that its runner needs."""

    # Whether `read` finds the tests in the output, which must then be kept at much greater length.
    is_printed = False

    def __init__(self, invocation: Invocation) -> None:
        self.project = invocation.project
        self.command = invocation.command
        self.scratch = invocation.scratch
        self.selection = invocation.selection

    def ask(self, environment: dict[str, str]) -> None:
        """Changes the command's environment so that the runner reports each test. It is called before every try."""

    def restore_if_overwritten(self, variable: str, programs: Iterable[str], environment: dict[str, str]) -> None:
        """If the command sets PYTHONPATH or NODE_OPTIONS, has these programs load Geness's scripts all the same."""
        if re.search(rf"\b{variable} *:?=", self.command):
            for program in programs:
                if shutil.which(program, path=environment.get("PATH")):
                    wrap_program(program, self.scratch, environment, "restore_variables.sh")

    def listening(self) -> AbstractContextManager[None]:
        """Returns a context that is entered on the event loop for as long as the command runs."""
        return nullcontext()

    def ask_differently(self, output: str) -> bool:
        """Returns whether the command failed because of `ask`, in which case the next `ask` must differ."""
        return False

    def read(self, output: str) -> list[Case] | None:
        """Returns the tests by name, or None if the runner gave no such report."""
        return None

    def count(self, output: str) -> list[Case] | None:
        """Returns unnamed tests from the counts that the runner printed. It is used when `read` finds nothing."""
        return None


def append_option(environment: dict[str, str], name: str, value: str, separator: str = " ") -> None:
    """Adds to a variable that holds a list, and keeps what the user has put there."""
    if environment.get(name):
        value = f"{environment[name]}{separator}{value}"
    environment[name] = value


@dataclass(frozen=True)
class Runner:
    """Everything that Geness knows about one test runner. A glob matches at any depth of the tree."""

    name: str
    # A regular expression for a command that starts it.
    invoked_by: str
    report: type[Report] = Report
    # Whether it is asked for a report even by a command that doesn't name it, since any script might start it.
    always_asked: bool = False
    # Whether the tests in its report are left out of a report that the same command writes to $GENESS_JUNIT.
    replaces_junit: bool = False
    # What to add to a command that gave only counts, in order to get names.
    flag: str | None = None
    # Files that hold the commands which it runs in turn.
    command_files: tuple[str, ...] = ()
    # A regular expression for its output when it isn't installed, or can't fetch what it needs.
    absent: str | None = None

    # Globs of test files.
    tests: tuple[str, ...] = ()
    # Globs of shared set-up that it loads without being told to.
    fixtures: tuple[str, ...] = ()
    # Globs of files that are its config as a whole.
    config: tuple[str, ...] = ()
    # For a file that it shares with other tools, the keys that decide how tests run.
    sections: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # Whole keys under those that can't change a result.
    harmless_keys: tuple[str, ...] = ()
    # If set, `sections` count only where this regular expression matches a check's commands, scripts or options.
    sections_used_by: str | None = None
    # Globs of files that hook into it or into the interpreter.
    hooks: tuple[str, ...] = ()
    # Globs of the installed packages that make it up.
    packages: tuple[str, ...] = ()
    # The name of each manifest, with its lockfiles.
    manifests: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # Gitignore patterns of what it leaves in the tree.
    caches: tuple[str, ...] = ()

    # Folders under the home folder in which its tools keep downloads.
    tool_caches: tuple[str, ...] = ()
    # Variables that move such a folder or one above it, each with the folder's usual place.
    home_variables: Mapping[str, str] = field(default_factory=dict)
    # Variables that are set for every check.
    env: Mapping[str, str] = field(default_factory=dict)
    # Variables that are set for a check that has no network.
    offline: Mapping[str, str] = field(default_factory=dict)
