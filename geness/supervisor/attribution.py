"""Tells the worker's changes from those that the user made while it ran."""

import posixpath
import re
from collections.abc import Iterable

from geness import runners
from geness.agents.activity import AgentActivity
from geness.proof.changes.command_expansion import ExpandedCommand
from geness_protocols.agreement.contract import Execution
from geness_protocols.replies import WorkerReply

# Naming a file to one of these doesn't change it, unless the output is redirected.
_READING_PROGRAMS = frozenset("cat cmp diff file grep head less ls nl rg stat tail test wc".split())
_SHELLS = frozenset({"bash", "dash", "sh", "zsh"})


def workers_own(
    changed: Iterable[str], rules: Execution, reply: WorkerReply, activity: AgentActivity | None
) -> list[str]:
    """Returns the changed paths that count as the worker's.

    Whatever is in scope does. Anything else does only if the worker's events or reply account for it. A command that
    reports nothing is taken to have made every change.
    """
    if activity is None and reply.changed_files is None:
        return list(changed)
    activity = activity or AgentActivity(frozenset(), ())
    reported = {posixpath.normpath(path) for path in (*activity.edited_paths, *(reply.changed_files or ()))}
    writing_commands = [text for command in activity.commands for text in _parts_that_may_write(command)]
    own = []
    for path in changed:
        name = posixpath.basename(path)
        is_expected = rules.allows(path) or name in runners.LOCKFILES or path in reported
        if is_expected or _names(reply.summary, path) or any(_names(text, name) for text in writing_commands):
            own.append(path)
    return own


def _names(text: str, file: str) -> bool:
    """Whether a text holds a file's whole name. `old_notes.txt` and `notes.txt.bak` don't name `notes.txt`."""
    return re.search(rf"(?<![\w.-]){re.escape(file)}(?![\w-]|\.\w)", text) is not None


def _parts_that_may_write(command: str) -> list[str]:
    expanded = ExpandedCommand.of(command, lambda path: "")
    if any(simple.writes_file or simple.here_document for simple in expanded.commands):
        return [command]
    # The script that a shell is given comes up as commands of its own.
    others = [simple for simple in expanded.commands if simple.program not in _READING_PROGRAMS | _SHELLS]
    return [" ".join(simple.words) for simple in others]
