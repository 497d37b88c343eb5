"""The evidence for each criterion, through the command line. The rules' cases are in `properties/test_evidence`."""

import os
import re
import urllib.request

import pytest

from geness.process.secrets import Redactor
from geness.proof.running.artifacts import MOST_BYTES, left_files
from tests.supervisor.drafts import ADD_TEST, ADDS, GREEN, SENTENCE, draft, drafts, rows
from tests.supervisor.drafts import criterion as drafted
from tests.support.terminal import Terminal
from tests.support.world import FIX, TEST_CLASS, UNITTEST
from tests.verification.contracts import FIXED, confined, contract, criterion, report_of, verdicts

ONCE = {"max_successors": 0}
LINTER = criterion("grep -q def calc.py", outcome="It stays tidy", kind="static", baseline="passes")


@pytest.fixture
def green(world):
    return world.setup(GREEN)


def calling(expression, printed):
    return {"command": f"python -c 'from calc import *; print({expression})'", "expect": printed}


TOKENS = '''\
"""Tokens that expire."""

LIFETIME = 30


def issue(user, today):
    if not user:
        raise ValueError("no user")
    return {"user": user, "until": today + LIFETIME}


def is_valid(token, today):
    return today < token["until"]
'''
TEST_ISSUE = """\
import unittest

from tokens import is_valid, issue


class Tokens(unittest.TestCase):
    def test_issue(self):
        assert issue("ada", 1)["user"] == "ada"
"""
TEST_EXPIRY = """
    def test_expiry(self):
        assert [is_valid(issue("ada", 1), day) for day in (30, 31)] == [True, False]
"""
PICKS_BY_NAME = """
def judged(name, word):
    tests = [test for test in envelope["tests"] if word in test]
    return dict(criterion=name, supported=True, reason=f"I read the code for {word}.", tests=tests)

remark = dict(criterion="AC-001", path="tokens.py", line=7, text="A blank name is let in.", severity="remark")
criteria = [judged("AC-001", "issue"), judged("AC-002", "expiry"), judged("AC-003", "tidiness")]
reply(criteria=criteria, findings=[remark], probes=[])
"""


@pytest.mark.slow
def test_an_outcome_with_no_test_goes_back_and_the_short_report_names_what_shows_each(green):
    green.worker(
        f"write('tokens.py', {TOKENS!r}); write('tests/test_tokens.py', {TEST_ISSUE!r})\n"
        f"if attempt > 1: append('tests/test_tokens.py', {TEST_EXPIRY!r})"
    ).player("verify", PICKS_BY_NAME)
    issues = {"command": "python -c 'import tokens; print(tokens.issue(\"bo\", 2))'", "expect": "32"}
    criteria = (
        criterion(UNITTEST, outcome="A user gets a token", acting=issues),
        criterion(UNITTEST, outcome="A token lasts 30 days"),
        LINTER,
    )
    done = green.build(contract(*criteria, allowed_scope=["tokens.py", "tests"]))

    assert (done.state, done["task"]["attempts"]) == ("COMPLETED", 2), done
    assert [item["subject"] for item in green.envelopes()[1]["feedback"]] == ["AC-002"]
    assert ["A blank name" in envelope["prompt"] for envelope in green.envelopes("verify")] == [False, True]
    report = report_of(green, done)
    assert re.search(r"A token lasts 30 days\n  - Shown by: `\S+test_expiry`\n  - Reviewer: I read the code", report)
    assert [report.count(text) for text in (UNITTEST, "Fix add", "A blank name", "test_issue")] == [1, 1, 1, 1]
    assert len(report.splitlines()) <= 50, report
    assert "test_expiry`: A token lasts 30 days" in green.clear("pr", done["task"]["id"])["text"]


def test_with_no_reviewer_the_report_says_that_nobody_matched_the_tests(green):
    report = report_of(green, green.worker(f"{FIX}; {ADD_TEST}").build(contract(criterion(UNITTEST))))
    assert re.search(r"test_add`\. Nobody matched these tests to the criteria", report)


@pytest.mark.parametrize(
    ("command", "said"),
    [
        (f"cd . && {UNITTEST} -v | tail", "only runs the tests"),
        ("python -c 'import calc'", "passes without"),
    ],
)
def test_an_acting_check_that_shows_nothing_holds_the_task_before_any_work(green, command, said):
    held = green.worker().plan(contract(criterion(UNITTEST, kind="behavior", acting={"command": command})))
    assert said in held.said and held.state == "PREFLIGHT"


@pytest.mark.slow
def test_a_drafted_behavior_is_also_tried_with_malformed_input_and_a_second_time(green):
    refuses = {
        "command": "python -c 'from calc import *; add(1, None)'",
        "exit_code": 1,
        "output_contains": "TypeError",
    }
    twice = {"command": "python -c 'from calc import *; print(add(add(1, 2), 2))'", "exit_code": 0}
    drafts(green, draft(ADDS | {"malformed_input": refuses, "second_run": twice | {"output_contains": "5"}}))
    green.worker(f"edit('calc.py', 'a - b', 'a + (b or 0)' if attempt == 1 else ''); {ADD_TEST}")
    held = green.approve(green.clear("do", SENTENCE))
    assert "add(1, None)'` exited 0, not 1" in green.envelopes()[1]["feedback"][0]["reason"]
    assert held.state == "BLOCKED"


def test_the_files_that_a_check_leaves_are_kept_from_before_and_after(calc):
    leaves = criterion(f'head -2 calc.py > "$GENESS_ARTIFACTS/the sum.svg"; {FIXED}')
    ready = calc.worker(f"append('calc.py', '#') if attempt == 1 else {FIX}").ready(contract(leaves))
    own = calc.document(ready, "artifacts/mine.txt")
    own.parent.mkdir()
    own.write_text("The user's own")
    done = calc.gee("resume")

    assert "a - b" in calc.document(done, "artifacts/AC-001/before/the sum.svg").read_text()
    assert "a + b" in calc.document(done, "artifacts/AC-001/after/the sum.svg").read_text()
    assert "![after](artifacts/AC-001/after/the%20sum.svg)" in report_of(calc, done)
    assert len([path for path in own.parent.rglob("*") if path.is_file()]) == 3 and own.exists()

    calc.commit().git("remote", "add", "origin", "https://ada:hunter2@forge.example/ada/calc.git")
    start = f"https://forge.example/ada/calc/raw/{calc.git('rev-parse', 'HEAD')}/{done['task']['dir']}"
    assert f"![before]({start}/artifacts/AC-001/before/the%20sum.svg)" in calc.clear("pr", done["task"]["id"])["text"]


def test_an_artifact_is_never_a_link_a_secret_or_past_the_limit(tmp_path):
    left = tmp_path / "left"
    left.mkdir()
    (tmp_path / "hidden").write_text("hidden")
    (left / "link").symlink_to(tmp_path / "hidden")
    (left / "folder").symlink_to(tmp_path)
    os.mkfifo(left / "pipe")
    (left / ".gitignore").write_text("*")
    (left / "large").write_bytes(bytes(MOST_BYTES + 1))
    (left / "log").write_bytes(b"\xff key sw0rdf1sh-and-more\r\n")
    files = left_files(left, Redactor({"API_TOKEN": "sw0rdf1sh-and-more"}))
    assert files == {"large": None, "log": b"\xff key (REDACTED)\r\n"}


@confined
def test_a_probe_of_a_guard_that_the_old_code_fails_too_costs_no_attempt(calc):
    probe = {"criterion": "AC-002", "command": "grep triple calc.py", "exit_code": 0, "output_contains": None}
    judged = [{"criterion": name, "supported": True, "reason": ""} for name in ("AC-001", "AC-002")]
    calc.worker().player("verify", f"reply(criteria={judged}, findings=[], probes=[{probe | {'malformed_input': 0}}])")
    done = calc.build(contract(criterion(), LINTER, retry=ONCE))
    assert done.state == "COMPLETED" and "| exited 1, not 0 | exited 1, not 0 |" in report_of(calc, done)


@pytest.mark.slow
def test_one_changed_expectation_is_one_question_that_leaves_the_linter_alone(green):
    green.worker("edit('calc.py', '2 * a', '3 * a'); edit('tests/test_calc.py', '== 8', '== 12')")
    held = green.build(contract(criterion(UNITTEST), LINTER, retry=ONCE))
    assert (held["pending"]["kind"], verdicts(held)) == ("changes", ["INDETERMINATE", "PASS"])

    terminal = Terminal(green, "approve").agrees("Accept exactly")
    assert " ".join(terminal.screen.split()).count("changes an expectation") == 1, terminal.screen
    assert terminal.ends() == 0 and green.gee("status").state == "COMPLETED"


SERVICE = """\
service:
  start: python -m http.server --bind 127.0.0.1 $GENESS_PORT
  ready: python -c "import os, socket; socket.create_connection(('127.0.0.1', os.environ['GENESS_PORT']))"
"""


def test_a_manual_check_is_asked_inline_with_the_projects_service_up_and_no_second_run(calc):
    calc.commit({".geness/config.yaml": SERVICE})
    assert calc.worker().build(contract(criterion(manual="Read the sum"))).state == "BLOCKED"

    terminal = Terminal(calc, "approve").sees("Say what you saw")
    address = re.search(r"http://localhost:\d+/", terminal.screen)[0]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    assert b"a + b" in direct.open(f"{address}calc.py", timeout=60).read()
    terminal.says("확인됨", after="waiting: ").says("It reads a + b", after="waiting: ").agrees("Is that")

    assert terminal.ends() == 0 and calc.gee("status").state == "COMPLETED"
    assert (len(calc.events("TreeObserved")), calc.strays()) == (1, [])


LOGIN = """
edit('calc.py', 'def add(a, b):', 'def add(a, b, user=None):\\n    if not user:\\n        raise PermissionError')
write('tests/helpers.py', 'from functools import partial\\n\\nimport calc\\n\\nadd = partial(calc.add, user="ada")\\n')
write('tests/test_login.py', {test!r})
"""
TEST_LOGIN = f"{TEST_CLASS}    def test_login(self):\n        self.assertRaises(PermissionError, add, 1, 2)\n"


@pytest.mark.slow
def test_a_later_task_supersedes_what_it_breaks_and_both_pass_on_one_branch(world):
    helped = GREEN["tests/test_calc.py"].replace("import add, double", "import double\nfrom helpers import add")
    world.setup(GREEN | {"tests/helpers.py": "from calc import add\n", "tests/test_calc.py": helped})
    world.commit().git("switch", "--quiet", "--create", "both")
    drafts(world, draft())
    first = world.worker(f"{FIX}; {ADD_TEST}").approve(world.clear("do", SENTENCE))
    world.commit()

    login = drafted("add needs a user", 'add(20, 22, "bo")', "42")
    drafts(world, draft(login, goal="Add a login", editable_tests=["tests/helpers.py"]))
    held = world.worker(LOGIN.format(test=TEST_LOGIN)).approve(world.clear("do", "Add a login"))
    assert (held["pending"]["kind"], held["task"]["attempts"]) == ("finding", 1) and "supersede" in held.said

    world.worker("append('calc.py', '# It has to be so.')").gee("reject")
    held = world.gee("resume")
    assert first["task"]["id"] in world.envelopes()[-1]["feedback"][0]["reason"]
    done = world.approve(held)
    assert (done.state, done["task"]["attempts"]) == ("COMPLETED", 2) and "supersede" in report_of(world, done)

    world.commit()
    assert ("AC-001 amended", "NOT_RUN") in rows(world.clear("check", "--base", "main"))
    world.clear("check")
