"""The report parsers read what runners write, and answer or refuse whatever else they are given."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from geness import runners
from geness.proof.running.report_diff import summarize
from geness.runners import jest, unreported
from geness.runners.base import Invocation
from geness.runners.formats import junit, records
from geness.runners.project import ProjectFiles
from geness_protocols.proof.check import ReportSummary

PROJECT = ProjectFiles(Path(__file__).parent)
JUNIT = """<?xml version="1.0"?><testsuites><testsuite><testcase classname="c" name="a" file="c.py"/>
<testcase classname="c" name="b"><failure type="KeyError" message="no">text</failure></testcase>
<testcase classname="c" name="d"><skipped>why</skipped></testcase></testsuite></testsuites>"""
STATUSES = ("passed", "failed", "skipped")
JEST_TESTS = [{"fullName": status, "status": status, "failureMessages": ["no"]} for status in STATUSES]
JEST = json.dumps(
    {"testResults": [{"name": "c.js", "status": "failed", "message": "", "assertionResults": JEST_TESTS}]}
)
RECORDS = "\n".join(
    json.dumps({"name": status, "file": "c.js", "status": status, "message": ""}) for status in STATUSES
)
PARSERS = {junit.parse: JUNIT, jest.parse_json: JEST, records.parse: RECORDS}
PRINTED = {
    "pytest": "1 failed, 1 passed, 1 skipped, 2 warnings in 0.12s",
    "python -m unittest": "FAIL: test_b (c.T.test_b)\nRan 3 tests in 0.001s\n\nFAILED (failures=1, skipped=1)",
    "vitest": " FAIL  c.test.js > b\n      Tests  1 failed | 1 passed | 1 skipped (3)",
    "jest": "  ● b\nTests:       1 failed, 1 skipped, 1 passed, 3 total",
    "go test": "--- PASS: TestA (0.00s)\n--- FAIL: TestB (0.00s)\n    --- SKIP: TestB/c (0.00s)\nFAIL\tc 1s",
    "cargo test": "test a ... ok\ntest b ... FAILED\ntest c ... ignored",
    "cargo test -q": ".Fi\ntest result: FAILED. 1 passed; 1 failed; 1 ignored; 0 measured; 0 filtered out",
}
KEYS = "testResults name status message assertionResults fullName failureMessages file error".split()
WORDS = st.sampled_from([*STATUSES, "", "/", "\0", "x" * 5000, "../..", "file://"])
VALUES = st.recursive(
    st.none() | st.integers(-9, 9) | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=6),
    max_leaves=12,
)
quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)


@st.composite
def damaged(draw, samples):
    text = draw(st.sampled_from(samples)).encode()
    start = draw(st.integers(0, len(text)))
    patch = draw(st.binary(max_size=8) | WORDS.map(str.encode) | VALUES.map(lambda value: json.dumps(value).encode()))
    return text[:start] + patch + text[start + draw(st.integers(0, 30)) :]


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    """Each runner's report, for a command that has written no report file."""
    invocation = Invocation(PROJECT, "", tmp_path_factory.mktemp("scratch"))
    reports_by_name = {runner.name: runner.report(invocation) for runner in runners.RUNNERS}
    for report in reports_by_name.values():
        report.ask({})
    return reports_by_name


def assert_usable(cases):
    if cases is not None:
        ReportSummary.model_validate_json(summarize(cases, cases[1:], lambda _: "").model_dump_json())


@pytest.mark.parametrize("parser", PARSERS)
def test_a_report_gives_each_tests_status(parser):
    assert tuple(case.status for case in parser(PROJECT, PARSERS[parser].encode())) == STATUSES


@pytest.mark.parametrize("command", PRINTED)
def test_a_runners_output_gives_its_counts(reports, command):
    (runner,) = runners.invoked_in(command)
    report = reports[runner.name]
    cases = report.read(PRINTED[command]) or report.count(PRINTED[command])
    assert str(summarize(cases, None, lambda _: "")) == "1 failed, 1 passed, 1 skipped"


def test_a_report_with_entities_is_refused():
    assert junit.parse(PROJECT, b'<!DOCTYPE t [<!ENTITY a "b">]><testcase name="&a;"/>') is None


@quick
@given(damaged(list(PARSERS.values())))
def test_a_damaged_report_is_read_or_refused(data):
    for parser in PARSERS:
        assert_usable(parser(PROJECT, data))


@quick
@given(st.fixed_dictionaries(dict.fromkeys(KEYS[1:], WORDS | VALUES)))
def test_json_of_any_shape_is_read_or_refused(record):
    assert_usable(records.parse(PROJECT, json.dumps(record).encode()))
    assert_usable(
        jest.parse_json(PROJECT, json.dumps({"testResults": [record | {"assertionResults": [record]}]}).encode())
    )


@quick
@given(data=damaged(list(PRINTED.values())))
def test_any_output_is_read_or_refused(reports, data):
    output = data.decode(errors="replace")
    for report in reports.values():
        assert_usable(report.read(output))
        assert_usable(report.count(output))


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("tape test/*.js", True),
        ("node_modules/.bin/ava --verbose", True),
        ("npx nyc --lines 90 tap", True),
        ("bundle exec rspec", True),
        ("npm run test", True),
        ("dotnet test", True),
        ("npm install tap", False),
        ("eslint test", False),
        ("grep -q ava package.json", False),
        ("make build", False),
    ],
)
def test_a_runner_is_known_only_where_it_is_started(command, expected):
    assert unreported.is_started_by([command.split()]) is expected
