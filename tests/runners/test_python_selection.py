"""pytest and unittest run only the selected tests, go on after a failure, and report doctests."""

import pytest

from geness.runners.base import Selection
from tests.runners.projects import Project, statuses

TESTS = """
import unittest

class Sums(unittest.TestCase):
    def test_fails(self):
        self.fail()

    def test_one(self):
        pass

    def test_two(self):
        pass
"""
FILES = {"test_a.py": TESTS, "test_b.py": TESTS, "test_c.py": "open('loaded', 'w').close()\n" + TESTS}
NAMES = {"pytest": "test_{}.Sums::test_{}", "unittest": "test_{}.py::Sums::test_{}"}
XDIST = "-p xdist.plugin -n 2"


@pytest.mark.parametrize(
    ("runner", "options"),
    [("pytest", ""), ("pytest", "test_a.py test_b.py::Sums test_c.py"), ("pytest", XDIST), ("unittest", "")],
)
def test_only_the_selected_tests_run_and_other_files_are_not_loaded(tmp_path, runner, options):
    name = NAMES[runner].format
    project = Project(tmp_path / "calc", FILES)
    tests = frozenset({("test_a.py", name("a", "one")), ("test_b.py", name("b", "two"))})
    outcome = project.run(f"python -m {runner} {options}", Selection(tests=tests, listed=frozenset({"test_a.py"})))
    assert statuses(outcome) == {
        name("a", "fails"): "listed",
        name("a", "one"): "passed",
        name("a", "two"): "listed",
        name("b", "two"): "passed",
    }
    assert (outcome.run.exit_code, outcome.is_selected, len(outcome.cases)) == (0, True, 4)
    assert not (project.root / "loaded").exists()


@pytest.mark.parametrize("runner", NAMES)
def test_a_test_that_the_command_leaves_out_is_neither_run_nor_listed(tmp_path, runner):
    selection = Selection(files=frozenset({"test_a.py"}), listed=frozenset({"test_b.py"}))
    outcome = Project(tmp_path / "calc", FILES).run(f"python -m {runner} -k one", selection)
    assert statuses(outcome) == {NAMES[runner].format("a", "one"): "passed", NAMES[runner].format("b", "one"): "listed"}


@pytest.mark.parametrize("command", ["pytest", f"pytest {XDIST}", "unittest"])
def test_a_selection_that_matches_nothing_passes(tmp_path, command):
    outcome = Project(tmp_path / "calc", FILES).run(f"python -m {command}", Selection(frozenset({"gone.py"})))
    assert (outcome.run.exit_code, outcome.cases, outcome.is_selected) == (0, [], True)


def test_a_command_with_its_own_search_path_is_selected_and_one_that_ignores_it_runs_whole(tmp_path):
    project = Project(tmp_path / "calc", FILES | {"lib/fees.py": "", "test_d.py": "import fees\ndef test_d(): pass"})
    selection = Selection(frozenset({"test_d.py"}))
    assert statuses(project.run("PYTHONPATH=lib pytest", selection)) == {"test_d::test_d": "passed"}
    whole = project.run("python -E -m pytest", selection)
    assert (len(whole.cases), whole.is_selected) == (10, False)


def test_a_case_whose_parameter_changes_is_still_run(tmp_path):
    test = "import os, pytest\n@pytest.mark.parametrize('n', [os.urandom(4).hex()])\ndef test_n(n): pass\n"
    project = Project(tmp_path / "calc", {"test_a.py": test + "def test_other(): pass\n"})
    (case,) = project.run("python -m pytest", Selection(tests=frozenset({("test_a.py", "test_a::test_n[x]")}))).cases
    assert case.name.startswith("test_a::test_n[")


@pytest.mark.parametrize("command", ["pytest -x", f"pytest --maxfail=1 {XDIST}", "unittest -f"])
def test_a_run_goes_on_after_a_failure(tmp_path, command):
    outcome = Project(tmp_path / "calc", FILES).run(f"python -m {command}")
    assert (outcome.run.exit_code, len(outcome.cases)) == (1, 9)
    assert not any(case.stopped_run for case in outcome.cases)


DOCTESTS = {
    "shop/__init__.py": "",
    "shop/fees.py": '"""\n>>> 1\n1\n"""\ndef fee():\n    """\n    >>> 1\n    2\n    """\n',
    "docs/guide.md": ">>> 1\n1\n",
    "test_docs.py": """
        import doctest
        def load_tests(loader, tests, pattern):
            tests.addTests([doctest.DocTestSuite("shop.fees"), doctest.DocFileSuite("docs/guide.md")])
            return tests
    """,
}


@pytest.mark.parametrize("command", ["pytest --doctest-modules --doctest-glob='*.md'", "unittest"])
def test_doctests_are_tests_of_their_own_files_and_can_be_selected(tmp_path, command):
    project = Project(tmp_path / "calc", DOCTESTS)
    cases = project.run(f"python -m {command}").cases
    assert sorted((case.file, case.status, case.unloaded) for case in cases) == [
        ("docs/guide.md", "passed", False),
        ("shop/fees.py", "failed", False),
        ("shop/fees.py", "passed", False),
    ]
    passing = [case for case in cases if case.status == "passed"]
    selection = Selection(tests=frozenset((case.file, case.name) for case in passing))
    assert project.run(f"python -m {command}", selection).cases == passing
