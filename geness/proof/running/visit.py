"""Opens one page of a check's service, takes its steps, prints the text that it shows and saves its picture.

This is a program of its own. It exits 1 if the page has an error, and leaves the search for texts to its caller.
"""

import json
import os
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from playwright.sync_api import Locator, Page

ERROR_MARK = "[page] "

_LOAD_SECONDS = 30
_WAIT_SECONDS = 5
_WIDTH = 1024
_HEIGHT = 640
_TALLEST_PICTURE = 3000
# The browser makes a socket there, and doesn't start if that has a path of more than 107 bytes.
_LONGEST_TEMPORARY_FOLDER = 55


def _located(page: "Page", target: str, is_field: bool) -> "Locator":
    """A control goes before a heading with the same text."""
    if target.startswith(("#", ".", "[", "css=")):
        return page.locator(target).first
    found = page.get_by_label(target, exact=True).or_(page.get_by_placeholder(target, exact=True))
    if is_field:
        return found.filter(visible=True).first
    found = found.or_(page.get_by_role("button", name=target, exact=True))
    found = found.or_(page.get_by_role("link", name=target, exact=True)).filter(visible=True)
    anything = found.or_(page.get_by_text(target, exact=True)).filter(visible=True)
    anything.first.wait_for()
    return found.first if found.count() else anything.first


def _visit(page: "Page", order: dict[str, Any]) -> str | None:
    """Returns what went wrong, if anything did."""
    from playwright.sync_api import Error

    try:
        response = page.goto(
            f"http://localhost:{os.environ['GENESS_PORT']}{order['path']}", timeout=_LOAD_SECONDS * 1000
        )
    except Error as error:
        return f"could not be opened: {error.message.splitlines()[0]}"
    if response and not response.ok:
        return f"answered with the status {response.status}"
    for step in order["steps"]:
        try:
            if step["click"]:
                _located(page, step["click"], is_field=False).click()
            elif step["fill"]:
                _located(page, step["fill"], is_field=True).fill(step["text"])
            else:
                page.keyboard.press(step["press"])
        except Error:
            if step["press"]:
                return f"could not press {step['press']}"
            return f'had no "{step["click"]}" to click' if step["click"] else f'had no "{step["fill"]}" to fill in'
    return None


def _shown_text(page: "Page", awaited: list[str]) -> str:
    """Returns the visible text on one line, once it holds the awaited texts or the time is up."""
    deadline = time.monotonic() + _WAIT_SECONDS
    while True:
        text = " ".join(page.locator(":root").inner_text().split())
        if all(each in text for each in awaited) or time.monotonic() > deadline:
            return text
        page.wait_for_timeout(100)


def main(browser_path: str, order: dict[str, Any]) -> int:
    from playwright.sync_api import sync_playwright

    os.environ.pop("NODE_OPTIONS", None)  # Playwright runs on Node, and the reporters of tests are not meant for it.
    if len(os.environ.get("TMPDIR", "")) > _LONGEST_TEMPORARY_FOLDER:
        os.environ["TMPDIR"] = "/tmp"
    uncaught: list[str] = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=browser_path)
        page = browser.new_page(viewport={"width": _WIDTH, "height": _HEIGHT})
        page.set_default_timeout(_WAIT_SECONDS * 1000)
        page.on("pageerror", lambda error: uncaught.append(error.message))
        failure = _visit(page, order)
        page.set_default_timeout(_LOAD_SECONDS * 1000)
        text = _shown_text(page, [] if failure else order["contains"])
        page.screenshot(
            path=Path(os.environ["GENESS_ARTIFACTS"], "page.png"),
            full_page=True,
            clip={"x": 0, "y": 0, "width": _WIDTH, "height": _TALLEST_PICTURE},
            animations="disabled",
        )
        browser.close()
    if uncaught:
        failure = f"had an uncaught error: {uncaught[0]}"
    lines = [text, ERROR_MARK + " ".join(failure.split())] if failure else [text]
    sys.stdout.buffer.write("\n".join([*lines, ""]).encode(errors="replace"))
    return 1 if failure else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], json.loads(Path(sys.argv[2]).read_bytes())))
