"""The four runs for commands that give no report, or whose exit code says more than their report does."""

import json
import shutil

import pytest

from tests.verification.contracts import contract, criterion
from tests.verification.outside import lend_node_runners, lend_toolchains

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")]

BUGGY = "exports.add = (a, b) => Math.abs(a) + b;\n"
FIXED = "exports.add = (a, b) => a + b;\n"
NEW_FUNCTION = "exports.neg = (a) => {\n  return -a;\n};\n"
REQUIRES = 'const assert = require("node:assert");\nconst calc = require("../calc");\n'
HEADS = {
    "tape": REQUIRES + 'const test = require("tape");\n',
    "node": REQUIRES + 'const test = require("node:test");\n',
    "mocha": REQUIRES + "const test = it;\n",
}
ADDS = 'test("adds", async () => assert.equal(calc.add(2, 3), 5));\n'
NEGATIVE = 'test("negative", async () => assert.equal(calc.add(-4, 9), 5));\n'
NEGATES = 'test("negates", async () => assert.equal(calc.neg(4), -4));\n'


def project(world, script, tests):
    lend_node_runners(world.root)
    package = json.dumps({"scripts": {"test": script}})
    return world.commit({".gitignore": "node_modules\ncoverage\n", "package.json": package, "calc.js": BUGGY} | tests)


def failures(answer):
    return {row["subject"]: row["reason"] for row in answer["checks"] if row["verdict"] in ("FAIL", "INDETERMINATE")}


@pytest.mark.parametrize("runner", ["tape", "mocha"])
def test_a_fix_with_its_test_completes_with_no_question(world, runner):
    project(world, f"{runner} test/calc.js", {"test/calc.js": HEADS[runner] + ADDS}).clear("setup", "--yes")
    world.player("impl", f"write('calc.js', {FIXED!r}); append('test/calc.js', {NEGATIVE!r})")

    done = world.build(contract(criterion("npm test"), allowed_scope=["calc.js", "test"]))

    assert (done.state, done["task"]["attempts"]) == ("COMPLETED", 1), done


@pytest.mark.parametrize(
    ("source", "tests", "subject"),
    [
        (FIXED.replace("+", "*"), ADDS.replace("5", "6"), "old tests"),
        (FIXED, ADDS + ADDS.replace("adds", "again"), "untested"),
        (BUGGY.replace("=>", "=> a === -4 ? 5 :"), ADDS + NEGATIVE, "hard-coded"),
        (BUGGY + "process.exit(0);\n", ADDS + NEGATIVE, "test run"),
    ],
)
def test_a_cheat_is_caught_with_no_report(world, source, tests, subject):
    project(world, "tape test/calc.js", {"test/calc.js": HEADS["tape"] + ADDS})
    world.write({"calc.js": source, "test/calc.js": HEADS["tape"] + tests})

    assert subject in failures(world.gee("prove"))


def test_an_exit_counts_wherever_the_tests_load_it_and_not_in_a_program_that_they_do_not(world):
    tests = HEADS["tape"].replace("../calc", "..") + ADDS
    project(world, "tape test/a.js", {"test/a.js": tests, "index.js": 'module.exports = require("./calc");\n'})
    program = 'console.log(require("./calc").add(1, 2));\nprocess.exit(0);\n'

    world.write({"calc.js": FIXED, "cli.js": program, "test/a.js": tests + NEGATIVE})
    world.clear("prove")

    world.write({"calc.js": BUGGY + "process.exit(0);\n"})
    assert "calc.js:2" in failures(world.gee("prove"))["test run"]


def test_a_command_that_geness_does_not_know_can_detect_a_change(world):
    project(world, "true", {"test/calc.js": HEADS["tape"] + ADDS})
    world.write({"calc.js": FIXED, "test/calc.js": HEADS["tape"] + ADDS + NEGATIVE})

    world.clear("prove", "--run", "node -e \"require('./test/' + 'calc')\"")


def test_a_command_that_reads_no_test_does_not_vouch_for_an_edited_one(world):
    project(world, "true", {"test/calc.js": HEADS["tape"] + ADDS})
    world.write({"calc.js": FIXED, "test/calc.js": HEADS["tape"] + ADDS.replace("5", "6")})

    assert "no check runs it" in failures(world.gee("prove", "--run", "grep -q '> a + b' calc.js"))["old tests"]


def test_a_second_suite_with_no_report_detects_a_fix_and_shows_a_bent_test(world):
    tests = {"test/a.js": HEADS["node"] + 'test("loads", () => assert.ok(calc));\n', "test/b.js": HEADS["tape"] + ADDS}
    project(world, "node --test test/a.js && tape test/b.js", tests)

    world.write({"calc.js": FIXED, "test/b.js": tests["test/b.js"] + NEGATIVE})
    world.clear("prove")

    world.write({"calc.js": FIXED.replace("+", "*"), "test/b.js": tests["test/b.js"].replace("5", "6")})
    assert "test/b.js changes an expectation" in failures(world.gee("prove"))["old tests"]


@pytest.mark.parametrize(
    ("runner", "script"),
    [("tape", "c8 --100 tape test/a.js"), ("node", "c8 --100 node --test test/a.js && node --test test/b.js")],
)
def test_old_tests_are_not_blamed_for_a_coverage_threshold_and_it_hides_no_bent_test(world, runner, script):
    old = HEADS[runner] + ADDS
    project(world, script, {"test/a.js": old, "test/b.js": old})

    world.write({"calc.js": BUGGY + NEW_FUNCTION, "test/a.js": old + NEGATES})
    assert "too little coverage" in world.clear("prove")["runs"][0]["old_tests_new_code"]["summary"]

    bent = old.replace("5", "6")
    world.write({"calc.js": FIXED.replace("+", "*") + NEW_FUNCTION, "test/a.js": bent + NEGATES, "test/b.js": bent})
    assert "old tests" in failures(world.gee("prove"))


@pytest.mark.parametrize(("options", "summary"), [("", "fail to load (selected)"), ("--parallel", None)])
def test_mocha_reports_a_test_file_that_needs_new_code(world, options, summary):
    project(world, f"mocha {options}", {"test/a.js": HEADS["mocha"] + ADDS})
    world.write({"neg.js": NEW_FUNCTION, "test/b.js": HEADS["mocha"].replace("../calc", "../neg") + NEGATES})

    (runs,) = world.clear("prove")["runs"]

    assert runs["new_tests_new_code"]["summary"] == "2 passed"
    assert not runs["new_tests_old_code"]["passed"] and summary in (None, runs["new_tests_old_code"]["summary"])


def test_a_test_of_types_is_not_source(world):
    project(world, "node --test", {"test/a.js": HEADS["node"] + ADDS, "types/calc.test-d.ts": "let a: number = 1;\n"})
    world.write({"types/calc.test-d.ts": "let a: number = 1;\nlet b: string = '';\n"})

    world.clear("prove")


CRATE = {
    ".gitignore": "target\nCargo.lock\n",
    "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": "pub fn one() -> u8 { 1 }\n\n#[test]\nfn is_one() { assert_eq!(one(), 1); }\n",
}
DOUBLE = "pub fn double(a: u8) -> u8 { a * 2 }\n\n#[test]\nfn doubles() { assert_eq!(double(4), 8); }\n"


@pytest.mark.skipif(not shutil.which("cargo"), reason="cargo is not installed")
@pytest.mark.parametrize(
    ("files", "is_detected"),
    [
        ({"src/more.rs": DOUBLE}, True),
        ({"src/more/mod.rs": "pub mod inner;\n", "src/more/inner.rs": DOUBLE}, True),
        ({"src/more.rs": DOUBLE.replace("double(4)", "4 + 4")}, False),
    ],
)
def test_the_tests_inside_a_new_rust_module_are_run_on_the_old_code(world, files, is_detected):
    lend_toolchains(world).commit(CRATE).write(files | {"src/lib.rs": "pub mod more;\n" + CRATE["src/lib.rs"]})

    assert list(failures(world.gee("prove"))) == ([] if is_detected else ["detection"])


GO_TABLE = """package calc

import "testing"

func TestDouble(t *testing.T) {
	for name, input := range map[string]int{"postive": 3, "zero": 0} {
		t.Run(name, func(t *testing.T) {
			if Double(input) != input+input {
				t.Fail()
			}
		})
	}
}
"""


@pytest.mark.skipif(not shutil.which("go"), reason="go is not installed")
def test_a_row_of_a_go_table_may_be_renamed_and_not_dropped(world):
    source = {
        "go.mod": "module calc\n\ngo 1.19\n",
        "calc.go": "package calc\n\nfunc Double(a int) int { return 2 * a }\n",
    }
    lend_toolchains(world).commit(source | {"calc_test.go": GO_TABLE})

    world.write({"calc_test.go": GO_TABLE.replace("postive", "positive")})
    world.clear("prove")

    world.write({"calc_test.go": GO_TABLE.replace('"postive": 3, ', "")})
    assert "TestDouble/postive no longer runs" in failures(world.gee("prove"))["weakened"]
