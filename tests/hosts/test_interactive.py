"""A user approves a contract in each host's own interactive UI, in a terminal of 80 by 24."""

import json
import re
import shutil

import pytest

from tests.support.hosts import KEY, PROGRAMS, extend_codex_config
from tests.support.model import Say, Tool
from tests.support.tmux import Tmux

pytestmark = pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not installed")

OUTCOMES = [
    f"Outcome {number} holds, 한글도 보인다, in a sentence that is long enough to wrap" for number in range(1, 7)
]
COMMANDS = [f"grep -q 'a + b' calc.py && echo check-{number}-of-six-has-a-long-name-too" for number in range(1, 7)]
CRITERIA = [{"outcome": text, "mechanical": {"command": run}} for text, run in zip(OUTCOMES, COMMANDS, strict=True)]
CONTRACT = f"""\
goal: Fix add
acceptance_criteria: {json.dumps(CRITERIA, ensure_ascii=False)}
execution:
  allowed_scope: [calc.py]
  network: true
"""


def prepare(world, model, host):
    world.clear("install", host)
    world.submit(CONTRACT)
    model.on("PLEASE-APPROVE", Tool("approve", {"root": str(world.root)}, plugin=True), Say("TURN-OVER"))


def assert_everything_was_shown(screens):
    everything = "".join(screens)
    assert "Goal" in screens[0], screens[0]
    assert re.search(r"Scope\W+calc\.py", everything) and re.search(r"Permits\W+network", everything), everything
    # Lines are wrapped, and hosts put labels, quotes and a cursor around them.
    shown = re.sub(r'\s|["❯▸]|·\*:', "", "".join(screens))
    for text in [*OUTCOMES, *COMMANDS]:
        assert text.replace(" ", "") in shown, "\n".join(screens)


def test_a_contract_is_read_and_approved_in_claude_code(hosted, model):
    prepare(hosted, model, "claude")
    first_run_is_done = {
        "hasCompletedOnboarding": True,
        "projects": {str(hosted.root): {"hasTrustDialogAccepted": True}},
        "customApiKeyResponses": {"approved": [KEY[-20:]]},
    }
    (hosted.user / ".claude/.claude.json").write_text(json.dumps(first_run_is_done))

    with Tmux(hosted, PROGRAMS["claude"], "--permission-mode", "manual", "PLEASE-APPROVE") as terminal:

        def form():
            return terminal.screen().partition("Approve this contract?")[2]

        def press(key):
            before = form()
            terminal.press(key)
            terminal.wait_until(lambda _: form() != before)
            return form()

        terminal.wait_for("Do you want to proceed?")
        terminal.press_until("Enter", "requests your input")
        screens = [form()]
        while "❯ Decision" not in screens[-1]:
            screens.append(press("Down"))
        for key in ("Right", "Down", "Space", "Enter", "Enter"):
            press(key)
        terminal.wait_for("TURN-OVER")

    assert_everything_was_shown(screens)
    assert hosted.gee("status").state == "SPEC_APPROVED"


def test_a_contract_is_read_and_approved_in_codex_and_no_page_can_be_skipped(hosted, model):
    extend_codex_config(hosted, f'[projects."{hosted.root}"]\ntrust_level = "trusted"\n')
    prepare(hosted, model, "codex")

    with Tmux(hosted, PROGRAMS["codex"], "--disable", "hooks", "PLEASE-APPROVE") as terminal:
        first = terminal.wait_for("Page 1 of")
        page_count = int(re.search(r"Page 1 of (\d+)", first)[1])
        terminal.press("Left")
        terminal.wait_for("2. approve")
        terminal.press("Down", "Enter")
        terminal.wait_for("Answer required fields")

        screens = []
        for number in range(1, page_count + 1):
            page = terminal.wait_for(f"Page {number} of").partition(f"Page {number} of {page_count}")[2]
            screens.append(page.partition("› 1. continue")[0])
            terminal.press("Enter")
        terminal.wait_for("› 2. approve")
        terminal.press("Enter")
        terminal.wait_for("TURN-OVER")

    assert page_count > 1
    assert_everything_was_shown(screens)
    assert hosted.gee("status").state == "SPEC_APPROVED"
