"""Sees which lines of the changed Go files a check runs, from Go's own coverage profiles."""

import posixpath
import re
import shutil
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from geness.proof.tracing.code_lines import code_columns
from geness.proof.tracing.trace import FileTrace, Trace
from geness.runners.base import Invocation, Selection
from geness.runners.cases import MALFORMED
from geness.runners.go_packages import GoPackages
from geness.runners.project import ProjectFiles

_SCRIPTS = Path(__file__).with_name("scripts")
_BLOCK = re.compile(r"^(.+)/([^/]+\.go):(\d+)\.(\d+),(\d+)\.(\d+) \d+ (\d+)$", re.M)
# Counters change what is inlined and allocated, and make a test binary that runs itself print warnings.
_NOTICES_COVERAGE = re.compile(r"AllocsPerRun|CoverMode\(|os\.Args\[0\]|os\.Executable\(")
_BUILDS_A_PROGRAM = re.compile(r'exec\.Command(Context)?\((\w+, )?"go"')
_FUNCTION = re.compile(rb"^func ", re.M)

# The line and column of a block's start, and those of its end.
_Block = tuple[tuple[int, int], tuple[int, int]]


class GoTracer:
    """Attach it to a whole run of the tests, and then read `trace`."""

    def __init__(self, sources: Mapping[str, bytes]) -> None:
        self.trace = Trace()
        self._sources = {path: content for path, content in sources.items() if _is_source(path)}

    def attach(self, invocation: Invocation, environment: dict[str, str]) -> None:
        folder = invocation.scratch / "go-profiles"
        shutil.rmtree(folder, ignore_errors=True)
        if not self._sources:
            return
        packages = GoPackages(invocation.project)
        changed = {posixpath.dirname(path) for path in self._sources}
        import_paths = sorted(filter(None, map(packages.import_path, changed)))
        if not import_paths or _would_disturb_tests(invocation.project, packages, changed):
            return
        folder.mkdir()
        shutil.copyfile(_SCRIPTS / "go_profile.sh", folder / "go_profile.sh")
        environment["GENESS_GO_TRACER"] = str(_SCRIPTS / "go_cover.sh")
        environment["GENESS_GO_PROFILES"] = str(folder)
        environment["GENESS_GO_PACKAGES"] = ",".join(import_paths)

    def collect(self, invocation: Invocation) -> None:
        # A package whose tests crashed has no profile, and then nothing counts as watched.
        with suppress(*MALFORMED):
            self.trace = self._read(invocation.project, invocation.scratch / "go-profiles")

    def _read(self, project: ProjectFiles, folder: Path) -> Trace:
        packages = GoPackages(project)
        records = list(folder.glob("package.??????"))
        if not records or (folder / "untraced").exists():
            return Trace()
        blocks: dict[str, dict[_Block, set[str]]] = defaultdict(dict)
        for record in records:
            tested = project.relative(record.read_text().rstrip("\n"))
            test_files = packages.test_files("" if tested == "." else tested)
            for package, name, *numbers in _BLOCK.findall(Path(f"{record}.profile").read_text()):
                line, column, end_line, end_column, count = map(int, numbers)
                package_folder = packages.folder_of(package)
                if package_folder is not None:
                    file_blocks = blocks[posixpath.join(package_folder, name)]
                    reaching = file_blocks.setdefault(((line, column), (end_line, end_column)), set())
                    reaching.update(test_files if count else ())

        trace = Trace(loaded=set(blocks))
        is_narrow = (folder / "own-package-only").exists()
        is_projects_choice = (folder / "the-projects-choice").exists()
        imported = _imported_packages(project, packages) if is_narrow else set()
        for path, content in self._sources.items():
            if packages.import_path(posixpath.dirname(path)) in imported:
                continue  # The tests of the packages that import it may have run it unseen.
            if path in blocks:
                trace.watched.add(path)
                trace.files[path] = _file_trace(path, content, blocks[path])
            elif _FUNCTION.search(content) and packages.is_always_built(path) and not is_projects_choice:
                trace.watched.add(path)
        return trace


def _is_source(path: str) -> bool:
    return path.endswith(".go") and not path.endswith("_test.go") and "testdata" not in path.split("/")


def _would_disturb_tests(project: ProjectFiles, packages: GoPackages, changed: set[str]) -> bool:
    """Whether coverage could change a result, or miss the code that a test runs in a program of its own."""
    for folder in project.folders:
        for text in map(project.read, packages.test_files(folder)):
            if _BUILDS_A_PROGRAM.search(text) or (folder in changed and _NOTICES_COVERAGE.search(text)):
                return True
    return False


def _imported_packages(project: ProjectFiles, packages: GoPackages) -> set[str]:
    """Returns every quoted path in a file of another package, which includes all imports."""
    imported = set()
    for folder in project.folders:
        for text in map(project.read, packages.files(folder)):
            imported |= set(re.findall(r'"([\w./~-]+)"', text)) - {packages.import_path(folder)}
    return imported


def _file_trace(path: str, content: bytes, blocks: Mapping[_Block, set[str]]) -> FileTrace:
    blocks_by_line = defaultdict(list)
    for block in blocks:
        (first_line, _), (last_line, _) = block
        for line in range(first_line, last_line + 1):
            blocks_by_line[line].append(block)

    trace = FileTrace()
    for line, offsets in (code_columns(path, content) or {}).items():
        places = [(line, offset + 1) for offset in offsets]
        holding = [(start, end) for start, end in blocks_by_line[line] if any(start <= at < end for at in places)]
        test_files = frozenset().union(*(blocks[block] for block in holding))
        if test_files:
            trace.ran.add(line)
            trace.reached_by[line] = Selection(files=test_files)
        elif holding:
            trace.missed.add(line)
    return trace
