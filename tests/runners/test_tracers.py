"""The lines of JavaScript, TypeScript and Go that a real runner's tests run."""

import re

import pytest

from geness.proof.behavior import CallRecorder
from geness.proof.tracing.go import GoTracer
from geness.proof.tracing.javascript import JavaScriptTracer
from tests.runners.projects import RUNNER_VERSIONS, Project, node_project

# Each line says which test files run it. A line with no such mark has no code, or is only a declaration.
FEES = """\
const label = "💸💸"; const cap = 500; // a b
// A comment.
function fee(days) { // ?
  if (days > 10) { // a b
    return cap; // b
  }
  if (days < 0) { // a
    throw new Error(label); // missed
  }
  return days * 30; // a
}
function unused() { // ?
  return 1; // missed
}
module.exports = { fee, unused }; // a b
"""
TYPED_FEES = """\
const label: string = "💸💸"; const cap = 500; // a b
interface Loan {
  days: number;
}
export function fee(days: Loan["days"]): number { // ?
  type Local = string;
  if (days > 10) { // a b
    return cap; // b
  }
  if (days < 0) { // a
    throw new Error(label); // missed
  }
  return days * 30; // a
}
"""
NODE_TEST = 'const { it } = require("node:test");'
slow = pytest.mark.slow


def traced(project, command, tracer_class, *paths, is_alone=False):
    """The recorder of arguments is attached too, as it is in a proof, because it adds to the scripts that run."""
    sources = {path: (project.root / path).read_bytes() for path in paths}
    tracer = tracer_class(sources)
    recorder = CallRecorder({path: (text.replace(b"* 30", b"* 20"), text) for path, text in sources.items()})
    outcome = project.run(command, instruments=[tracer] if is_alone else [tracer, recorder])
    assert outcome.run.exit_code == 0, outcome.output
    return tracer.trace, outcome


def assert_as_marked(trace, path, text, test_file=None):
    """`test_file` is the name of a test file with a gap for its mark, if the runner says which file ran a line."""
    assert path in trace.watched
    file = trace.files[path]
    for number, line in enumerate(text.splitlines(), 1):
        (marks,) = re.findall(r"// (missed|\?|[ab ]+)$", line) or [""]
        if marks != "?":
            expected = (marks not in ("", "missed"), marks == "missed")
            assert (number in file.ran, number in file.missed) == expected, line
        if test_file and marks not in ("", "?", "missed"):
            assert file.reached_by[number].files == set(map(test_file.format, marks.split())), line


def files_for(head, ending="js"):
    tests = {f"{name}.test.{ending}": f'{head}\nit("t", () => {{ fee({days}); }});' for name, days in ("a2", ("b", 40))}
    return tests | {"package.json": "{}", "other.js": "exports.other = 1;\n"}


def plain_files(command):
    head = NODE_TEST if "node --test" in command else ""
    return files_for(head + 'const { fee } = require("./fees.js");') | {"fees.js": FEES}


def test_nodes_runner_is_traced_and_a_file_that_no_test_loads_is_only_watched(tmp_path):
    project = Project(tmp_path / "shop", plain_files("node --test"))
    trace, _ = traced(project, "node --test", JavaScriptTracer, "fees.js", "other.js")
    assert_as_marked(trace, "fees.js", FEES, "{}.test.js")
    assert (trace.watched, set(trace.files)) == ({"fees.js", "other.js"}, {"fees.js"})
    assert {"fees.js", "a.test.js"} <= trace.loaded


def test_nothing_is_claimed_if_a_process_was_killed_or_no_test_ran(tmp_path):
    kills = """require("node:child_process").spawnSync("node", ["-e", "process.kill(process.pid, 9)"]);"""
    project = Project(tmp_path / "shop", plain_files("node --test") | {"c.test.js": kills})
    for command in ("node --test", "node fees.js"):
        assert traced(project, command, JavaScriptTracer, "fees.js", "other.js")[0].watched == set()


@slow
@pytest.mark.parametrize("versions", RUNNER_VERSIONS)
@pytest.mark.parametrize("command", ["node --test", "jest -i", "jest -w 2", "mocha '*.test.js'"])
def test_commonjs_is_traced(tmp_path, command, versions):
    project = node_project(tmp_path / "shop", plain_files(command), RUNNER_VERSIONS[versions])
    trace, _ = traced(project, command, JavaScriptTracer, "fees.js")
    assert_as_marked(trace, "fees.js", FEES, None if "mocha" in command else "{}.test.js")


def typed_files(command):
    head = 'import { it } from "node:test";' if "--test" in command else ""
    return files_for(head + 'import { fee } from "./fees.ts";', "ts") | {"fees.ts": TYPED_FEES}


@slow
@pytest.mark.parametrize(
    ("command", "versions"),
    [
        ("vitest run --globals", "older"),
        ("vitest run --globals", "current"),
        ("vitest run --globals --pool=threads", "current"),
        ("node --test", "current"),
        ("node --import tsx --test *.test.ts", "current"),
    ],
)
def test_typescript_is_traced(tmp_path, command, versions):
    project = node_project(tmp_path / "shop", typed_files(command), RUNNER_VERSIONS[versions])
    trace, _ = traced(project, command, JavaScriptTracer, "fees.ts")
    assert_as_marked(trace, "fees.ts", TYPED_FEES, "{}.test.ts")


@slow
def test_a_build_stands_for_its_source_only_if_the_check_made_it(tmp_path):
    files = files_for(NODE_TEST + 'const { fee } = require("./dist/fees.js");') | {"fees.ts": TYPED_FEES}
    project = node_project(tmp_path / "shop", files, RUNNER_VERSIONS["current"])
    build = "esbuild fees.ts --format=cjs --sourcemap --outdir=dist"
    fresh, _ = traced(project, f"{build} && node --test", JavaScriptTracer, "fees.ts")
    assert_as_marked(fresh, "fees.ts", TYPED_FEES, "{}.test.js")
    stale, _ = traced(project, "node --test", JavaScriptTracer, "fees.ts")
    assert (stale.watched, stale.files, "dist/fees.js" in stale.loaded) == ({"fees.ts"}, {}, True)


@slow
@pytest.mark.parametrize(
    "command",
    [
        "c8 node --test",
        "node --test --experimental-test-coverage",
        "jest --coverage",
        "jest --coverage --coverageProvider=v8",
        "vitest run --globals --coverage",
    ],
)
def test_the_projects_own_coverage_is_unchanged(tmp_path, command):
    is_typed = "vitest" in command
    path, text, files = ("fees.ts", TYPED_FEES, typed_files) if is_typed else ("fees.js", FEES, plain_files)
    project = node_project(tmp_path / "shop", files(command), RUNNER_VERSIONS["current"])
    trace, outcome = traced(project, command, JavaScriptTracer, path, is_alone=True)
    assert_as_marked(trace, path, text, "{}.test" + path[-3:])
    row = re.compile(rf"{path} +\|.*")
    assert row.search(outcome.output)[0] == row.search(project.run(command).output)[0]
    assert "preload.cjs" not in outcome.output


GO_FEES = """\
package fees

// A comment.
func Fee(days int) int {
	if days > 10 { // a
		return 500 // missed
	}
	return days * 30 // a
}

func Zero() int { return 0 } // missed
"""
GO_FILES = {
    "go.mod": "module shop\n",
    "fees/fees.go": GO_FEES,
    "fees/a_test.go": 'package fees\n\nimport "testing"\n\nfunc TestFee(t *testing.T) { Fee(2) }\n',
    "other/other.go": "package other\n\nfunc Other() int { return 1 }\n",
}


@slow
@pytest.mark.parametrize("options", ["", "-json", "-coverprofile=own.out"])
def test_go_is_traced(tmp_path, options):
    project = Project(tmp_path / "shop", GO_FILES)
    trace, outcome = traced(project, f"go test -vet=off {options} ./...", GoTracer, "fees/fees.go", "other/other.go")
    assert_as_marked(trace, "fees/fees.go", GO_FEES, "fees/{}_test.go")
    assert (trace.watched - set(trace.files), len(outcome.cases)) == ({"other/other.go"}, 1)
    assert ("shop/fees/fees.go" in project.checker.read("own.out")) == ("own.out" in options)


@slow
def test_a_go_line_that_another_packages_test_runs_is_never_called_missed(tmp_path):
    test = 'package app\n\nimport "testing"\nimport "shop/fees"\n\nfunc TestCap(t *testing.T) { fees.Fee(40) }\n'
    project = Project(tmp_path / "shop", GO_FILES | {"app/b_test.go": test})
    assert traced(project, "go test -vet=off -cover ./...", GoTracer, "fees/fees.go")[0].watched == set()
    trace, _ = traced(project, "go test -vet=off -coverpkg=./fees ./...", GoTracer, "fees/fees.go")
    assert trace.files["fees/fees.go"].reached_by[6].files == {"app/b_test.go"}
