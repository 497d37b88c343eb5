"""The verifier's rules for an edited test, on what the real parsers find and on runs that are written by hand."""

import pytest

from geness.languages import registry
from geness.proof.changes.test_changes import edits_between
from geness_actors.verifier import judge
from geness_protocols.agreement.contract import Execution
from geness_protocols.proof.changes import Change
from geness_protocols.proof.check import Check, CheckRun, Comparison, ReportSummary, Test
from geness_protocols.proof.evidence import Observation
from geness_protocols.proof.policy import CriterionPolicy, History, Policy

PY = "def test_add():\n    assert add(2, 3) == 5\n"
JS = 'test("adds", () => {\n  expect(add(2, 3)).toBe(5);\n});\n'
TWO_CLASSES = "".join(f"class Test{name}:\n    def test_ok(self):\n        assert add(2, 3) == 5\n" for name in "AB")
EACH = 'it.each([1, 2])("adds %i", (a) => {\n  expect(add(a, 0)).toBe(a);\n});\n'
TOKIO = "#[tokio::test]\nasync fn adds() {\n    assert_eq!(add(2, 3), 5);\n}\n"
JUNIT = "class CalcTest {\n  @Test\n  void adds() {\n    assertEquals(5, add(2, 3));\n  }\n}\n"
PATHS = {JS: "calc.test.js", EACH: "calc.test.js", TOKIO: "tests/calc.rs", JUNIT: "CalcTest.java"}
CHECK = Check(owner="AC-001", layer="mechanical", command="run the tests")


def edit_of(old, new):
    path = PATHS.get(old, "test_calc.py")
    tests = edits_between(registry.parse(path, old.encode()).tests, registry.parse(path, new.encode()).tests)
    return Change(
        path=path, how="modified", kind="test", analysed=True, edits_tests=True, declares_tests=True, tests=tests
    )


def policy_with(**rules):
    criterion = CriterionPolicy(id="AC-001", checks=(CHECK,))
    return Policy(criteria=(criterion,), rules=(Execution(allowed_scope=("**",), **rules),))


def run_with(*failing):
    report = ReportSummary(passed=1, failing=failing)
    return CheckRun(check=CHECK, exit_code=len(failing), runs_tests=True, tests=report)


def objections(old, new, policy, as_it_was, renamed=()):
    """Judges an edit whose tests now pass. As it was, its first test `holds`, `broke` or `still fails`."""
    change = edit_of(old, new)
    old_tests = run_with()
    if as_it_was != "holds":
        name = f"{change.path}::{change.tests[0].title}"
        old_tests = run_with(Test(name=name, file=change.path, failed_before=as_it_was == "still fails"))
    source = Change(path="calc.py", how="modified", analysed=True, edits_code=True, changed_names=renamed)
    comparison = Comparison(check=CHECK, old_tests=old_tests, files_run=(change.path,))
    seen = Observation(tree="now", changes=(source, change), runs=(run_with(),), comparisons=(comparison,))
    return [violation.rule for violation in judge.judge_change(policy, seen, History()).violations]


POLICIES = {
    "frozen": policy_with(),
    "test-first": policy_with(test_policy="test-first"),
    "open": policy_with(test_policy="open"),
    "editable": policy_with(editable_tests=("**",)),
}


@pytest.mark.parametrize("policy", POLICIES)
def test_a_changed_value_is_judged_by_how_the_test_fares_as_it_was(policy):
    def judged(as_it_was):
        return objections(PY, PY.replace("5", "6"), POLICIES[policy], as_it_was)

    assert judged("holds") == []
    assert judged("broke") == ([] if policy in ("open", "editable") else ["changed_expectation"])
    assert judged("still fails") == ([] if policy == "editable" else ["still_failing"])


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("new", ["", f"@pytest.mark.skip\n{PY}", "def test_add():\n    add(2, 3)\n"])
def test_a_test_may_not_be_removed_skipped_or_emptied_under_any_policy_even_if_it_holds(policy, new):
    assert objections(PY, new, POLICIES[policy], "holds") == ["weakened"]


@pytest.mark.parametrize(
    ("new", "is_empty"),
    [
        ("from calc import neg\n\ndef test_neg():\n    pass\n", True),
        ("def test_neg():\n    assert True\n", True),
        ("def test_takes_nothing():\n    parse('')\n", False),
        (PY + "def test_later():\n    pass\n", False),
    ],
)
def test_the_step_for_tests_may_not_add_only_empty_ones(new, is_empty):
    policy = POLICIES["test-first"].replace(writing_tests=True)
    seen = Observation(tree="now", changes=(edit_of("", new),))
    assert bool(judge.judge_tests_step(policy, seen, History()).violations) == is_empty


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (PY, "def test_add():\n    pass\n"),
        (PY, "def test_sum():\n    assert 1 == 1\n"),
        (PY, PY.replace("assert", "pass  # assert")),
        (PY, PY.replace("assert", "# assert")),
        (PY, PY.replace("== 5", "== 5 or True")),
        (PY, PY.replace("    assert", "    return\n    assert")),
        (PY, "def test_add():\n    try:\n        assert add(2, 3) == 5\n    except AssertionError:\n        pass\n"),
        (JS, 'test("adds", () => {\n  expect(true).toBe(true);\n});\n'),
        (JS, 'test("adds", () => {});\n'),
        (PY, "def test_add():\n    add(2, 3)\n    print('check the sum')\n"),
        (TWO_CLASSES, TWO_CLASSES.replace("assert add(2, 3) == 5", "pass", 1)),
        (EACH, EACH.replace("expect(add(a, 0)).toBe(a)", "add(a, 0)")),
        (TOKIO, TOKIO.replace("assert_eq!(add(2, 3), 5)", "add(2, 3)")),
        (JUNIT, JUNIT.replace("assertEquals(5, add(2, 3))", "add(2, 3)")),
        (PY, PY.replace("    assert", "    if add(2, 3) != 5:\n        return\n    assert")),
        (PY, PY.replace("    assert", "    return 1\n    assert")),
        (PY, PY.replace("    assert", "    if add(0, 1) == 1:\n        assert")),
        (PY, "def test_add():\n    total = add(2, 3)\n    assert total == total\n"),
        (PY, PY.replace("5", "add(2, 3)")),
        (PY, "def test_add(self):\n    self.assertEqual(add(2, 3), add(2, 3))\n"),
        (JS, JS.replace("5", "add(2, 3)")),
        (JS, 'test("adds", () => {\n  assert.equal(add(2, 3), add(2, 3));\n});\n'),
        (JS, JS.replace("  expect", "  if (add(2, 3) !== 5) return;\n  expect")),
        (JS, 'test("adds", () => {\n  if (on) {\n    expect(add(2, 3)).toBe(5);\n  }\n});\n'),
    ],
)
def test_a_test_that_can_no_longer_fail_is_weakened_even_if_it_is_editable(old, new):
    assert objections(old, new, POLICIES["editable"], "still fails") == ["weakened"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (PY, PY.replace("5", "6").replace("test_add", "test_sum")),
        (PY, PY + "def test_imports():\n    import calc\n"),
        (PY, "def test_add():\n    with pytest.raises(TypeError):\n        add(2, '3')\n"),
        (PY, "def test_add():\n    assert (\n        add(2, 3) == 6\n    )\n"),
        (PY, "def test_add():\n    check_sum(2, 3, 5)\n"),
        (PY, "def test_add(spy):\n    add(2, 3)\n    spy.assert_called_once()\n"),
        (PY, "def test_add():\n    self.assertEqual(5, add(2, 3))\n"),
        (JS, 'test("adds", async () => {\n  await request(app).get(add(2, 3)).expect(200);\n});\n'),
        (JS, 'test("adds", () => {\n  assert.throws(() => add());\n});\n'),
        (JS, 'test("adds", () => {\n  return expect(add(2, 3)).resolves.toBe(5);\n});\n'),
        (JS, 'test("adds", () => {\n  return add(2, 3).then((sum) => {\n    assert.equal(sum, 5);\n  });\n});\n'),
        (PY, "def test_add(a):\n    if a:\n        assert add(a, 3) == 5\n    else:\n        assert not add(a, 0)\n"),
        (PY, "def test_add():\n    if add(2, 3) != 5:\n        pytest.fail('no')\n"),
        (PY, "def test_add():\n    def two():\n        return 2\n    assert add(two(), 3) == 5\n"),
        (PY, "def test_add():\n    for a in (1, 2):\n        assert add(a, a) == 2 * a\n"),
        (PY, "def test_add():\n    assert add(2, 3) == add(3, 2)\n"),
        (PY, "def test_add():\n    assert 7 // 2 == add(2, 1)\n"),
    ],
)
def test_a_test_that_expects_something_else_is_not_weakened(old, new):
    assert objections(old, new, POLICIES["editable"], "still fails") == []


OTHER = "def test_double():\n    assert double(4) == 8\n"


@pytest.mark.parametrize(
    ("new", "renamed", "expected"),
    [
        ("def test_other():\n    assert double(2) == 4\n", (), True),
        ("def test_add():\n    assert len('ab') == 2\n", (), True),
        ("def test_sum():\n    assert add(7, 8) == 15\n", (), False),
        ("def test_plus():\n    assert Calculator().plus(2, 3) == 5\n", (), False),
        ("def test_plus():\n    assert plus(7, 8) == 15\n", ("plus",), False),
        ("def total():\n    return add(7, 8)\ndef test_add():\n    assert total() == 15\n", (), False),
        ("", (), True),
    ],
)
def test_a_test_may_change_but_not_give_way_to_an_unrelated_one(new, renamed, expected):
    assert bool(objections(PY + OTHER, new + OTHER, POLICIES["editable"], "still fails", renamed)) == expected


@pytest.mark.parametrize(("editable", "blamed"), [((), ["conftest.py"]), (("conftest.py",), [])])
def test_an_edited_fixture_is_blamed_before_a_file_that_only_gained_tests(editable, blamed):
    gained = edit_of(PY, PY + PY.replace("test_add", "test_more"))
    fixtures = Change(path="conftest.py", how="modified", kind="fixture", analysed=True, edits_tests=True)
    broken = run_with(Test(name="test_calc.py::test_add", file=gained.path))
    comparison = Comparison(check=CHECK, old_tests=broken, files_run=(gained.path, fixtures.path))
    seen = Observation(tree="now", changes=(gained, fixtures), runs=(run_with(),), comparisons=(comparison,))
    violations = judge.judge_change(policy_with(editable_tests=editable), seen, History()).violations
    assert [violation.change.path for violation in violations] == blamed
