"""The folders of JUnit XML that a build tool fills by itself, one in each module of a project."""

import re
from pathlib import Path

from geness.runners.base import Report
from geness.runners.cases import Case, failed_together, load_failure, stopped_by_a_test
from geness.runners.formats import junit
from geness.runners.formats.files import FreshReports

JVM_TEST_FILES = ("src/test/**/{Test*,*Test,*Tests,*TestCase,*IT}.{java,kt}",)


class FolderReport(Report):
    """Reads the files that match `report_glob` in any module, if the command wrote them."""

    report_glob: str
    # A regular expression for the output of a build that could not compile.
    compile_error: str

    def report_files(self) -> list[Path]:
        files: list[Path] = []
        for folder in self.project.folders:
            if "src" not in folder.split("/"):
                files.extend(self.project.locate(folder).glob(self.report_glob))
        return files

    def ask(self, environment: dict[str, str]) -> None:
        self._fresh = FreshReports(self.report_files)

    def may_have_stopped(self, output: str) -> bool:
        """Whether a failing test may have kept the build from running other tests."""
        raise NotImplementedError

    def read(self, output: str) -> list[Case] | None:
        cases = []
        for report in self._fresh.read():
            cases.extend(_with_class_failure_on_tests(junit.parse(self.project, report) or []))
        if re.search(self.compile_error, output, re.M):
            cases.append(load_failure(output))
        if not cases:
            return None
        if self.may_have_stopped(output):
            return stopped_by_a_test(cases)
        return cases


def _with_class_failure_on_tests(cases: list[Case]) -> list[Case]:
    """Lays the failure of a class's tear-down on its tests. Each report holds one class."""
    tests = [case for case in cases if not case.unloaded]
    class_failures = [case for case in cases if case.unloaded and case.status == "failed"]
    if not class_failures or not any(case.status == "passed" for case in tests):
        return cases
    return failed_together(tests, f"{class_failures[0].error or 'Error'}: {class_failures[0].message}")
