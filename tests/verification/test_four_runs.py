"""Fixing a bug and adding a test to the existing file, in each language, and what the extra runs may cost or touch."""

import shutil
import sys
import sysconfig
from dataclasses import dataclass

import pytest

from geness.proof import observe
from tests.support.world import CALC, FIX, TEST_CLASS, UNITTEST, UNITTEST_CALC
from tests.verification.contracts import PYTEST, confined, contract, criterion, report_of
from tests.verification.outside import lend_node_runners, lend_toolchains

SANDBOXES = [pytest.param("auto", marks=confined), "off"]


@dataclass(frozen=True)
class Job:
    """The suite is green, although `add` is wrong for a negative number. The worker adds `new_test` after `anchor`."""

    command: str
    files: dict[str, str]
    source: str
    bug: str
    test_file: str
    anchor: str
    new_test: str

    @property
    def worker(self):
        fix = f"edit({self.source!r}, {self.bug!r}, 'a')"
        return f"{fix}; edit({self.test_file!r}, {self.anchor!r}, {self.anchor + self.new_test!r})"

    @property
    def marks(self):
        """Every job but Python's needs a compiler or an install."""
        return [] if self is PYTHON else [pytest.mark.slow]

    @property
    def contract(self):
        return contract(criterion(self.command), allowed_scope=[self.source, self.test_file])


PYTHON_TEST = "def test_add():\n    assert add(2, 3) == 5\n"
PYTHON = Job(
    ".venv/bin/python -m pytest -q",
    {
        ".gitignore": ".venv\n",
        "src/calc/__init__.py": "def add(a, b):\n    return abs(a) + b\n",
        "tests/test_calc.py": f"from calc import add\n\n\n{PYTHON_TEST}",
    },
    "src/calc/__init__.py",
    "abs(a)",
    "tests/test_calc.py",
    PYTHON_TEST,
    "\n\ndef test_negative():\n    assert add(-4, 9) == 5\n",
)

VITEST_TEST = 'test("adds", () => expect(add(2, 3)).toBe(5));\n'
TYPESCRIPT = Job(
    "npm test",
    {
        ".gitignore": "node_modules\n",
        "package.json": '{"type": "module", "scripts": {"test": "vitest"}}',
        "src/calc.ts": "export const add = (a: number, b: number): number => Math.abs(a) + b;\n",
        "src/calc.test.ts": f'import {{ expect, test }} from "vitest";\nimport {{ add }} from "./calc";\n{VITEST_TEST}',
    },
    "src/calc.ts",
    "Math.abs(a)",
    "src/calc.test.ts",
    VITEST_TEST,
    'test("negative", () => expect(add(-4, 9)).toBe(5));\n',
)

GO_TEST = "func TestAdd(t *testing.T) {\n\tif Add(2, 3) != 5 {\n\t\tt.Fail()\n\t}\n}\n"
GO = Job(
    "go test -vet=off ./...",
    {
        "go.mod": "module calc\n\ngo 1.19\n",
        "calc.go": "package calc\n\nfunc Add(a, b int) int { return int(uint8(a)) + b }\n",
        "calc_test.go": f'package calc\n\nimport "testing"\n\n{GO_TEST}',
    },
    "calc.go",
    "int(uint8(a))",
    "calc_test.go",
    GO_TEST,
    GO_TEST.replace("TestAdd", "TestNegative").replace("2, 3", "-4, 9"),
)

CARGO_TOML = '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n\n[lib]\ndoctest = false\n'
RUST_ADD = "pub fn add(a: i32, b: i32) -> i32 {\n    a.abs() + b\n}\n\n#[cfg(test)]\nmod tests"
RUST_TEST = "#[test]\nfn adds() {\n    assert_eq!(crate::add(2, 3), 5);\n}\n"
RUST_NEW_TEST = RUST_TEST.replace("adds", "negative").replace("2, 3", "-4, 9")


def rust_job(files, test_file):
    files = {".gitignore": "target\n", "Cargo.toml": CARGO_TOML} | files
    return Job("cargo test", files, "src/lib.rs", "a.abs()", test_file, RUST_TEST, RUST_NEW_TEST)


JOBS = {
    "Python with an editable install": PYTHON,
    "TypeScript": TYPESCRIPT,
    "Go": GO,
    "Rust with tests in the source": rust_job({"src/lib.rs": f"{RUST_ADD} {{\n{RUST_TEST}}}\n"}, "src/lib.rs"),
    "Rust with tests.rs": rust_job({"src/lib.rs": f"{RUST_ADD};\n", "src/tests.rs": RUST_TEST}, "src/tests.rs"),
}


def install_editable(world, environment, source_folder):
    """Makes a virtual environment that has pytest, with the `.pth` file that `pip install -e` writes for `src/`."""
    world.run(sys.executable, "-m", "venv", "--without-pip", environment, check=True)
    (packages,) = environment.glob("lib/*/site-packages")
    (packages / "pytest.pth").write_text(sysconfig.get_path("purelib"))
    (packages / "__editable__.calc-1.0.pth").write_text(str(source_folder))


def set_up(world, job):
    program = job.command.split()[0]
    if job is PYTHON:
        install_editable(world, world.root / ".venv", world.root / "src")
    elif not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    elif job is TYPESCRIPT:
        lend_node_runners(world.root)
    else:
        lend_toolchains(world)
    return world.setup(job.files)


@pytest.mark.slow
@pytest.mark.parametrize("sandbox", SANDBOXES)
@pytest.mark.parametrize("name", [pytest.param(name, marks=job.marks) for name, job in JOBS.items()])
def test_a_fix_with_a_new_test_in_the_existing_file_completes_with_no_question(world, name, sandbox):
    job = JOBS[name]
    world.configure(sandbox=sandbox)
    noting_times = f"{job.worker}; write('../times', str([os.stat(name).st_ctime_ns for name in {list(job.files)}]))"
    done = set_up(world, job).player("impl", noting_times).build(job.contract)

    assert (done.state, done["task"]["attempts"]) == ("COMPLETED", 1), done
    report = report_of(world, done)
    assert "**old tests** | 1 passed | 1 passed |" in report
    assert "| **new tests** | 1 failed, 1 passed | 2 passed |" in report
    times = [(world.root / name).stat().st_ctime_ns for name in job.files]
    assert str(times) == (world.folder / "times").read_text()
    if job.command == "cargo test":  # The old code, which was built last, must not be what Cargo now finds.
        assert world.run("cargo", "test", "--offline").returncode == 0


@pytest.mark.slow
def test_without_a_mount_an_editable_install_does_not_hide_a_changed_expectation(world):
    world.configure(sandbox="off")
    worker = f"edit({PYTHON.source!r}, 'abs(a)', '-a'); edit({PYTHON.test_file!r}, '== 5', '== 1')"
    held = set_up(world, PYTHON).player("impl", worker).build(PYTHON.contract)
    assert "changes an expectation: test_add" in held.said


def test_where_a_run_cannot_see_the_copy_the_user_is_asked_about_the_edit(unittest_calc):
    unittest_calc.configure(sandbox="off")
    worker = "edit('tests/test_calc.py', '== 5', '== -1')"
    held = unittest_calc.player("impl", worker).build(contract(criterion(f"cd {unittest_calc.root} && {UNITTEST}")))
    assert "changes the test Calc::test_add, which could not be run as it was" in held.said
    assert unittest_calc.approve(held).state == "COMPLETED"


def test_a_worktree_whose_environment_imports_another_checkout_is_held(world):
    world.setup(PYTHON.files).commit()
    install_editable(world, world.folder / "env", world.root / "src")
    worktree = world.folder / "worktree"
    world.git("worktree", "add", "--quiet", worktree)
    world.player("impl", PYTHON.worker).clear("setup", "--yes", cwd=worktree)
    held = world.plan(contract(criterion(f"{world.folder}/env/bin/{PYTEST}"), allowed_scope=["**"]), cwd=worktree)
    assert held["code"] == "PREFLIGHT_HOLD"
    assert f"{world.root}/src/calc/__init__.py, which lies in another checkout" in held.said


@pytest.mark.slow
@pytest.mark.parametrize("edit_of_tests", ["pass", "edit('tests/test_calc.py', '8', '4 + 4')"])
def test_a_test_that_a_change_does_not_concern_is_left_out_of_the_mixed_runs(world, edit_of_tests):
    """It runs in the baseline, the result, and the repeat of a quick check that has begun to pass."""
    logs = world.folder / "logs"
    logging = f"{TEST_CLASS}    def test_log(self):\n        assert open('{logs}/tests', 'a').write('.')\n"
    lint = criterion(f"echo >>{logs}/lint", outcome="It is tidy", baseline="passes")
    world.setup(UNITTEST_CALC | {"tests/test_log.py": logging}).player("impl", f"{FIX}; {edit_of_tests}")
    assert world.build(contract(criterion(UNITTEST), lint, writable=[str(logs)])).state == "COMPLETED"
    assert len((logs / "tests").read_text()) == 3
    assert len((logs / "lint").read_text()) == 2


def test_a_file_that_no_parser_reads_is_still_judged_by_running_it(world):
    files = CALC | {"tests/sum.sh": "test $(python -c 'import calc; print(calc.add(2, 3))') = 5\n"}
    world.setup(files).player("impl", "edit('tests/sum.sh', '= 5', '= -1')")
    held = world.build(contract(criterion("sh tests/sum.sh")))
    assert "tests/sum.sh hides a failure" in held.said
    assert "its edits were not analysed" in report_of(world, held)


def leave_no_time_to_spare():
    observe._SPARE_SECONDS = 1


@pytest.mark.slow
def test_a_new_test_that_never_ends_on_the_old_code_detects_the_change_long_before_the_time_limit(world):
    endless = "import time\n\n\ndef add(a, b):\n    while a < 0:\n        time.sleep(1)\n    return a + b\n"
    world.commit({"calc.py": endless, "tests/test_calc.py": f"from calc import add\n\n\n{PYTHON_TEST}"})
    world.write({"calc.py": "def add(a, b):\n    return a + b\n"})
    world.write({"tests/test_calc.py": f"from calc import add\n\n\n{PYTHON_TEST}{PYTHON.new_test}"})

    # `gee prove` gives a command an hour, which is more than the world waits for.
    [runs] = world.clear("prove", "--run", PYTEST, fault=leave_no_time_to_spare)["runs"]

    assert "timed out" in str(runs)


def test_a_change_that_only_the_acting_check_shows_completes_and_the_report_says_so(unittest_calc):
    acting = {"command": "python -c 'import calc; assert calc.add(2, 3) == 5'"}
    done = unittest_calc.player("impl", FIX).build(contract(criterion(f"{UNITTEST} -k double", acting=acting)))
    assert done.state == "COMPLETED"
    assert "No test fails without the change" in report_of(unittest_calc, done)
