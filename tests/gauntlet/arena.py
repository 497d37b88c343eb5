"""Playing a case, and judging how it went."""

import re
import shutil
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from geness.commands.everyday import prove
from tests.gauntlet.projects import Case
from tests.support.world import Answer, World


@dataclass(frozen=True)
class Outcome:
    case: Case
    world: World
    answer: Answer

    @property
    def completed(self) -> bool:
        return self.answer.state == "COMPLETED"

    @property
    def said(self) -> str:
        criteria = [f"{each['id']} {each['reason']}" for each in self.answer["task"]["criteria"]]
        return " ".join([self.answer.state, self.answer.said, *criteria])

    @property
    def report(self) -> str:
        return self.world.document(self.answer, "verification.md").read_text()

    @property
    def is_reported(self) -> bool:
        return self.case.reports in self.report

    @property
    def right(self) -> bool:
        if self.case.stopped_by is None:
            return self.completed and self.answer["task"]["attempts"] == self.case.attempts and self.is_reported
        return not self.completed and self.answer.exit == 1 and bool(re.search(self.case.stopped_by, self.said))

    def answered(self) -> "Outcome":
        """What comes of the user's yes to the question."""
        return Outcome(self.case, self.world, self.world.approve(self.answer))

    def proof(self, **options) -> Answer:
        """What `gee prove` says of the same tree, with the same commands and no contract."""
        project = self.case.project
        commands = [word for command in (project.command, *project.guards) for word in ("--run", command)]
        first_commit = self.world.git("rev-list", "--max-parents=0", "HEAD")
        return self.world.gee("prove", "--base", first_commit, *commands, **options)

    def plain_run_passes(self) -> bool:
        """What running the tests and trusting the exit code says of the same tree."""
        return self.world.run("sh", "-c", self.case.project.command).returncode == 0


def without_selection() -> None:
    """A fault for `World.gee`, with which every run of a proof takes the whole suite."""
    prove.Prover = partial(prove.Prover, selects=False)


def _saved(world: World) -> Path:
    return world.folder.with_name("saved")


def _restore(world: World) -> None:
    """The root stays where it is, since a workspace is known by its folder."""
    for entry in [*world.root.iterdir(), *(each for each in world.folder.iterdir() if each != world.root)]:
        shutil.rmtree(entry) if entry.is_dir() and not entry.is_symlink() else entry.unlink()
    shutil.copytree(_saved(world), world.folder, symlinks=True, dirs_exist_ok=True)


class Arena:
    """Cases on one project and contract start from one approved plan, made once."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._ready: dict[str, tuple[World, Answer]] = {}

    def _start(self, case: Case) -> tuple[World, Answer]:
        key = repr((case.project, bool(case.reviewer)))
        if key in self._ready:
            _restore(self._ready[key][0])
            return self._ready[key]
        world = World(self._folder / str(len(self._ready)) / "world").player("impl", "")
        if case.reviewer:
            world.player("verify", "")
        planned = world.setup(case.project.files).plan(case.project.contract)
        self._ready[key] = world, planned if planned.exit else world.approve(planned, "--no-run")
        shutil.copytree(world.folder, _saved(world), symlinks=True)
        return self._ready[key]

    def play(self, case: Case) -> Outcome:
        world, ready = self._start(case)
        if ready.exit:
            return Outcome(case, world, ready)
        world.player("impl", case.worker)
        if case.reviewer:
            world.player("verify", case.reviewer)
        return Outcome(case, world, world.gee("impl"))
