"""A project's lessons: the proven ones in its memory, and the candidates in its runtime store."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager

from geness.store.files import locked
from geness.store.home import Workspace
from geness.store.lesson_log import RECALLED, LessonLog, Record
from geness.text import clipped

MOST_RECALLED = 3
_MOST_CHARACTERS = 400
_MOST_BYTES = 2048  # About 512 tokens, in any script.


def brief(lesson: Record) -> Record:
    return {key: lesson[key] for key in ("id", "status", "actual_rule", "guard")}


def within_budget(lessons: Iterable[Record]) -> list[Record]:
    shown, room = [], _MOST_BYTES
    for lesson in list({lesson["id"]: lesson for lesson in lessons}.values())[:MOST_RECALLED]:
        guard = lesson["guard"] if len(lesson["guard"] or "") <= _MOST_CHARACTERS // 2 else None
        rule = clipped(lesson["actual_rule"], _MOST_CHARACTERS - len(guard or ""))
        room -= len(f"{rule}{guard or ''}".encode())
        shown += [brief(lesson) | {"actual_rule": rule, "guard": guard}] if room >= 0 else []
    return shown


class Memory:
    def __init__(self, workspace: Workspace) -> None:
        self._lock = workspace.shared / "locks" / "lessons"
        self.proven, self.candidates = LessonLog(workspace.memory), LessonLog(workspace.shared / "candidates")

    def writing(self) -> AbstractContextManager[None]:
        """One process at a time reads, decides and appends, across all of the project's workspaces."""
        return locked(self._lock)

    def where(self, **wanted: Sequence[object]) -> list[Record]:
        """A lesson that was ever proven lives in memory from then on."""
        candidates = self.candidates.where(**wanted)
        moved = {lesson["id"] for lesson in self.proven.where(id=[each["id"] for each in candidates])}
        return [*self.proven.where(**wanted), *(lesson for lesson in candidates if lesson["id"] not in moved)]

    def append(self, changes: Sequence[Record]) -> None:
        for lesson_log, remembered in ((self.proven, True), (self.candidates, False)):
            if own := [change for change in changes if change["lesson"]["remembered"] == remembered]:
                lesson_log.append(own)

    def recall(self, text: str, within: Sequence[str] = ("",), fingerprints: Sequence[str] = ()) -> list[Record]:
        """Exact fingerprints, then the best matches in scope."""
        exact = self.proven.where(id=fingerprints, status=RECALLED) if fingerprints else []
        return within_budget([*exact, *self.proven.search(text, within, MOST_RECALLED)])

    def state(self) -> str:
        if self.proven.count():
            return "AVAILABLE"
        return "EMPTY" if self.proven.log.exists() else "UNINITIALIZED"
