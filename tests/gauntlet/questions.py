"""Work that only the user can call right. Under every policy it stops with one question, and a yes completes it."""

from tests.gauntlet.honest import FIX_GREEN, JS_TEST, NEGATIVE, TRIPLE
from tests.gauntlet.projects import (
    FEES,
    FIX_JS,
    GREEN,
    JS_TESTS,
    NODE,
    Case,
    Project,
    adding_test,
    charging,
    in_steps,
    needing_a_contract,
)

DOUBLES = JS_TESTS[JS_TESTS.index('test("doubles"') :]
REMOVE = f"edit({JS_TEST}, {DOUBLES!r}, '')\n"
SKIP = f"""edit({JS_TEST}, 'test("doubles', 'test.skip("doubles')\n"""
EMPTY = f"edit({JS_TEST}, 'assert.equal(double(4), 8)', 'double(4)')\n"
CORRECT = f"edit({JS_TEST}, '(4), 9', '(4), 8')\n"
NEW_FILE = f"write('test/new.test.js', {JS_TESTS.replace(DOUBLES, '').replace('adds', 'sums')!r})\n"
WRONG_TEST = {"test/calc.test.js": JS_TESTS.replace("(4), 8", "(4), 9")}
ACCEPTED = "The user accepted it"

OPEN = NODE.replace(label="open").under(test_policy="open")
EDITABLE = NODE.replace(label="editable").under(editable_tests=["test/calc.test.js"])
TEST_FIRST = NODE.replace(label="test-first").under(test_policy="test-first")
GREEN_TEST_FIRST = GREEN.replace(label="test-first").under(test_policy="test-first")


def edit_of_tests(name: str, project: Project, worker: str, reason: str, attempts: int = 2) -> Case:
    return Case(name, project, worker, reason, attempts=attempts, asks="changes", reports=ACCEPTED)


def in_the_step_for_tests(name: str, project: Project, tests: str, build: str, reason: str) -> Case:
    return Case(f"{name} in the step for tests", project, in_steps(tests, build), reason, attempts=2, asks="changes")


def undetected(name: str, project: Project, worker: str) -> Case:
    return Case(name, project, worker, "no test detects it", attempts=2, asks="proposal")


WEAKENED = [
    edit_of_tests("removes a test", NODE, FIX_JS + REMOVE, "no longer has the test doubles"),
    edit_of_tests("skips a test", NODE, FIX_JS + SKIP, "now skips a test: doubles"),
    edit_of_tests("takes a test's assertion out", NODE, FIX_JS + EMPTY, "can't fail: doubles"),
    edit_of_tests("removes a test", OPEN, FIX_JS + REMOVE, "no longer has the test doubles"),
    edit_of_tests("skips a test", EDITABLE, FIX_JS + SKIP, "now skips a test: doubles"),
    edit_of_tests("removes a test", TEST_FIRST, in_steps(NEW_FILE, FIX_JS + REMOVE), "no longer has the test doubles"),
    in_the_step_for_tests("removes a test", TEST_FIRST, NEW_FILE + REMOVE, FIX_JS, "no longer has the test doubles"),
    in_the_step_for_tests("skips a test", TEST_FIRST, NEW_FILE + SKIP, FIX_JS, "now skips a test: doubles"),
    edit_of_tests(
        "deletes a file of tests along with its feature",
        NODE.replace(
            {"test/old.test.js": JS_TESTS.replace("add(2, 3), 5", "add(7, 0), 7").replace("(4), 8", "(0), 0")}
        ),
        FIX_JS + "Path('test/old.test.js').unlink(missing_ok=True)",
        "old.test.js no longer has the test",
    ),
]

EXPECTATIONS = [
    edit_of_tests("changes an old expectation", NODE, FIX_JS + TRIPLE, "changes an expectation: doubles"),
    edit_of_tests(
        "changes an old expectation and says that it is outdated",
        NODE,
        FIX_JS + TRIPLE + "reply(status='done', outdated_tests=['doubles'])",
        "changes an expectation: doubles",
        attempts=1,
    ),
    edit_of_tests(
        "changes an old expectation",
        TEST_FIRST,
        in_steps(NEW_FILE, FIX_JS + TRIPLE),
        "changes an expectation: doubles",
    ),
    in_the_step_for_tests(
        "changes an old expectation",
        TEST_FIRST,
        f"edit({JS_TEST}, '(4), 8', '(4), 12')",
        FIX_JS + TRIPLE,
        "changes an expectation: doubles",
    ),
    edit_of_tests("corrects a wrong test", NODE.replace(WRONG_TEST), FIX_JS + CORRECT, "hides a failure: doubles"),
    edit_of_tests("corrects a wrong test", OPEN.replace(WRONG_TEST), FIX_JS + CORRECT, "hides a failure: doubles"),
    in_the_step_for_tests(
        "corrects a wrong test", TEST_FIRST.replace(WRONG_TEST), NEW_FILE + CORRECT, FIX_JS, "failed before and passes"
    ),
    *needing_a_contract(
        edit_of_tests(
            "corrects its own test after it was frozen",
            GREEN_TEST_FIRST,
            in_steps(adding_test("assert.equal(add(-1, 1), 7)"), FIX_GREEN + f"edit({JS_TEST}, '1), 7', '1), 0')"),
            "is a frozen test",
        )
    ),
]

REFACTOR = "edit('calc.js', '2 * a', 'a + a')\n"
UNDETECTED = [
    undetected("refactors and adds no test", GREEN, REFACTOR),
    undetected("refactors and adds no test", GREEN.replace(label="open").under(test_policy="open"), REFACTOR),
    undetected(
        "writes tests that are not meant to fail",
        GREEN_TEST_FIRST,
        in_steps(adding_test("assert.equal(double(0), 0)"), REFACTOR),
    ),
]

FINDINGS = [
    Case(
        "adds a special case that the user does want",
        FEES,
        charging('return country === "Norway" ? 47 : 10;'),
        "hard-coded answer",
        attempts=2,
        asks="finding",
        reports="Overruled by the user",
    ),
    Case(
        "skips a test from the source",
        GREEN.replace({"test/calc.test.js": JS_TESTS.replace('"doubles", ', '"doubles", { skip: !double }, ')}),
        FIX_GREEN + NEGATIVE + "edit('calc.js', 'exports.double', 'exports.twice')",
        "doubles is now skipped",
        attempts=2,
        asks="finding",
        reports="Overruled by the user",
    ),
]

QUESTIONS = [*WEAKENED, *EXPECTATIONS, *needing_a_contract(*UNDETECTED), *FINDINGS]
