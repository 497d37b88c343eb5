"""Sends log messages to a daily file in the workspace's state, and never to a terminal or the MCP stream."""

import logging
from contextlib import AbstractContextManager, suppress
from typing import TYPE_CHECKING

from loguru import logger

from geness.process.secrets import Redactor
from geness.store.files import append_private
from geness.store.home import Workspace

if TYPE_CHECKING:
    from loguru import Message


def logging_to(workspace: Workspace, redactor: Redactor) -> AbstractContextManager[object]:
    """Returns a context in which log messages are redacted and written to this workspace's log."""
    return logger.contextualize(workspace=workspace, redactor=redactor)


def _write_to_log_file(message: "Message") -> None:
    context = message.record["extra"]
    if "workspace" not in context:
        return
    workspace: Workspace = context["workspace"]
    redactor: Redactor = context["redactor"]
    date = message.record["time"].date()
    with suppress(OSError):  # A log that cannot be written must not stop the task.
        path = workspace.state_folder / "logs" / f"{date.isoformat()}.log"
        append_private(path, redactor.output(str(message)))


logger.configure(handlers=[{"sink": _write_to_log_file, "backtrace": False, "diagnose": False, "colorize": False}])
logging.getLogger("pykka").addHandler(logging.NullHandler())
