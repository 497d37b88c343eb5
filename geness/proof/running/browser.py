"""Prepares a check that opens a page. `visit.py` then drives the browser, in the sandbox beside the service."""

import importlib.util
import os
import shlex
import shutil
import sys
from pathlib import Path

from geness.problem import EffectBlocked
from geness.proof.running.visit import ERROR_MARK
from geness.text import clipped
from geness_protocols.agreement.contract import Page
from geness_protocols.wording import tr

_VISIT_SCRIPT = str(Path(__file__).with_name("visit.py"))
_BROWSERS = (
    "google-chrome",
    "google-chrome-stable",
    "chromium",
    "chromium-browser",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
)
_LONGEST_ERROR = 300


def command_for(page: Page, scratch: Path) -> str:
    """Returns the shell command that visits the page, or raises an error that says what to install."""
    if importlib.util.find_spec("playwright") is None:
        raise EffectBlocked(
            tr("A check opens a page, which needs Playwright. Install Geness with its extra, as `geness[browser]`."),
            tr("Install it where Geness is installed, then run `gee resume`."),
        )
    browser = next(filter(None, map(shutil.which, _BROWSERS)), None)
    if browser is None:
        raise EffectBlocked(
            tr("A check opens a page, which needs Google Chrome or Chromium, and neither is on PATH."),
            tr("Install one, on Debian with `sudo apt install chromium`, then run `gee resume`."),
        )
    order = scratch / "page.json"
    order.write_text(page.model_dump_json(), "utf-8")
    # With -E and -P, no module of the project can stand in for one of Playwright's.
    return shlex.join([sys.executable, "-E", "-P", _VISIT_SCRIPT, os.path.realpath(browser), str(order)])


def error_in(output: str) -> str | None:
    """Returns what the visit's last line says went wrong."""
    last_line = output.rstrip().rpartition("\n")[2]
    if not last_line.startswith(ERROR_MARK):
        return None
    return clipped(last_line.removeprefix(ERROR_MARK), _LONGEST_ERROR)
