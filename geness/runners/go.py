"""`go test`, with or without `-json`."""

import json
import posixpath
import re
import sys
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from geness.runners.base import Report, Runner, append_option
from geness.runners.cases import MALFORMED, Case, Status, failed_together, load_failure, stopped_early

_STATUSES: dict[str, Status] = {"PASS": "passed", "FAIL": "failed", "SKIP": "skipped"}
_PACKAGE_END = re.compile(r"^(?P<verdict>ok  |FAIL|\?   )\t(?P<package>\S+).*$", re.M)
# These are not anchored, because a test's own output need not end its line.
_STARTED = re.compile(r"=== RUN +(\S+)$", re.M)
_FINISHED = re.compile(r"--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$", re.M)
_NO_TESTS = re.compile(r"^testing: warning: no tests to run|\[no test files\]$", re.M)
_TEST_FUNCTION = re.compile(r"^func ((?!TestMain\()(?:Test|Example|Fuzz)\w*)\(", re.M)
_MODULE = re.compile(r'^module\s+"?([^\s"]+)', re.M)
_FOR_ONE_PLATFORM = re.compile(
    r"_(aix|android|darwin|dragonfly|\w+bsd|illumos|ios|js|linux|plan9|solaris|wasip1|windows|"
    r"386|amd64|arm|arm64|loong64|mips\w*|ppc64\w*|riscv64|s390x|wasm)_test\.go$"
)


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
        append_option(environment, "GOFLAGS", "-v -count=1")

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
        if unfinished or "\npanic: " in text or "-failfast" in self.command:
            return stopped_early(cases)
        return cases

    def _load_failures(self, package: str, text: str, files: set[str]) -> list[Case]:
        """Returns a failure for each test file that is built on every platform, or else one for the package."""
        failures = []
        for file in sorted(files):
            has_constraint = re.search(r"^//(go:build| \+build) ", self.project.read(file), re.M)
            if not has_constraint and not _FOR_ONE_PLATFORM.search(file):
                failures.append(load_failure(text, file))
        return failures or [load_failure(text)._replace(name=package)]

    def _file_by_test(self, package: str) -> dict[str, str]:
        folder = self._folder_of(package)
        if folder is None:
            return {}
        files: dict[str, str] = {}
        for name in self.project.folders[folder]:
            if name.endswith("_test.go"):
                path = posixpath.join(folder, name)
                files |= dict.fromkeys(_TEST_FUNCTION.findall(self.project.read(path)), path)
        return files

    def _folder_of(self, package: str) -> str | None:
        for manifest in self.project.named("go.mod"):
            module = _MODULE.search(self.project.read(manifest))
            if module and f"{package}/".startswith(f"{module[1]}/"):
                folder = (posixpath.dirname(manifest) + package.removeprefix(module[1])).lstrip("/")
                if folder in self.project.folders:
                    return folder
        return None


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
