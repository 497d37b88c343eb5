"""A project's lessons. Proven lessons are stored in its memory folder, and candidates with its runtime state."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Literal

from geness.lessons import search_terms
from geness.lessons.log import LessonLog
from geness.lessons.records import RECALLED, LessonRecord, LessonSummary
from geness.store.home import Workspace
from geness.store.locks import locked
from geness.text import clipped
from geness_protocols.wording import tr

MAX_RECALLED = 3
_MAX_RANKED = 10  # So many of the best matches by their words are then ordered by their scopes.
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

    def recall(
        self, text: str, within: Sequence[str] = ("",), fingerprints: Sequence[str] = (), task_type: str | None = None
    ) -> list[LessonSummary]:
        """Returns the lessons to show a model: those with these fingerprints, then the best matches in the folders."""
        lessons: list[LessonRecord] = []
        if fingerprints:
            for lesson in self.proven.where(id=fingerprints, status=RECALLED):
                lesson["why"] = tr("the same failure is seen now")
                lessons.append(lesson)
        matches = self.proven.search(text, within, _MAX_RANKED)
        for lesson in matches:
            lesson["why"] = _why(lesson, text, task_type)
        matches.sort(key=lambda each: (not _named_symbol(each, text), task_type not in each.get("task_types", [])))
        return _fit_to_budget([*lessons, *matches])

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


def _named_symbol(lesson: LessonRecord, text: str) -> str | None:
    for symbol in lesson.get("symbols", []):
        last_name = re.split(r"::|\.", symbol)[-1]
        if re.search(rf"(?<![A-Za-z0-9_]){re.escape(last_name)}(?![A-Za-z0-9_])", text):
            return symbol
    return None


def _why(lesson: LessonRecord, text: str, task_type: str | None) -> str:
    symbol = _named_symbol(lesson, text)
    if symbol:
        return tr("the request names {symbol}", symbol=clipped(symbol, 80))
    if task_type in lesson.get("task_types", []):
        return tr("it comes from a related task of the same type ({task_type})", task_type=task_type)
    rule = search_terms.word_terms(lesson["actual_rule"])
    shared = [term for term in search_terms.word_terms(text) if term in rule]
    if shared:
        return tr("it shares words with the request: {shared}", shared=clipped(", ".join(shared[:3]), 60))
    return tr("its files or its trigger fit the request")


def _fit_to_budget(lessons: Iterable[LessonRecord]) -> list[LessonSummary]:
    distinct: dict[str, LessonRecord] = {}
    for lesson in lessons:
        distinct.setdefault(lesson["id"], lesson)
    summaries = []
    used_bytes = 0
    for lesson in list(distinct.values())[:MAX_RECALLED]:
        summary = _shortened(lesson)
        text = summary["actual_rule"] + (summary["guard"] or "") + summary["why"]
        used_bytes += len(text.encode())
        if used_bytes > _MAX_RECALLED_BYTES:
            break
        summaries.append(summary)
    return summaries


def _shortened(lesson: LessonRecord) -> LessonSummary:
    """Cuts a long rule short. A long guard is left out instead, because part of a command is of no use."""
    summary = summarize(lesson)
    summary["why"] = lesson["why"]
    guard_length = len(lesson["guard"] or "")
    if guard_length > _MAX_GUARD_CHARACTERS:
        summary["guard"] = None
        guard_length = 0
    summary["actual_rule"] = clipped(lesson["actual_rule"], _MAX_LESSON_CHARACTERS - guard_length)
    return summary
