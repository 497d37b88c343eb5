import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pexpect
import pytest
from pexpect.fdpexpect import fdspawn

from geness.commands.maintain import schemas
from geness.reports.answer_schema import answer_model
from geness.text import width
from geness_protocols.task.lifecycle import Code
from tests.support.terminal import Terminal
from tests.support.world import BIN, FIX, QUICK_CONTRACT, World

REPOSITORY = Path(__file__).parents[2]
GOAL = "장바구니의 합계가 맞게 나오도록 덧셈 함수를 고치고 그 밖의 동작은 오늘과 똑같이 남겨 둔다"
COMMANDS = [
    "status",
    "status --verbose",
    "tasks",
    "config",
    "setup",
    "handoff",
    "handoff --checkpoint",
    "trace",
    "check",
    "lessons",
    "prune",
    "route status",
    "schema",
    "done",
    "verify",
    "plan",
    "approve",
    "cancel",
    "evidence ev-0000",
    "status --no-such-flag",
    "contract --from nowhere.md",
    "status no-such-task",
]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A task that completed at its second attempt. No command changes it any more, so the tests share it."""
    world = World(tmp_path_factory.mktemp("finished")).setup()
    world.player("impl", f"append('calc.py', '# no\\n') if attempt == 1 else {FIX}")
    assert world.build(QUICK_CONTRACT.replace("Fix add", GOAL)).state == "COMPLETED"
    yield world
    world.close()


@pytest.mark.slow
def test_every_command_answers_with_the_published_object(finished):
    for words in COMMANDS:
        answer = finished.gee(*words.split(), "--root", finished.root, cwd="/")

        assert answer_model().model_validate(answer).code != "SYSTEM_FAULT", (words, answer)
        assert answer.exit == {None: 0, "BAD_INPUT": 2}.get(answer["code"], 1)
        assert (answer["decision"] == "CLEAR") == (answer["code"] is None)


def test_the_published_schemas_and_codes_are_current():
    published = {path.stem: json.loads(path.read_text()) for path in (REPOSITORY / "schemas").glob("*.json")}

    assert published == {name: json.loads(schemas.schema(name)["text"]) for name in schemas.NAMES}, "run `make schemas`"
    assert [code for code in Code if code not in (REPOSITORY / "docs/commands.md").read_text()] == []


def test_a_screen_in_a_pipe_has_no_colour_and_fits_80_columns(calc):
    (calc.folder / "c.md").write_text(f"---\n{QUICK_CONTRACT.replace('Fix add', GOAL)}---\n")

    screen = calc.typed("contract", "--from", calc.folder / "c.md").stdout

    assert "\x1b" not in screen and max(map(width, screen.splitlines())) <= 80
    assert "$ grep -q 'a + b' calc.py" in screen and screen.endswith("Next: gee approve\n")
    assert "sha256:" not in screen and "task-" not in screen


def test_a_terminal_has_colour_unless_the_user_wants_none(finished):
    plain = Terminal(finished, "status")
    coloured = Terminal(finished, "status", colour=True)

    assert (plain.ends(), coloured.ends()) == (0, 0)
    assert "\x1b" not in plain.screen and re.sub(r"\x1b\[\d+m", "", coloured.screen) == plain.screen != coloured.screen


def test_a_run_tells_its_attempts_and_reports_what_it_used(calc):
    calc.player("impl", FIX).ready(QUICK_CONTRACT)

    screen = calc.typed("impl").stdout

    assert "Attempt 1/6" in screen and "Stage: done / Progress: AC 1/1 / Status: completed" in screen
    assert re.search(r"Used +worker, checks, audit", screen) and "Not used" not in screen
    verbose = calc.screen("status", "--verbose")
    assert re.search(r"Not used +reviewer, acting checks", verbose) and re.search(r"^task-\w+ ·", verbose, re.M)


def test_the_trace_comes_as_a_story_as_lines_and_as_a_diagram(finished):
    def trace(*flags):
        return finished.typed("trace", *flags).stdout

    assert re.search(r"attempt 1: .*REVISE: AC-001.*attempt 2: .*APPROVED.*COMPLETED", trace(), re.S)
    assert [json.loads(line)["seq"] for line in trace("--format", "jsonl", "--until", "3").splitlines()] == [1, 2, 3]
    assert trace("--format", "mermaid").startswith("sequenceDiagram\n  user->>contract_qa: SubmitContract\n")


def test_a_handoff_stands_alone(finished):
    issue = finished.gee("handoff")["text"]
    comment = finished.gee("handoff", "--checkpoint")["text"]

    assert "- [x] AC-001: add returns the sum" in issue and "`grep -q 'a + b' calc.py`" in issue
    assert "Task status: DONE" in comment and "`calc.py`: modified" in comment
    assert str(finished.folder) not in issue + comment


def test_the_shell_completes_commands(world):
    asked = {"_GEE_COMPLETE": "complete_bash", "COMP_WORDS": "gee ver", "COMP_CWORD": "1"}

    assert world.typed(env=world.env | asked).stdout.split() == ["verify"]


@pytest.mark.parametrize("words", [["status"], ["hook", "session-start"], ["hook", "prompt"]])
def test_status_and_the_hooks_load_no_library(calc, words):
    calc.submit()

    imports = calc.run(sys.executable, "-X", "importtime", BIN / "gee", *words).stderr

    assert "geness.store.views" in imports and not re.search(r"pydantic|typer|rich|asyncio", imports)


def test_a_hook_warns_of_open_criteria_and_never_fails(calc):
    calc.ready(QUICK_CONTRACT)

    def hook(event, payload):
        done = calc.typed("hook", event, input=payload, cwd="/")
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    here = json.dumps({"cwd": str(calc.root), "tool_name": "Bash"})
    assert "is not complete" in json.loads(hook("stop", here))["systemMessage"]
    assert [hook("stop", "not json"), hook("stop", "{}"), hook("unknown", here), hook("tool-failed", here)] == [""] * 4
    assert "'Bash' failed" in "".join(log.read_text() for log in calc.home.rglob("*.log"))


def test_a_prompt_recalls_a_verified_lesson(calc):
    calc.player("impl", "append('calc.py', '# a note\\n')")
    for _ in range(2):
        calc.clear("cancel", calc.build(QUICK_CONTRACT + "  retry: {max_successors: 0}\n")["task"]["id"])

    told = calc.run(BIN / "geness", "hook", "prompt", input=json.dumps({"prompt": "change calc.py"})).stdout

    assert calc.gee("lessons")["lessons"][0]["id"] in json.loads(told)["hookSpecificOutput"]["additionalContext"]


def test_flags_are_taken_as_people_type_them(calc):
    before = calc.typed("lessons", "--json", "--root", calc.root, "list", cwd="/")

    assert json.loads(before.stdout)["lessons"] == []
    assert "--takeover" in calc.typed("help", "resume").stdout
    assert "either --pass or --fail" in calc.gee("observe", "t", "AC-001", "--pass", "--fail", "--note", "x").said


@pytest.mark.parametrize("command", ["", "approve", "brief", "config", "schema", "lessons guard"])
def test_help_shows_a_flag_without_a_value_and_an_optional_word_in_one_pair_of_brackets(calc, command):
    shown = calc.typed(*command.split(), "-h").stdout

    assert "Usage:" in shown and "<bool>" not in shown and "[[" not in shown


def test_the_plans_screen_names_a_scope_that_matches_nothing(calc):
    calc.plan(QUICK_CONTRACT.replace("tests]", "tets]"))

    shown = calc.typed("approve").stdout

    assert "tets matches no file yet" in shown and "calc.py matches" not in shown


def test_what_was_typed_before_a_prompt_does_not_answer_it(calc):
    calc.submit(QUICK_CONTRACT)
    keyboard, tty = os.openpty()
    terminal = fdspawn(keyboard, encoding="utf-8", timeout=180)
    terminal.send("y\n\n")

    gee = subprocess.Popen([BIN / "gee", "approve"], cwd=calc.root, env=calc.env, stdin=tty, stdout=tty, stderr=tty)
    os.close(tty)
    terminal.expect_exact("Approve this contract? [y/N] ")
    terminal.send("n\n")
    terminal.expect(pexpect.EOF)
    terminal.close()

    assert gee.wait() == 1
    assert calc.gee("status").state == "SPEC_READY"


@pytest.mark.slow
def test_a_task_with_a_korean_title_completes_in_an_ascii_locale(calc):
    calc.env |= {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    calc.program = (BIN / "gee",)  # Python reads these variables only as it starts.
    title = "덧셈 고치기 café 🧮"
    calc.player("impl", FIX).ready(QUICK_CONTRACT.replace("Fix add", title))

    calc.clear("impl", "덧셈", "--detach")
    calc.env["PYTHONIOENCODING"] = "ascii"
    answer = calc.gee("status", "덧셈", "--watch")

    assert (answer.state, answer["task"]["title"]) == ("COMPLETED", title)
    assert calc.document(answer, "spec.md").is_file()
    assert title in calc.run(BIN / "gee", "status").stdout
