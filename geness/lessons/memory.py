"""A project's lessons. Proven lessons are stored in its memory folder, and candidates with its runtime state."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Literal

from geness.lessons.log import LessonLog
from geness.lessons.records import RECALLED, LessonRecord, LessonSummary
from geness.store.home import Workspace
from geness.store.locks import locked
from geness.text import clipped

MAX_RECALLED = 3
_MAX_LESSON_CHARACTERS = 400
_MAX_GUARD_CHARACTERS = 200
_MAX_RECALLED_BYTES = 2048  # This is about 512 tokens, in any script.


class Memory:
    def __init__(self, workspace: Workspace) -> None:
        self.proven = LessonLog(workspace.memory)
        self.candidates = LessonLog(workspace.shared / "candidates")
        self._lock = workspace.shared / "locks" / "lessons"

    def writing(self) -> AbstractContextManager[None]:
        """Returns the lock that a process holds while it reads lessons, decides on changes and appends them.

        All of the project's workspaces share it.
        """
        return locked(self._lock)

    def where(self, **wanted: Sequence[object]) -> list[LessonRecord]:
        """Returns the matching lessons of both logs. Once a lesson is proven, its time as a candidate is ignored."""
        candidates = self.candidates.where(**wanted)
        promoted = self.proven.where(id=[lesson["id"] for lesson in candidates])
        promoted_ids = {lesson["id"] for lesson in promoted}
        unproven = [lesson for lesson in candidates if lesson["id"] not in promoted_ids]
        return self.proven.where(**wanted) + unproven

    def append(self, changes: Sequence[Mapping[str, Any]]) -> None:
        """Adds `LessonChanged` events, given as JSON data, each to the log that its lesson belongs in."""
        to_proven = []
        to_candidates = []
        for change in changes:
            if change["lesson"]["remembered"]:
                to_proven.append(change)
            else:
                to_candidates.append(change)
        if to_proven:
            self.proven.append(to_proven)
        if to_candidates:
            self.candidates.append(to_candidates)

    def recall(self, text: str, within: Sequence[str] = ("",), fingerprints: Sequence[str] = ()) -> list[LessonSummary]:
        """Returns the lessons to show a model: those with these fingerprints, then the best matches in the folders."""
        lessons = []
        if fingerprints:
            lessons += self.proven.where(id=fingerprints, status=RECALLED)
        lessons += self.proven.search(text, within, MAX_RECALLED)
        return _fit_to_budget(lessons)

    def state(self) -> Literal["AVAILABLE", "EMPTY", "UNINITIALIZED"]:
        if self.proven.count() > 0:
            return "AVAILABLE"
        if self.proven.log.exists():
            return "EMPTY"
        return "UNINITIALIZED"


def summarize(lesson: Mapping[str, Any]) -> LessonSummary:
    """Returns the part of a lesson that is listed, or shown to a model."""
    return LessonSummary(
        id=lesson["id"], status=lesson["status"], actual_rule=lesson["actual_rule"], guard=lesson["guard"]
    )


def _fit_to_budget(lessons: Iterable[LessonRecord]) -> list[LessonSummary]:
    distinct = {lesson["id"]: lesson for lesson in lessons}
    summaries = []
    used_bytes = 0
    for lesson in list(distinct.values())[:MAX_RECALLED]:
        summary = _shortened(lesson)
        text = summary["actual_rule"] + (summary["guard"] or "")
        used_bytes += len(text.encode())
        if used_bytes > _MAX_RECALLED_BYTES:
            break
        summaries.append(summary)
    return summaries


def _shortened(lesson: LessonRecord) -> LessonSummary:
    """Cuts a long rule short. A long guard is left out instead, because part of a command is of no use."""
    summary = summarize(lesson)
    guard_length = len(lesson["guard"] or "")
    if guard_length > _MAX_GUARD_CHARACTERS:
        summary["guard"] = None
        guard_length = 0
    summary["actual_rule"] = clipped(lesson["actual_rule"], _MAX_LESSON_CHARACTERS - guard_length)
    return summary
