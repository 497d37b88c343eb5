"""The entries of a per-test report, and the report that any command may write to $GENESS_JUNIT."""

from geness.runners import jest
from geness.runners.cases import UNNAMED as UNNAMED
from geness.runners.cases import Case as Case
from geness.runners.cases import Status as Status
from geness.runners.formats import junit
from geness.runners.project import ProjectFiles


def parse_written_report(project: ProjectFiles, data: bytes) -> list[Case] | None:
    """Reads JUnit XML or jest's JSON. A report that can't be read counts as no report."""
    if data.lstrip().startswith(b"{"):
        return jest.parse_json(project, data)
    return junit.parse(project, data)
