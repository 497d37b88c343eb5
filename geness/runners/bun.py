"""`bun test`."""

import posixpath
import shutil

from geness.runners.base import Report, Runner, wrap_program
from geness.runners.cases import Case, stopped_early
from geness.runners.formats import junit
from geness.runners.formats.files import read_report
from geness.runners.project import ProjectFiles

_WHOLE_FILE = "(unhandled error)"


class BunReport(Report):
    """A wrapper on the PATH has each `bun test` write JUnit XML, beside a file that names its working folder."""

    def ask(self, environment: dict[str, str]) -> None:
        self._folder = self.scratch / "bun-reports"
        shutil.rmtree(self._folder, ignore_errors=True)
        self._folder.mkdir()
        environment["GENESS_BUN_REPORTS"] = str(self._folder)
        wrap_program("bun", self.scratch, environment)

    def read(self, output: str) -> list[Case] | None:
        cases = []
        for report in sorted(self._folder.glob("*.xml")):
            working_folder = (read_report(report.with_suffix(".folder")) or b"").decode(errors="replace").rstrip("\n")
            for case in junit.parse(self.project, read_report(report) or b"") or ():
                cases.append(_named_from_root(self.project, working_folder, case))
        if "Bailed out after" in output:
            cases = stopped_early(cases)
        return cases or None


def _named_from_root(project: ProjectFiles, working_folder: str, case: Case) -> Case:
    """Bun leaves the file out of a test's name, so two files could have tests of one name."""
    file = project.relative(posixpath.join(working_folder, case.file or ""))
    if case.name == _WHOLE_FILE:
        return case._replace(name=file, file=file, unloaded=True)
    return case._replace(name=f"{file}::{case.name}", file=file)


RUNNER = Runner(name="bun", invoked_by=r"\bbun test\b", report=BunReport, replaces_junit=True)
