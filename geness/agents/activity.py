"""The files that an agent edited and the commands that it ran, as its host reports them."""

import os
from dataclasses import dataclass
from pathlib import Path

MAX_PATHS = 10_000
MAX_COMMAND_CHARACTERS = 1_000_000


@dataclass(frozen=True)
class AgentActivity:
    """What a host's own events show that its agent did.

    `edited_paths` are relative to the project's root. They cover the host's file tools only, since no host reports
    which files a command changed. `commands` are not redacted. `incomplete` means that something is missing,
    because of a size limit or because the host didn't name a file.
    """

    edited_paths: frozenset[str]
    commands: tuple[str, ...]
    incomplete: bool = False


class ActivityRecorder:
    """Collects an `AgentActivity` in a bounded amount of memory."""

    def __init__(self, root: Path) -> None:
        self._root = Path(os.path.realpath(root))
        self._edited: set[str] = set()
        self._unfinished_edits: dict[str, list[str]] = {}
        self._commands: list[str] = []
        self._command_characters = 0
        self._incomplete = False

    def edit_started(self, edit_id: str, paths: list[str]) -> None:
        """Records an edit. It counts unless it is reported as failed, because the host may die before it reports."""
        relative_paths = []
        for path in paths:
            absolute = Path(os.path.realpath(self._root / path))
            if absolute.is_relative_to(self._root):
                relative_paths.append(absolute.relative_to(self._root).as_posix())

        if len(self._edited) + len(self._unfinished_edits) + len(relative_paths) > MAX_PATHS:
            self._incomplete = True
        else:
            self._unfinished_edits[edit_id] = relative_paths

    def edit_finished(self, edit_id: str, *, succeeded: bool) -> None:
        paths = self._unfinished_edits.pop(edit_id, [])
        if succeeded:
            self._edited.update(paths)

    def command_started(self, command: str) -> None:
        if self._command_characters + len(command) > MAX_COMMAND_CHARACTERS:
            self._incomplete = True
        elif command.strip():
            self._commands.append(command)
            self._command_characters += len(command)

    def mark_incomplete(self) -> None:
        self._incomplete = True

    def include(self, earlier: AgentActivity) -> None:
        """Adds the activity of an earlier process that worked on the same call."""
        self._edited.update(earlier.edited_paths)
        self._incomplete |= earlier.incomplete
        for command in earlier.commands:
            self.command_started(command)

    def result(self) -> AgentActivity:
        edited = self._edited.union(*self._unfinished_edits.values())
        return AgentActivity(frozenset(edited), tuple(self._commands), self._incomplete)
