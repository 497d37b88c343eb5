"""`cargo test`."""

import posixpath
import re
from dataclasses import dataclass

from geness.runners.base import Report, Runner, wrap_program
from geness.runners.cases import Case, Status, load_failure, stopped_early
from geness.runners.formats import counts

_STATUSES: dict[str, Status] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
_BINARY_START = re.compile(r"^(?= +(?:Running|Doc-tests) )", re.M)
_BINARY_HEADING = re.compile(r" +Running (?:unittests )?(?P<source>\S+\.rs) \(.*/(?P<crate>[^/]+)-[0-9a-f]+\)")
_TEST_LINE = re.compile(r"^test (?P<name>.+?) \.\.\. (?:(?P<status>ok$|FAILED$|ignored\b))?", re.M)
# A doctest's line changes with every edit above it, and how a test is run is no part of its name.
_NAME_SUFFIX = re.compile(r"( -)?( \(line \d+\))?( - (should panic|compile fail|compile))?$")
_COMPILE_ERROR = re.compile(r'^error: could not compile `[^`]+`(?: \(test "([^"]+)"\))?', re.M)
_SUMMARY = r"^test result: \w+\. (\d+ passed; \d+ failed; \d+ ignored)"


@dataclass(frozen=True)
class _Binary:
    """A test binary, with the path of its main source file from the folder of its package."""

    crate: str
    source: str


class CargoReport(Report):
    """Reads what `cargo test` prints. A wrapper on the PATH makes it run every binary and name every test."""

    is_printed = True

    def ask(self, environment: dict[str, str]) -> None:
        wrap_program("cargo", self.scratch, environment)

    def read(self, output: str) -> list[Case] | None:
        if "cargo nextest" in self.command and "Doc-tests" not in output:
            return None  # nextest shows the lines of `cargo test` only for the tests that fail.
        cases = []
        for section in _BINARY_START.split(output):
            cases.extend(self._binary_cases(section))
        after_the_last_test = output.rpartition("\ntest result: ")[2]
        for target in sorted(set(_COMPILE_ERROR.findall(after_the_last_test))):
            cases.append(load_failure(output, self._integration_test(target), stopped_run=True))
        if not cases:
            return None
        # With --no-fail-fast, Cargo ends by listing the targets that failed.
        if not re.search(r"^error: \d+ targets? failed", output, re.M):
            return stopped_early(cases)
        return cases

    def count(self, output: str) -> list[Case] | None:
        if "cargo nextest" in self.command:
            return None
        return counts.parse(output, _SUMMARY)

    def _binary_cases(self, section: str) -> list[Case]:
        binary = None
        heading = _BINARY_HEADING.match(section)
        if heading:
            binary = _Binary(heading["crate"], heading["source"])
        finished = re.search(_SUMMARY, section, re.M) is not None
        crashed = not finished and "error: test failed" in section

        cases = []
        for name, status in _results(section, finished, crashed):
            cases.append(self._case(binary, _NAME_SUFFIX.sub("", name, count=1), status))
        if not crashed:
            return cases
        if not any(case.status == "failed" for case in cases):
            cases.append(load_failure(section))
        return stopped_early(cases)

    def _case(self, binary: _Binary | None, name: str, status: Status) -> Case:
        documented_file = name.partition(" - ")[0]
        if documented_file.endswith((".rs", ".md")):
            return Case(name, status, self.project.find(documented_file))
        if binary is None:
            return Case(name, status)
        return Case(f"{binary.crate}::{name}", status, self._source_file(binary, name))

    def _source_file(self, binary: _Binary, name: str) -> str | None:
        """Follows a test's modules from the binary's main file, in whichever package of a workspace declares it."""
        *modules, function = name.split("::")
        guesses = []
        for depth in range(len(modules), 0, -1):
            stem = posixpath.join(posixpath.dirname(binary.source), *modules[:depth])
            guesses.extend([f"{stem}.rs", f"{stem}/mod.rs"])
        guesses.append(binary.source)

        declaration = re.compile(rf"\b{re.escape(function)}\b")
        for package in self._packages(binary.crate):
            for guess in guesses:
                path = posixpath.join(package, guess)
                if declaration.search(self.project.read(path)):
                    return path
        return None

    def _packages(self, crate: str) -> list[str]:
        """Returns the folder of every package, beginning with any that is named like the crate."""
        folders = [posixpath.dirname(manifest) for manifest in self.project.named("Cargo.toml")]
        return sorted(folders, key=lambda folder: posixpath.basename(folder).replace("-", "_") != crate)

    def _integration_test(self, target: str) -> str | None:
        file = self.project.find(f"tests/{target}.rs")
        if file and "test]" in self.project.read(file):
            return file
        return None


def _results(section: str, finished: bool, crashed: bool) -> list[tuple[str, Status]]:
    """Reads one binary's lines. A test's own output can push its status off its line, as with --nocapture."""
    listed_failures = re.findall(r"^    (\S.*)$", section, re.M)
    # The output of failing tests is repeated between these headings, and may look like a result.
    lines = re.sub(r"(?s)\n(failures|successes):\n.*?(\ntest result: |\Z)", "\n", section)
    results: list[tuple[str, Status]] = []
    for line in _TEST_LINE.finditer(lines):
        name = line["name"]
        if line["status"]:
            results.append((name, _STATUSES[line["status"]]))
        elif crashed or name.removesuffix(" - should panic") in listed_failures:
            results.append((name, "failed"))
        elif finished:
            results.append((name, "passed"))
    return results


RUNNER = Runner(
    name="cargo",
    invoked_by=r"(\bcargo|\$[({]CARGO[)}])( +[+-]\S+)* +(test|t|nextest)\b",
    report=CargoReport,
    tests=("tests.rs", "test.rs", "*_tests.rs", "*_test.rs"),
    config=(".cargo/config", ".cargo/config.toml", ".config/nextest.toml"),
    sections={
        "Cargo.toml": ("test", "lib.test", "lib.harness", "lib.doctest", "package.autotests", "profile.test"),
    },
    manifests={"Cargo.toml": ("Cargo.lock",)},
    caches=("/target/",),
    tool_caches=(".cargo/registry", ".cargo/git"),
    home_variables={"CARGO_HOME": ".cargo", "CARGO_TARGET_DIR": ".cache/cargo-target"},
    offline={"CARGO_NET_OFFLINE": "true"},
)
