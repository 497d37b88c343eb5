"""The lines of Python that a run of the tests is seen to reach."""

import asyncio

import pytest

from geness.proof.tracing.python import PythonTracer
from geness_protocols.proof.check import Check
from tests.runners.projects import Project

LATE = '''\
"""Fees."""
from __future__ import annotations
def fee(days):
    """The docstring stays."""
    if days < 0:
        raise ValueError(
            "negative"
        )
    elif days > 30:
        return 500
    return days * 30
class Loan:
    rate = 2
    def __del__(self):
        self.rate = 0
def shared():
    return 1
KEPT = Loan()
'''
PYTEST = """\
import pytest, late
@pytest.fixture(scope="session")
def one():
    return late.shared()
@pytest.mark.parametrize("days", [2])
def test_short(days, one):
    assert late.fee(days) == 60 and late.fee.__doc__ == "The docstring stays."
class TestLong:
    def test_cap(self):
        assert late.fee(40) == 500
"""
UNITTEST = """\
import unittest, late
class Fees(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        late.shared()
    def test_short(self):
        self.assertEqual(late.fee(2), 60)
    def test_cap(self):
        self.assertEqual(late.fee(40), 500)
"""


def traced(tmp_path, files, command, changed=("late.py",)):
    project = Project(tmp_path / "project", files)
    tracer = PythonTracer({path: files[path].encode() for path in changed})
    check = Check(owner="tests", layer="mechanical", command=command)
    outcome = asyncio.run(project.checker.check(check, None, [tracer]))
    return tracer.trace, outcome


@pytest.mark.parametrize(
    ("tests", "command"),
    [
        (PYTEST, "python -m pytest -q"),
        (PYTEST, "python -m pytest -q -p xdist -n 1"),
        (UNITTEST, "python -m unittest discover -s tests"),
    ],
    ids=["pytest", "xdist", "unittest"],
)
def test_lines_are_traced_to_the_tests_that_the_runner_reports(tmp_path, tests, command):
    files = {"late.py": LATE, "unused.py": "x = 1\n", "a.js": "", "tests/test_late.py": tests}
    trace, outcome = traced(tmp_path, files, command, ["late.py", "unused.py", "a.js"])

    assert outcome.run.exit_code == 0 and "Exception ignored" not in outcome.output
    assert trace.watched == {"late.py", "unused.py"} and set(trace.files) == {"late.py"}
    assert {"late.py", "tests/test_late.py"} <= trace.loaded
    late = trace.files["late.py"]
    assert late.missed == {6, 7, 15}
    (cap,) = [(case.file, case.name) for case in outcome.cases if "cap" in case.name]
    assert late.reached_by[10].tests == {cap}
    assert late.reached_by[5].tests == {(case.file, case.name) for case in outcome.cases}
    assert {3, 13, 17} <= late.ran - late.reached_by.keys()
    assert not list((tmp_path / "project").glob("__pycache__/late*"))


def test_a_line_that_many_tests_reach_names_their_files(tmp_path):
    tests = "import pytest, late\n@pytest.mark.parametrize('n', range(45))\ndef test_n(n):\n    late.fee(n)\n"
    files = {"late.py": LATE, "test_a.py": tests, "test_b.py": "import late\ndef test_b():\n    late.fee(1)\n"}
    trace, _ = traced(tmp_path, files, "python -m pytest -q")

    assert trace.files["late.py"].reached_by[5].files == {"test_a.py", "test_b.py"}


@pytest.mark.parametrize(
    "command", ["python tool.py", "python -m tool", "python -c \"import runpy; runpy.run_path('tool.py')\""]
)
def test_a_script_is_traced_and_fails_as_it_would(tmp_path, command):
    script = "print('once')\nif not print:\n    print('never')\nraise KeyError(1)\n"
    trace, outcome = traced(tmp_path, {"tool.py": script}, command, ["tool.py"])

    assert (trace.files["tool.py"].ran, trace.files["tool.py"].missed) == ({1, 2, 4}, {3})
    assert outcome.run.exit_code == 1 and outcome.output.count("once") == 1
    assert "KeyError: 1" in outcome.output and "geness" not in outcome.output.replace(str(tmp_path), "")


@pytest.mark.parametrize(
    ("command", "source"),
    [
        ("true", LATE),
        ("python -c pass", LATE),
        ("python -c 'import late'", "# This needs numba.\n"),
        ("python start.py", LATE),
    ],
    ids=["no Python", "none of the project", "compiled from bytecode", "a cleared environment"],
)
def test_a_file_that_could_not_be_followed_is_not_watched(tmp_path, command, source):
    start = "import subprocess, sys\nsubprocess.run([sys.executable, 'late.py'], env={}, check=True)\n"
    trace, outcome = traced(tmp_path, {"late.py": source, "start.py": start}, command)

    assert outcome.run.exit_code == 0
    assert trace.watched == set()
