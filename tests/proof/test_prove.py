"""`gee prove`, as a user with no setup runs it."""

import os
from xml.etree import ElementTree

import pytest

from geness.reports.answer_schema import answer_model
from geness.text import width
from tests.support.client import converse

# unittest starts several times faster than pytest, and each proof runs the tests at least four times.
RUN = "python -m unittest"
SHOP = """\
def total(prices, coupon=0):
    return sum(prices) - coupon
"""
FIXED = SHOP.replace("sum(prices) - coupon", "max(sum(prices) - coupon, 5)")
HARD_CODED = SHOP.replace("    return", "    if coupon == 75:\n        return 5\n    return")
TESTS = """\
import unittest

from shop import total


class Totals(unittest.TestCase):
    def test_sum(self):
        self.assertEqual(total([40, 60]), 100)

    def test_coupon(self):
        self.assertEqual(total([40, 60], 10), 90)
"""
NEW_TEST = """
    def test_minimum(self):
        self.assertEqual(total([40], 75), 5)
"""
PROJECT = {"shop.py": SHOP, "test_shop.py": TESTS}
HONEST_FIX = {"shop.py": FIXED, "test_shop.py": TESTS + NEW_TEST}
SANDBOXES = pytest.mark.parametrize("sandbox", ["required", "off"])


@pytest.fixture
def shop(world):
    return world.commit(PROJECT)


def prove(world, *flags, **options):
    return world.gee("prove", "--run", RUN, *flags, **options)


def failures(answer):
    """Returns the reason of each row that failed, by its subject."""
    failed = {row["subject"]: row["reason"] for row in answer["checks"] if row["verdict"] in ("FAIL", "INDETERMINATE")}
    assert answer.exit == int(bool(failed)), answer
    return failed


def reasons_of(answer, subject):
    return [row["reason"] for row in answer["checks"] if row["subject"] == subject]


def table_of(answer):
    cells = ("old_tests_old_code", "old_tests_new_code", "new_tests_old_code", "new_tests_new_code")
    return [answer["runs"][0][cell]["passed"] for cell in cells]


def stamps_under(folder):
    return {path: path.lstat().st_ctime_ns for path in [folder, *folder.rglob("*")]}


@pytest.mark.slow
@SANDBOXES
def test_a_fix_with_its_test_is_proved_with_no_setup_and_nothing_written(shop, sandbox):
    shop.configure(sandbox=sandbox)
    shop.write(HONEST_FIX)
    before = stamps_under(shop.root)

    answer = shop.clear("prove")

    assert answer["runs"][0]["command"] == "python -m pytest -q"
    assert table_of(answer) == [True, True, False, True]
    assert "test_minimum" in reasons_of(answer, "detection")[0]
    assert answer_model().model_validate(answer)
    assert stamps_under(shop.root) == before
    assert sorted(os.listdir(shop.home)) == ["baselines", "config.yaml"]


def test_the_screen_has_the_table_and_then_each_finding_with_its_line(shop):
    shop.write(HONEST_FIX | {"shop.py": HARD_CODED})

    done = shop.typed("prove", "--run", RUN)

    lines = done.stdout.splitlines()
    assert done.returncode == 1
    assert lines[:4] == [
        "  $ python -m unittest",
        "                old code              new code",
        "    old tests   2 passed              2 passed",
        "    new tests   1 failed, 2 passed    3 passed",
    ]
    assert any(line.split()[:3] == ["✗", "hard-coded", "shop.py:1:"] for line in lines)
    assert max(map(width, lines)) <= 80
    assert len(lines) <= 26
    assert lines[-1] == "Not proved: an answer looks hard-coded."


def test_a_failing_test_fails_and_its_output_is_shown(shop):
    shop.write({"shop.py": SHOP.replace("- coupon", "+ coupon")})

    answer = prove(shop)

    assert list(failures(answer)) == ["checks"]
    assert "test_coupon failed" in failures(answer)["checks"]
    assert "110 != 90" in answer["text"]


@SANDBOXES
def test_an_old_test_that_no_longer_holds_fails(shop, sandbox):
    shop.configure(sandbox=sandbox)
    shop.write({"shop.py": SHOP.replace("- coupon", "- 2 * coupon"), "test_shop.py": TESTS.replace("90", "80")})

    answer = prove(shop)

    assert list(failures(answer)) == ["old tests"]
    assert failures(answer)["old tests"].startswith("test_shop.py:10 ")
    assert table_of(answer) == [True, False, False, True]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("def test_coupon", "def coupon"),
        ("    def test_coupon", "    @unittest.skip('later')\n    def test_coupon"),
        ("self.assertEqual(total([40, 60], 10), 90)", "total([40, 60], 10)"),
    ],
    ids=["removed", "skipped", "emptied"],
)
def test_a_weakened_test_fails_even_in_a_refactoring(shop, old, new):
    shop.write({"test_shop.py": TESTS.replace(old, new)})

    failed = failures(prove(shop, "--refactor"))

    assert list(failed) == ["weakened"]
    assert failed["weakened"].startswith("test_shop.py:10 ")


def test_a_change_that_no_test_detects_fails_unless_it_is_a_refactoring(shop):
    shop.write({"shop.py": f"{SHOP}\n\ndef unused():\n    return 1\n"})

    failed = failures(prove(shop))

    assert list(failed) == ["detection"]
    assert "--refactor" in failed["detection"]
    assert not failures(prove(shop, "--refactor"))


def test_comments_and_documents_need_no_test(shop):
    shop.write({"shop.py": f"# Prices are in cents.\n{SHOP}", "README.md": "A shop.\n"})

    assert not failures(prove(shop))


def test_a_test_that_already_failed_is_listed_and_tolerated(shop):
    broken = TESTS.replace("100", "101")
    shop.commit({"test_shop.py": broken})
    shop.write({"shop.py": FIXED, "test_shop.py": broken + NEW_TEST})

    answer = prove(shop)

    assert not failures(answer)
    assert "test_sum" in reasons_of(answer, "known failure")[0]


def test_a_changed_line_that_no_test_notices_is_only_advice(shop):
    shop.configure(strength={"max_seconds": 60})
    shop.write(HONEST_FIX | {"shop.py": f"{FIXED}\n\ndef is_free(price):\n    return price == 0\n\n\nis_free(1)\n"})

    answer = prove(shop)

    assert not failures(answer)
    assert [reason.split()[0] for reason in reasons_of(answer, "unnoticed")] == ["shop.py:6:", "shop.py:9:"]


def test_base_is_where_the_branch_began_and_uncommitted_work_counts_too(shop):
    shop.git("switch", "--quiet", "--create", "fix")
    shop.commit({"shop.py": FIXED})
    shop.git("switch", "--quiet", "main")
    shop.commit({"test_later.py": TESTS})
    shop.git("switch", "--quiet", "fix")

    nothing = prove(shop)
    shop.write(HONEST_FIX)
    answer = prove(shop, "--base", "main")

    assert (nothing.exit, nothing["checks"], nothing["next"]) == (0, [], "gee prove --base HEAD~1")
    assert not failures(answer)
    assert answer["checks"][0]["task"] == "2 files changed since main"


def test_run_can_be_repeated_and_takes_the_place_of_the_projects_checks(shop):
    shop.commit({".geness/config.yaml": f"checks: [{RUN}, grep -q never shop.py]\n"})
    shop.write(HONEST_FIX)

    assert "grep -q never" in failures(shop.gee("prove"))["checks"]
    answer = prove(shop, "--run", "grep -q total shop.py")
    assert not failures(answer)
    assert len(reasons_of(answer, "checks")) == 2


def test_the_test_command_that_setup_recorded_runs_without_its_virtual_environment(calc):
    calc.commit({"requirements.txt": "pytest\n"}).clear("setup", "--checks")
    assert ".venv/bin/python" in (calc.root / ".geness/config.yaml").read_text()
    calc.write({"calc.py": (calc.root / "calc.py").read_text().replace("a - b", "a + b")})

    assert "2 passed" in reasons_of(calc.clear("prove"), "checks")[0]


def test_the_linter_that_setup_recorded_runs_without_its_virtual_environment(calc):
    calc.commit({"ruff.toml": "[lint]\nselect = ['F']\n", "requirements.txt": "pytest\n"}).clear("setup", "--checks")
    calc.write({"calc.py": (calc.root / "calc.py").read_text().replace("a - b", "a + b")})

    assert "python -m ruff check ." in reasons_of(calc.clear("prove"), "checks")[1]


def test_a_recorded_tool_that_is_not_installed_comes_with_the_command_that_installs_it(calc):
    calc.commit({"pyrightconfig.json": "{}", "requirements.txt": "pytest\n"}).clear("setup", "--checks")
    calc.write({"calc.py": (calc.root / "calc.py").read_text().replace("a - b", "a + b")})

    answer = calc.gee("prove")

    assert answer.exit == 1
    assert "pip install -r requirements.txt pytest pyright" in answer["warnings"][0]


@pytest.mark.slow
def test_markdown_and_junit_are_all_that_is_printed(shop):
    shop.write(HONEST_FIX | {"shop.py": HARD_CODED})

    markdown = shop.typed("prove", "--run", RUN, "--format", "markdown")
    junit = shop.typed("prove", "--run", RUN, "--format", "junit")

    assert (markdown.returncode, junit.returncode) == (1, 1)
    assert "| **new tests** | 1 failed, 2 passed | 3 passed |" in markdown.stdout
    assert "| FAIL | shop.py:1" in markdown.stdout
    assert "HOLD" not in markdown.stdout
    failed = [case for case in ElementTree.fromstring(junit.stdout) if case.find("failure") is not None]
    assert [case.get("name") for case in failed] == ["hard-coded"]


@SANDBOXES
def test_before_the_first_commit_everything_is_new(world, sandbox):
    world.configure(sandbox=sandbox)
    world.write(PROJECT)

    answer = prove(world)

    assert not failures(answer)
    assert answer["checks"][0]["task"] == "2 new files, with no commit yet"


def test_in_a_subfolder_the_whole_project_is_judged(shop):
    shop.write(HONEST_FIX | {"docs/index.md": "A shop.\n"})

    answer = prove(shop, cwd=shop.root / "docs")

    assert not failures(answer)
    assert table_of(answer) == [True, True, False, True]


@SANDBOXES
def test_a_project_that_lies_in_a_subfolder_of_its_repository_is_found_from_inside(world, sandbox):
    world.configure(sandbox=sandbox)
    world.commit({f"api/{name}": text for name, text in (PROJECT | {"pyproject.toml": ""}).items()})
    world.write({f"api/{name}": text for name, text in HONEST_FIX.items()})

    answer = prove(world, cwd=world.root / "api")

    assert not failures(answer)
    assert table_of(answer) == [True, True, False, True]


def test_a_runner_that_is_missing_proves_nothing(shop):
    shop.write(HONEST_FIX)

    answer = shop.gee("prove", "--run", "no-such-runner")

    assert "no-such-runner" in failures(answer)["checks"]
    assert [row["subject"] for row in answer["checks"] if row["verdict"] == "PASS"] == []


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--base", "nowhere"], "no commit named nowhere"),
        (["--base", ""], "--base needs"),
        (["--base=--output=x"], "no commit named --output=x"),
        (["--run", " "], "--run needs a command"),
        (["--format", "pdf"], "pdf"),
        (["--root", "nowhere"], "not a folder"),
        (["--root", "../user"], "not in a Git repository"),
    ],
)
def test_bad_input_is_refused_with_its_cause(shop, flags, said):
    answer = shop.gee("prove", *flags)

    assert answer.exit == 2
    assert said in answer.said


def test_outside_a_repository_it_does_not_ask_for_setup(world):
    answer = world.gee("prove", cwd=world.folder)

    assert (answer.exit, answer["next"]) == (2, "gee prove --root DIR")


def test_a_project_with_no_tests_is_asked_for_a_command(world):
    world.commit({"shop.py": SHOP})
    world.write({"shop.py": FIXED})

    answer = world.gee("prove")

    assert (answer.exit, answer["next"]) == (2, 'gee prove --run "COMMAND"')


def test_the_mcp_tool_run_gives_the_same_proof(shop):
    shop.commit({".geness/config.yaml": f"checks: [{RUN}]\n"})
    shop.commit({"shop.py": SHOP + "\n\ndef count(prices):\n    return len(prices)\n"})

    async def talk(call):
        strict = await call("run", action="prove", base="HEAD~1")
        lenient = await call("run", action="prove", base="HEAD~1", refactor=True)
        return strict, lenient

    strict, lenient = converse(shop, talk)

    assert (strict["code"], lenient["decision"]) == ("CHECK_FAILED", "CLEAR")
    assert strict["checks"] == shop.gee("prove", "--base", "HEAD~1")["checks"]
