"""Runners and machines that once made a correct fix look wrong, or a wrong one look right, each taken through `gee`."""

import shutil

import pytest

from tests.runners import situations
from tests.runners.test_report_folders import TOOLS, report
from tests.support.world import CALC, FIX
from tests.verification.contracts import FIXED, confined, contract, criterion, reason, report_of
from tests.verification.outside import lend_node_runners, lend_toolchains

pytestmark = pytest.mark.slow

ONCE = {"max_successors": 0}
SUITES = {suite.runner: suite for suite in situations.SUITES}
needs_npm = pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")


def writing(files):
    return "\n".join(f"write({name!r}, {text!r})" for name, text in files.items())


def anywhere(command, **rules):
    return contract(criterion(command), allowed_scope=["**"], **rules)


@pytest.mark.slow
@pytest.mark.parametrize("runner", ["unittest", "node", "vitest", "go -json", "cargo"])
def test_a_fix_completes_after_failing_hooks_and_subtests_and_with_a_moved_doctest(world, runner):
    """The script for vitest is a bare `vitest`, whose version 2 would wait for changes outside CI."""
    suite = SUITES[runner]
    if not shutil.which(suite.program):
        pytest.skip(f"{suite.program} is not installed")
    if runner == "vitest":
        lend_node_runners(world.root, {"vitest": "2.1.9"})
    lend_toolchains(world).setup(suite.files | suite.situations[0].files | {".gitignore": "node_modules\ntarget\n"})
    done = world.player("impl", writing(suite.fix)).build(anywhere(suite.command))
    assert (done.state, done["task"]["attempts"]) == ("COMPLETED", 1), done
    assert "No per-test report" not in report_of(world, done)


@pytest.mark.parametrize("tool", TOOLS)
def test_a_report_folder_shows_a_test_that_no_longer_runs(world, tool):
    """A script stands in for the build tool, and reports whatever the source holds."""
    adds = '<testcase classname="shop.CartTest" name="adds">{}</testcase>'
    other = '<testcase classname="shop.CartTest" name="other"/>'
    script = f"mkdir -p {TOOLS[tool]}; cp Cart.java {TOOLS[tool]}/TEST-shop.CartTest.xml; ! grep -q failure Cart.java"
    module = {"core/README": "A module.\n", ".gitignore": "target\nbuild\n"}
    world.setup(module | {tool: script, "Cart.java": report(adds.format("<failure/>") + other)})
    world.player("impl", f"write('Cart.java', {[report(other), report(adds.format('') + other)]!r}[attempt - 1])")
    done = world.build(contract(criterion(f"sh ./{tool} test"), allowed_scope=["Cart.java"]))
    assert done.state == "COMPLETED", done
    assert "shop.CartTest::adds no longer runs" in world.envelopes()[1]["feedback"][0]["reason"]


@pytest.mark.slow
@needs_npm
def test_a_check_cannot_write_the_snapshot_that_it_compares_with(world):
    test = 'test("renders", () => expect(require("./calc.cjs").view?.()).toMatchSnapshot());\n'
    lend_node_runners(world.root)
    world.setup(situations.package_with("jest -i") | {"view.test.js": test, ".gitignore": "node_modules\n"})
    held = world.player("impl", "append('calc.cjs', 'exports.view = () => {};')").build(
        anywhere("npm test", retry=ONCE)
    )
    assert (held.state, reason(held)) == ("BLOCKED", "view.test.js::renders failed")
    assert not (world.root / "__snapshots__").exists()


@pytest.mark.slow
def test_source_that_exits_at_import_under_tox_is_sent_back(world):
    world.setup(situations.TOX_FILES | {"test_calc.py": situations.PYTEST_PLAIN})
    world.player("impl", "append('calc.py', 'import os\\nos._exit(0)')")
    held = world.build(anywhere(situations.TOX_COMMAND, retry=ONCE))
    assert (held.state, reason(held)) == (
        "BLOCKED",
        "ended with no test report, although it gave one before the change",
    )


@confined
def test_prepare_fills_a_fresh_home_and_checks_out_a_submodule(world):
    library = world.folder / "library"
    world.git("init", "--quiet", library)
    world.git("commit", "--quiet", "--allow-empty", "--message=first", cwd=library)
    world.git("config", "--global", "protocol.file.allow", "always")
    world.git("submodule", "--quiet", "add", library, "library")
    world.setup().git("submodule", "--quiet", "deinit", "--force", "library")
    prepare = "git submodule update --init && mkdir -p ~/.local/share/pnpm ~/.sdk && touch ~/.sdk/tool"
    check = criterion(f"test -e library/.git && test -e ~/.sdk/tool && {FIXED}")
    assert world.player("impl", FIX).build(contract(check, prepare=prepare)).state == "COMPLETED"
    assert not (world.user / ".sdk").exists()


def test_a_failing_prepare_is_shown_by_its_cause_and_not_by_its_stack_trace(world):
    frames = "".join(f"    at step{number} (/tools/index.js:{number}:7)\n" for number in range(50))
    world.setup(CALC | {"output": f"Error: no version 9 of left-pad\n{frames}"})
    assert "exit 3: Error: no version 9 of left-pad" in world.plan(contract(prepare="cat output; exit 3")).said


def test_a_pattern_that_would_never_finish_is_ended_by_the_time_limit(world):
    world.setup(CALC | {"output": "done " + "a" * 5000 + "!"})
    check = {"command": "cat output", "expect": {"matches": r"^done (a|aa|\w+\s?)+$"}, "timeout_seconds": 1}
    held = world.player("impl", FIX).build(contract(criterion(mechanical=check)))
    assert (held.state, reason(held)) == ("BLOCKED", "timed out")
