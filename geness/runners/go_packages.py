"""The packages of a Go project, and how `go test` is kept from building the tests that a selection leaves out."""

import posixpath
import re
from collections import defaultdict
from dataclasses import dataclass

from geness.runners.base import Selection
from geness.runners.project import ProjectFiles

_TEST_FUNCTION = re.compile(r"^func ((?!TestMain\()(?:Test|Example|Fuzz)\w*)\(", re.M)
_MODULE = re.compile(r'^module\s+"?([^\s"]+)', re.M)
_PACKAGE_CLAUSE = re.compile(r"^package \w+", re.M)
_BUILD_CONSTRAINT = re.compile(r"^//(go:build| \+build) ", re.M)
_FOR_ONE_PLATFORM = re.compile(
    r"_(aix|android|darwin|dragonfly|\w+bsd|illumos|ios|js|linux|plan9|solaris|wasip1|windows|"
    r"386|amd64|arm|arm64|loong64|mips\w*|ppc64\w*|riscv64|s390x|wasm)(_test)?\.go$"
)
# Linux allows 128 KB in one argument or variable.
_LONGEST_PATTERN = 60_000


class GoPackages:
    """Each package is known by its folder, as a path from the project's root."""

    def __init__(self, project: ProjectFiles) -> None:
        self._project = project
        self._module_by_folder = {}
        for manifest in project.named("go.mod"):
            module = _MODULE.search(project.read(manifest))
            if module:
                self._module_by_folder[posixpath.dirname(manifest)] = module[1]

    def import_path(self, folder: str) -> str | None:
        module_folder = folder
        while module_folder not in self._module_by_folder:
            if not module_folder:
                return None
            module_folder = posixpath.dirname(module_folder)
        inside = folder.removeprefix(module_folder).lstrip("/")
        return f"{self._module_by_folder[module_folder]}/{inside}".rstrip("/")

    def folder_of(self, import_path: str) -> str | None:
        for module_folder, module in self._module_by_folder.items():
            if f"{import_path}/".startswith(f"{module}/"):
                folder = (module_folder + import_path.removeprefix(module)).lstrip("/")
                if folder in self._project.folders:
                    return folder
        return None

    def files(self, folder: str, ending: str = ".go") -> list[str]:
        names = self._project.folders.get(folder, ())
        return [posixpath.join(folder, name) for name in names if name.endswith(ending)]

    def test_files(self, folder: str) -> list[str]:
        return self.files(folder, "_test.go")

    def test_functions(self, file: str) -> list[str]:
        return _TEST_FUNCTION.findall(self._project.read(file))

    def is_always_built(self, file: str) -> bool:
        return not _FOR_ONE_PLATFORM.search(file) and not _BUILD_CONSTRAINT.search(self._project.read(file))


@dataclass(frozen=True)
class Narrowing:
    """`overlay` has the text that replaces each test file, or None to hide it. `pattern` is the value for `-run`."""

    overlay: dict[str, str | None]
    pattern: str


def narrowing(project: ProjectFiles, selection: Selection) -> Narrowing | None:
    """Returns None if the selection leaves out no test. Listed files really run, since Go can't list subtests."""
    packages = GoPackages(project)
    wanted: defaultdict[str, set[str]] = defaultdict(set)
    for file, name in selection.tests:
        function = name.partition("::")[2].partition("/")[0]
        if file.endswith("_test.go"):
            wanted[posixpath.dirname(file)].add(function)
    for file in selection.files | selection.listed:
        if file.endswith("_test.go"):
            folder = posixpath.dirname(file)
            # A file with no test function holds helpers, or the methods of a suite that another file starts.
            wanted[folder].update(packages.test_functions(file) or _all_functions(packages, folder))

    overlay: dict[str, str | None] = {}
    for folder in project.folders:
        if folder not in wanted and "testdata" not in folder.split("/"):
            overlay |= _without_tests(project, packages, folder)
    functions = set().union(*wanted.values())
    pattern = f"^({'|'.join(sorted(functions))})$"
    leaves_out_functions = any(_all_functions(packages, folder) - functions for folder in wanted)
    if len(pattern) > _LONGEST_PATTERN or not leaves_out_functions:
        pattern = ""
    if not overlay and not pattern:
        return None
    return Narrowing(overlay, pattern)


def _all_functions(packages: GoPackages, folder: str) -> set[str]:
    return {function for file in packages.test_files(folder) for function in packages.test_functions(file)}


def _without_tests(project: ProjectFiles, packages: GoPackages, folder: str) -> dict[str, str | None]:
    test_files = packages.test_files(folder)
    sources = [file for file in packages.files(folder) if file not in test_files]
    if not test_files or any(map(packages.is_always_built, sources)):
        return dict.fromkeys(test_files)
    # Go refuses a named package that has no files, so these keep their build constraints and their package clause.
    stubs: dict[str, str | None] = {}
    for file in test_files:
        text = project.read(file)
        clause = _PACKAGE_CLAUSE.search(text)
        if clause:
            stubs[file] = f"{text[: clause.end()]}\n"
    return stubs
