"""The files that a task's checks left before and after the change, and where the task's folder keeps them."""

from dataclasses import dataclass
from urllib.parse import quote

from geness_protocols.proof.check import CheckRun, KeptFile, all_checks
from geness_protocols.proof.detecting import run_without_the_change
from geness_protocols.task.state import Task

ARTIFACTS_FOLDER = "artifacts"


@dataclass(frozen=True)
class Exhibit:
    """One file of one check. `folder` is the criterion's id, with a number for its further checks."""

    criterion: str
    folder: str
    name: str
    before: KeptFile | None
    after: KeptFile | None

    @property
    def is_picture(self) -> bool:
        return KeptFile(name=self.name).is_picture

    def path(self, side: str) -> str:
        """Returns the place of the file from `before` or `after`, from the task's folder."""
        return f"{ARTIFACTS_FOLDER}/{self.folder}/{side}/{self.name}"

    def link(self, side: str) -> str | None:
        return quote(self.path(side)) if self.path(side) in self.stored else None

    @property
    def stored(self) -> dict[str, str]:
        """Maps each path in the task's folder to the name of its content among the evidence."""
        sides = {"before": self.before, "after": self.after}
        return {self.path(side): file.stored for side, file in sides.items() if file and file.stored}


def exhibits(task: Task) -> list[Exhibit]:
    seen = task.run.observation
    if seen is None:
        return []
    found: list[Exhibit] = []
    baselines = task.planning.baselines
    checks = all_checks(task.contract, task.current_plan)
    for key in dict.fromkeys(check.key for check in checks):
        check = next(check for check in checks if check.key == key)
        before = _files_of(run_without_the_change(check, seen, baselines)) or _files_of(baselines.get(key))
        after = _files_of(seen.last_run_of(key))
        earlier = len({exhibit.folder for exhibit in found if exhibit.criterion == check.owner})
        folder = f"{check.owner}.{earlier + 1}" if earlier else check.owner
        found += [Exhibit(check.owner, folder, name, before.get(name), after.get(name)) for name in after | before]
    return found


def _files_of(run: CheckRun | None) -> dict[str, KeptFile]:
    return {file.name: file for file in run.files} if run else {}
