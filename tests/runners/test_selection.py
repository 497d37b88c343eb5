"""The runners of JavaScript and Go run only the selected tests, and go on after a failure."""

import json

import pytest

from geness.runners.base import Selection
from tests.runners.projects import RUNNER_VERSIONS, WORKSPACE_TOOLS, Project, node_project, statuses

pytestmark = pytest.mark.slow

HEADS = {
    "node --test": 'const { describe, it } = require("node:test");',
    "vitest run --globals": "",
    "jest": "",
    "mocha '*.test.js'": "",
}
TESTS = """
const { fee } = require("./fee.js");
describe("fees (all)", () => {
  it("fails", () => { throw new Error("too dear"); });
  it("one", () => { fee(); });
  it("two", () => {});
});
"""
FEE = "exports.fee = () => 1;\nexports.unused = () => {\n  return 2;\n};\n"
PASSING = TESTS.replace('throw new Error("too dear");', "")
each_version = pytest.mark.parametrize("versions", RUNNER_VERSIONS)


def javascript(tmp_path, command, versions, tests=TESTS, more=None):
    text = HEADS.get(command, "") + tests
    files = {"package.json": "{}", "fee.js": FEE, "a.test.js": text, "b.test.js": text}
    files["c.test.js"] = f'require("node:fs").writeFileSync("loaded", "");{text}'
    return node_project(tmp_path / "shop", files | (more or {}), RUNNER_VERSIONS[versions])


@each_version
@pytest.mark.parametrize("command", HEADS)
def test_a_selected_run_names_its_tests_as_a_whole_run_does(tmp_path, command, versions):
    project = javascript(tmp_path, command, versions)
    whole = project.run(command if "node" in command else f"{command} --bail=1".replace("js' --bail=1", "js' --bail"))
    assert (len(whole.cases), whole.is_selected) == (9, False), whole.output
    assert "too dear" in whole.output
    assert not any(case.stopped_run for case in whole.cases)
    project.write({"loaded": None})

    in_a = {case.name: case.status for case in whole.cases if case.file == "a.test.js"}
    one_file = project.run(command, Selection(files=frozenset({"a.test.js"})))
    assert (statuses(one_file), one_file.is_selected) == (in_a, True)

    (one,) = [name for name in in_a if name.endswith("one")]
    one_test = project.run(command, Selection(tests=frozenset({("a.test.js", one)}), listed=frozenset({"a.test.js"})))
    can_list = command.startswith(("vitest", "jest"))
    assert statuses(one_test) == (dict.fromkeys(in_a, "listed") | {one: "passed"} if can_list else in_a)

    nothing = project.run(command, Selection(files=frozenset({"gone.test.js"})))
    assert (nothing.run.exit_code, nothing.cases, nothing.is_selected) == (0, [], True), nothing.output
    assert not (project.root / "loaded").exists()


@pytest.mark.parametrize("command", ["vitest run --globals", "jest"])
def test_a_test_that_the_command_leaves_out_does_not_run(tmp_path, command):
    project = javascript(tmp_path, command, "current")
    names = [f"a.test.js::fees (all){joint}fails" for joint in (" ", " > ")]
    outcome = project.run(f"{command} -t one", Selection(tests=frozenset(("a.test.js", name) for name in names)))
    assert sorted(statuses(outcome).values()) == ["passed", "skipped", "skipped"]


@pytest.mark.parametrize(
    ("runner", "command"),
    [
        ("node --test", "c8 --100 node --test"),
        ("node --test", "node --test --experimental-test-coverage --test-coverage-lines=100"),
        ("jest", """jest --coverage --coverageThreshold='{"global": {"lines": 100}}'"""),
        ("vitest", "vitest run --globals --coverage --coverage.include=fee.js --coverage.thresholds.lines=100"),
    ],
)
def test_a_coverage_threshold_fails_only_a_whole_run(tmp_path, runner, command):
    project = javascript(tmp_path, runner, "current", PASSING)
    assert project.run(command).run.below_coverage
    selected = project.run(command, Selection(files=frozenset({"a.test.js"})))
    assert (selected.run.exit_code, len(selected.cases)) == (0, 3), selected.output


def test_vitest_keeps_the_projects_reporters(tmp_path):
    config = 'export default { test: { reporters: [["junit", { outputFile: "own.xml" }]] } };'
    project = javascript(tmp_path, "vitest", "current", more={"vitest.config.mjs": config})
    assert len(project.run("vitest run --globals").cases) == 9
    assert "too dear" in project.checker.read("own.xml")


def test_mocha_still_loads_a_file_with_hooks_for_all_tests(tmp_path):
    hooks = 'before(() => { globalThis.ready = 1; });\nit("other", () => {});'
    project = javascript(tmp_path, "mocha", "current", 'it("is ready", () => ready);', {"hooks.test.js": hooks})
    outcome = project.run("mocha '*.test.js'", Selection(files=frozenset({"a.test.js"})))
    assert statuses(outcome)["a.test.js::is ready"] == "passed"


@pytest.mark.parametrize("command", ["pnpm -r test", "turbo run test --concurrency=1"])
def test_every_package_of_a_workspace_is_tested_after_one_fails(tmp_path, command):
    files = {
        "package.json": '{"name": "shop", "packageManager": "pnpm@12.31.0"}',
        "pnpm-workspace.yaml": "packages: ['packages/*']\nworkspaceConcurrency: 1\npmOnFail: ignore\n",
        "turbo.json": '{"tasks": {"test": {}}}',
    }
    for name in "ab":
        files[f"packages/{name}/package.json"] = json.dumps({"name": name, "scripts": {"test": "node --test"}})
        files[f"packages/{name}/a.test.js"] = 'require("node:test")("fails", () => { throw new Error(); });'
    project = node_project(tmp_path / "shop", files, WORKSPACE_TOOLS)
    outcome = project.run(command)
    assert statuses(outcome) == {f"packages/{name}/a.test.js::fails": "failed" for name in "ab"}
    assert outcome.run.exit_code != 0
    assert not (project.root / "pnpm-lock.yaml").exists()


def test_bun_reports_each_test(tmp_path):
    files = {"app/fee.js": FEE, "app/a.test.js": TESTS, "app/b.test.js": 'import "./gone";'}
    files["package.json"] = '{"scripts": {"test": "cd app && bun test --bail"}}'
    outcome = node_project(tmp_path / "shop", files, WORKSPACE_TOOLS).run("bun run test")
    assert statuses(outcome) == {
        "app/a.test.js::fees (all)::fails": "failed",
        "app/a.test.js::fees (all)::one": "passed",
        "app/a.test.js::fees (all)::two": "passed",
        "app/b.test.js": "failed",
    }


def go_tests(package):
    tests = "func TestFails(t *testing.T) { t.Fail() }\nfunc TestOne(t *testing.T) {}\nfunc TestTwo(t *testing.T) {}\n"
    return f'package {package}\n\nimport "testing"\n\n{tests}'


def test_go_builds_and_runs_only_the_selected_tests(tmp_path):
    files = {"go.mod": "module shop\n", "a/a_test.go": go_tests("a"), "e2e/e_test.go": go_tests("e2e")}
    files |= {"b/b.go": "package b\n", "b/b_test.go": go_tests("b")}
    project = Project(tmp_path / "shop", files)
    command = "go test -vet=off -failfast ./a ./b ./e2e"
    whole = project.run(command)
    assert (len(whole.cases), any(case.stopped_run for case in whole.cases)) == (9, False)

    project.write({"b/b_test.go": "package b\n\nthis would not compile"})
    one = project.run(command, Selection(tests=frozenset({("a/a_test.go", "shop/a::TestOne")})))
    assert (statuses(one), one.run.exit_code, one.is_selected) == ({"shop/a::TestOne": "passed"}, 0, True)
    own_choice = project.run(f"{command} -run Two", Selection(files=frozenset({"a/a_test.go"})))
    assert statuses(own_choice) == {"shop/a::TestTwo": "passed"}
    nothing = project.run(command, Selection(files=frozenset({"gone.py"})))
    assert (nothing.cases, nothing.run.exit_code) == ([], 0)
