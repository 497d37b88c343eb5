"""The log file. Nothing is ever logged to a terminal, or to the MCP stream."""

import logging
from contextlib import AbstractContextManager, suppress
from typing import Any

from loguru import logger

from geness.process.secrets import Redactor
from geness.store.files import append
from geness.store.home import Place


def _write(line: Any) -> None:
    if "place" in (extra := line.record["extra"]):
        with suppress(OSError):
            path = extra["place"].runtime / "logs" / f"{line.record['time']:%Y-%m-%d}.log"
            append(path, extra["redactor"].output(str(line)))


logger.configure(handlers=[{"sink": _write, "backtrace": False, "diagnose": False, "colorize": False}])
logging.getLogger("pykka").addHandler(logging.NullHandler())


def logging_to(place: Place, redactor: Redactor) -> AbstractContextManager[object]:
    return logger.contextualize(place=place, redactor=redactor)
