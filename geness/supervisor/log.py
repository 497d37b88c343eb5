"""The log file. Nothing is ever logged to a terminal, or to the MCP stream."""

import logging
from contextlib import AbstractContextManager, suppress
from typing import Any

from loguru import logger

from geness.process.secrets import Redactor
from geness.store.files import append
from geness.store.home import Workspace


def _write(line: Any) -> None:
    if "workspace" in (extra := line.record["extra"]):
        with suppress(OSError):
            path = extra["workspace"].state_folder / "logs" / f"{line.record['time']:%Y-%m-%d}.log"
            append(path, extra["redactor"].output(str(line)))


logger.configure(handlers=[{"sink": _write, "backtrace": False, "diagnose": False, "colorize": False}])
logging.getLogger("pykka").addHandler(logging.NullHandler())


def logging_to(workspace: Workspace, redactor: Redactor) -> AbstractContextManager[object]:
    return logger.contextualize(workspace=workspace, redactor=redactor)
