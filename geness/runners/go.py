"""`go test`, with or without `-json`."""

import json
import os
import re
import sys
from collections import defaultdict
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from geness.runners.base import Report, Runner, append_option, wrap_program
from geness.runners.cases import MALFORMED, Case, Status, failed_together, load_failure, stopped_early
from geness.runners.formats.selection import marks_folder
from geness.runners.go_packages import GoPackages, Narrowing, narrowing

_STATUSES: dict[str, Status] = {"PASS": "passed", "FAIL": "failed", "SKIP": "skipped"}
_PACKAGE_END = re.compile(r"^(?P<verdict>ok  |FAIL|\?   )\t(?P<package>\S+).*$", re.M)
# These are not anchored, because a test's own output need not end its line.
_STARTED = re.compile(r"=== RUN +(\S+)$", re.M)
_FINISHED = re.compile(r"--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$", re.M)
_NO_TESTS = re.compile(r"^testing: warning: no tests to run|\[no test files\]$", re.M)
# A script that reads the coverage of all tests would fail after only some of them.
_CHECKS_COVERAGE = re.compile(r"\btool cover\b|go-test-coverage")


def _saved_flags(environment: dict[str, str]) -> str:
    home = Path(environment.get("HOME", ""))
    config_folder = Path(environment.get("XDG_CONFIG_HOME") or home / ".config")
    if sys.platform == "darwin":
        config_folder = home / "Library/Application Support"
    with suppress(*MALFORMED):
        for line in Path(environment.get("GOENV") or config_folder / "go/env").read_text().splitlines():
            if line.startswith("GOFLAGS="):
                return line.removeprefix("GOFLAGS=")
    return ""


class GoReport(Report):
    """Makes `go test` print every test and run it afresh, and reads that output."""

    is_printed = True

    def ask(self, environment: dict[str, str]) -> None:
        # Go ignores the flags that `go env -w` saved once the variable is set.
        environment["GOFLAGS"] = environment.get("GOFLAGS") or _saved_flags(environment)
        append_option(environment, "GOFLAGS", "-v -count=1 -failfast=false")
        wrap_program("go", self.scratch, environment)
        if self.selection is not None and not _CHECKS_COVERAGE.search(self.command):
            narrowed = narrowing(self.project, self.selection)
            if narrowed:
                self._ask_for_only(narrowed, environment)

    def _ask_for_only(self, narrowed: Narrowing, environment: dict[str, str]) -> None:
        replacements = {}
        for number, (file, text) in enumerate(narrowed.overlay.items()):
            replacement = ""
            if text is not None:
                replacement = str(self.scratch / f"stub{number}.go")
                Path(replacement).write_text(text, "utf-8")
            for root in (self.project.root, os.path.realpath(self.project.root)):
                replacements[os.path.join(root, file)] = replacement
        overlay = self.scratch / "go-overlay.json"
        overlay.write_text(json.dumps({"Replace": replacements}))
        environment["GENESS_GO_OVERLAY"] = str(overlay)
        environment["GENESS_GO_RUN"] = narrowed.pattern
        environment["GENESS_GO_MARK"] = str(marks_folder(self.scratch) / "go")

    @cached_property
    def _packages(self) -> GoPackages:
        return GoPackages(self.project)

    def read(self, output: str) -> list[Case] | None:
        text = _as_plain_text(output)
        cases = []
        start = 0
        for end in _PACKAGE_END.finditer(text):
            cases.extend(self._package_cases(end["package"], text[start : end.start()], end["verdict"] == "FAIL"))
            start = end.end()
        if not cases and not _NO_TESTS.search(text):
            return None
        return cases

    def _package_cases(self, package: str, text: str, failed: bool) -> list[Case]:
        results = [(name, _STATUSES[word]) for word, name in _FINISHED.findall(text)]
        finished = {name for name, _ in results}
        unfinished = [name for name in _STARTED.findall(text) if name not in finished]
        if failed:
            results.extend((name, "failed") for name in unfinished)
        if not results and not failed:
            return []

        file_by_test = self._file_by_test(package)
        cases = []
        for name, status in results:
            function = name.partition("/")[0]
            cases.append(Case(f"{package}::{name}", status, file_by_test.get(function)))
        if not failed:
            return cases
        if all(case.status == "skipped" for case in cases):
            return cases + self._load_failures(package, text, set(file_by_test.values()))
        if not any(case.status == "failed" for case in cases):
            return failed_together(cases, "The package failed after its tests had passed.")
        # A `go` that is named by its path escapes the wrapper that takes -failfast away.
        if unfinished or "\npanic: " in text or re.search(r"/go test\b.*-failfast", self.command):
            return stopped_early(cases)
        return cases

    def _load_failures(self, package: str, text: str, files: set[str]) -> list[Case]:
        """Returns a failure for each test file that is built on every platform, or else one for the package."""
        failures = [load_failure(text, file) for file in sorted(files) if self._packages.is_always_built(file)]
        return failures or [load_failure(text)._replace(name=package)]

    def _file_by_test(self, package: str) -> dict[str, str]:
        folder = self._packages.folder_of(package)
        if folder is None:
            return {}
        files: dict[str, str] = {}
        for path in self._packages.test_files(folder):
            files |= dict.fromkeys(self._packages.test_functions(path), path)
        return files


def _as_plain_text(output: str) -> str:
    """Turns the events of `go test -json` back into what `go test -v` prints, one package after another."""
    plain_lines = []
    output_by_package = defaultdict(list)
    for line in output.split("\n"):
        if not line.startswith('{"'):
            plain_lines.append(f"{line}\n")
            continue
        try:
            event = json.loads(line)
            output_by_package[event.get("Package")].append(str(event.get("Output", "")))
        except MALFORMED:
            plain_lines.append(f"{line}\n")
    for pieces in output_by_package.values():
        plain_lines.extend(pieces)
    return "".join(plain_lines)


RUNNER = Runner(
    name="go",
    invoked_by=r"(\bgo|\$[({]GO(CMD)?[)}]) test\b",
    report=GoReport,
    tests=("*_test.go",),
    hooks=("go.work",),
    manifests={"go.mod": ("go.sum",)},
    tool_caches=("go/pkg",),
    home_variables={"GOPATH": "go", "GOMODCACHE": "go/pkg/mod", "GOCACHE": ".cache/go-build"},
)
