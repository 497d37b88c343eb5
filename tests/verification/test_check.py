"""`gee check`, in a clean clone on a machine with no state."""

import json
import re
from xml.etree import ElementTree

import pytest

from geness.tree.hashing import hash_in
from tests.support.world import FIX, TEST_CLASS, UNITTEST, UNITTEST_CALC, World
from tests.verification.contracts import SUPPORTED, contract, criterion

TEST = "tests/test_calc.py"
BUGGY = UNITTEST_CALC["calc.py"]
NEW_TEST = "\n    def test_zero(self):\n        assert add(0, 1) == 1\n"
TRIPLE = f"edit('calc.py', '2 * a', '3 * a'); edit('{TEST}', '== 8', '== 12')"
AGREES = f"reply({SUPPORTED}, findings=[], probes=[])"


def at_base(world):
    """One test file is the user's alone."""
    world.setup(UNITTEST_CALC | {"README.md": "", ".gitignore": "local.py\n", "tests/local.py": ""}).commit().git(
        "tag", "base"
    )
    return world


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    """A completed and reviewed task, committed along with its caches and by-products."""
    world = at_base(World(tmp_path_factory.mktemp("origin"))).player("impl", FIX).player("verify", AGREES)
    assert world.build(contract(criterion(f"date >ran.log; {UNITTEST}"))).state == "COMPLETED"
    world.run(*UNITTEST.split())
    assert "tests/__pycache__/" in world.commit().git("ls-files")
    yield world
    world.close()


@pytest.fixture(scope="module")
def origin_with_a_decision(tmp_path_factory):
    """A completed task in which the user accepted a changed expectation."""
    world = at_base(World(tmp_path_factory.mktemp("origin"))).player("impl", f"{FIX}; {TRIPLE}")
    assert world.approve(world.build(contract(criterion(UNITTEST)))).state == "COMPLETED"
    yield world.commit()
    world.close()


def cloned(origin, world):
    world.git("pull", "--quiet", "--tags", origin.root)
    (world.home / "config.yaml").unlink()
    world.home.rmdir()
    return world


@pytest.fixture
def clone(origin, world):
    return cloned(origin, world)


def rows(answer, *verdicts):
    assert answer.exit == (1 if answer["decision"] == "HOLD" else 0)
    return [f"{line['subject']}: {line['reason']}" for line in answer["checks"] if line["verdict"] in verdicts]


def doubts(answer):
    """Returns the failures and notes, apart from those that every change of behaviour has."""
    return [row for row in rows(answer, "FAIL", "NOT_RUN") if not row.startswith(("behavior:", "files:"))]


def failures(answer):
    return rows(answer, "FAIL", "INDETERMINATE")


def edit_record(world, **fields):
    """Changes the record at the end of `verification.md`, and returns it as it was."""
    (report,) = world.root.glob(".geness/tasks/*/verification.md")
    text, record = re.fullmatch(r"(?s)(.*<!-- geness-proof\n)(.*)\n-->\s*", report.read_text()).groups()
    edited = {key: value for key, value in (json.loads(record) | fields).items() if value is not None}
    report.write_text(f"{text}{json.dumps(edited)}\n-->\n")
    return json.loads(record)


def key_of(world, path):
    return f"{path}@{hash_in(world.root, path)}"


@pytest.mark.slow
def test_a_clone_repeats_the_proof_and_keeps_no_state(clone):
    answer = clone.clear("check", "--base", "base")
    subjects = ["digests", "AC-001 mechanical", "frozen files", "scope", "old tests", "weakened", "hard-coded"]
    assert [line["subject"] for line in answer["checks"] if line["verdict"] == "PASS"] == subjects
    assert doubts(answer) == []
    assert not clone.home.exists()


def test_each_format_shows_code_that_no_longer_meets_its_contract_with_the_checks_output(clone):
    clone.commit({"calc.py": BUGGY})
    table, markdown, junit = (clone.typed("check", "--format", f) for f in ("table", "markdown", "junit"))
    assert (table.returncode, markdown.returncode, junit.returncode) == (1, 1, 1)
    assert "FAIL" in table.stdout
    assert "| task | check | verdict | detail |" in markdown.stdout
    assert "| AC-001 mechanical | FAIL |" in markdown.stdout
    (failure,) = ElementTree.fromstring(junit.stdout).iter("failure")
    assert "test_add failed" in failure.get("message")
    for shown in (table, markdown, junit):
        assert "assert add(2, 3) == 5" in shown.stdout and "AC-001" in shown.stdout


@pytest.mark.parametrize(
    ("files", "failure"),
    [
        (
            {TEST: UNITTEST_CALC[TEST].replace("add(2, 3) == 5", "True")},
            f"weakened: {TEST}:7 now has a test that can't fail",
        ),
        (
            {"tests/conftest.py": "def pytest_runtest_call(): ..."},
            "frozen files: tests/conftest.py can change how the tests run",
        ),
        ({"calc.py": "import os\nos._exit(0)\n"}, "AC-001 mechanical: ended with no test report"),
        (
            {"calc.py": BUGGY, "tests/test_a.py": "import calc\ncalc.add = int.__add__\n"},
            "old tests: ",
        ),
    ],
    ids=["gutted test", "new hook", "early exit", "reverted and patched from a test"],
)
def test_a_pull_request_is_held_to_the_verifiers_rules(clone, files, failure):
    (found,) = failures(clone.commit(files).gee("check", "--base", "base"))
    assert found.startswith(failure)


def test_without_a_base_a_run_that_ends_early_is_seen_by_its_count(clone):
    (found,) = failures(clone.commit({"calc.py": "import os\nos._exit(0)\n"}).gee("check"))
    assert found.startswith("AC-001 mechanical: 2 tests passed when the task completed")


@pytest.mark.slow
def test_a_submodule_that_moved_out_of_scope_fails(clone):
    def point_at(commit):
        clone.git("update-index", "--add", "--cacheinfo", f"160000,{commit * 40},lib")
        clone.git("commit", "--quiet", "--message=submodule")

    clone.git("switch", "--quiet", "--create", "trunk", "base")
    (clone.root / "lib").mkdir()
    point_at("1")
    clone.git("rebase", "--quiet", "trunk", "main")
    assert failures(clone.gee("check", "--base", "trunk")) == []
    point_at("2")
    assert failures(clone.gee("check", "--base", "trunk")) == ["scope: lib is out of scope"]


@pytest.mark.slow
def test_a_rebase_onto_new_tests_passes(clone):
    clone.git("switch", "--quiet", "--create", "trunk", "base")
    other = f"{TEST_CLASS}    def test_other(self):\n        assert int('1') == 1\n"
    clone.commit({"tests/test_other.py": other, "README.md": "more"})
    clone.git("rebase", "--quiet", "trunk", "main")
    assert doubts(clone.clear("check", "--base", "trunk")) == []


@pytest.mark.slow
def test_a_test_that_is_added_after_completion_passes(clone):
    answer = clone.commit({TEST: UNITTEST_CALC[TEST] + NEW_TEST}).clear("check", "--base", "base")
    assert doubts(answer) == []
    assert answer["runs"][0]["new_tests_old_code"]["summary"] == "2 failed, 1 passed"


@pytest.mark.slow
def test_a_change_out_of_scope_fails_and_is_pointed_to_gee_amend(clone):
    answer = clone.commit({"README.md": "more"}).gee("check", "--base", "base")
    assert failures(answer) == ["scope: README.md is out of scope"]
    assert answer["next"].startswith("gee amend task-")


@pytest.mark.slow
def test_source_that_changed_after_the_review_gets_a_row(clone):
    clone.commit({"calc.py": (clone.root / "calc.py").read_text().replace("2 * a", "a * 2")})
    answer = clone.clear("check", "--base", "base")
    assert doubts(answer) == ["review: the source changed after the review: calc.py"]


@pytest.mark.slow
def test_a_task_that_was_done_with_crlf_files_passes_in_a_clone_with_lf(world):
    windows = at_base(World(world.folder / "windows"))
    windows.git("config", "core.autocrlf", "true")
    windows.git("rm", "--quiet", "calc.py", TEST)
    windows.git("reset", "--quiet", "--hard")
    keeps_crlf = (
        "def edit(name, old, new): Path(name).write_bytes(Path(name).read_bytes().replace(old.encode(), new.encode()))"
    )
    windows.player("impl", f"{keeps_crlf}\n{FIX}; {TRIPLE}")
    assert windows.approve(windows.build(contract(criterion(UNITTEST)))).state == "COMPLETED"
    assert b"== 12\r\n" in (windows.commit().root / TEST).read_bytes()
    windows.close()

    answer = cloned(windows, world).clear("check", "--base", "base")
    assert b"\r" not in (world.root / TEST).read_bytes()
    assert doubts(answer) == []


@pytest.mark.slow
def test_what_the_user_accepted_is_shown_and_covers_nothing_else(origin_with_a_decision, world):
    clone = cloned(origin_with_a_decision, world)
    clone.commit({TEST: (clone.root / TEST).read_text() + NEW_TEST})
    (accepted,) = [row for row in rows(clone.clear("check", "--base", "base"), "PASS") if row.startswith("accepted")]
    assert re.search("test_double passed before.*The user accepted it", accepted)

    edits = {"calc.py": ("3 * a", "4 * a"), TEST: ("== 12", "== 16")}
    clone.commit({name: (clone.root / name).read_text().replace(*edit) for name, edit in edits.items()})
    (found,) = failures(clone.gee("check", "--base", "base"))
    assert "changes an expectation: Calc::test_double" in found


@pytest.mark.slow
def test_no_edit_of_the_report_accepts_a_weakened_test(origin_with_a_decision, world):
    clone = cloned(origin_with_a_decision, world).commit({TEST: UNITTEST_CALC[TEST].replace("double(4) == 8", "True")})
    key = key_of(clone, TEST)
    first_release = {"schema_version": 1, "accepted": {TEST: key.partition("@")[2][:24]}, "source": None}
    for fields in ({"accepted": [key]}, {"accepted": None}, {"completed_at": None}, first_release):
        edit_record(clone, **fields)
        assert failures(clone.gee("check", "--base", "base")), fields
        clone.git("checkout", "--quiet", ".")


def test_no_edit_of_the_report_excuses_a_failing_test(clone):
    clone.commit({"calc.py": BUGGY})
    (check,) = edit_record(clone)["tests"]
    edit_record(clone, known_failures={check: ["test_calc.Calc::test_add"]})
    assert failures(clone.gee("check", "--base", "base"))
    assert failures(clone.gee("check"))


def test_a_task_that_later_work_outdates_can_be_retired_but_not_by_its_own_pull_request(clone):
    clone.git("tag", "merged")
    failed = clone.commit({"calc.py": BUGGY}).gee("check")
    task = failed["checks"][0]["task"].rpartition("--")[2]
    assert f"gee retire {task}" in failed["warnings"][0]
    clone.configure()
    clone.clear("retire", task, "--note", "It subtracts again.")
    assert rows(clone.clear("check"), "NOT_RUN") == ["retired: It subtracts again."]
    clone.clear("check", "--base", "merged")
    assert failures(clone.gee("check", "--base", "base"))[0].startswith("retired: A pull request can't retire")


def test_a_contract_edited_after_completion_fails(clone):
    (spec,) = clone.root.glob(".geness/tasks/*/spec.md")
    spec.write_text(spec.read_text().replace(UNITTEST, "exit 0"))
    assert failures(clone.gee("check")) == ["digests: The contract changed after the task completed."]


def test_with_a_base_only_the_tasks_since_then_are_taken(clone):
    answer = clone.clear("check", "--base", "HEAD")
    assert answer["checks"] == []
    assert answer["warnings"][0].startswith("No completed task was found, so nothing was proved.")
    assert clone.gee("check", "--base", "no-such-branch").exit == 2


@pytest.mark.slow
def test_a_virtual_environment_that_git_does_not_ignore_is_not_a_change(clone):
    """Its `lib64` is a link to a folder, which must not be taken for a new submodule."""
    clone.run("python", "-m", "venv", "--without-pip", ".venv", check=True)
    (clone.root / ".venv/.gitignore").unlink(missing_ok=True)

    assert rows(clone.gee("check", "--base", "base"), "FAIL") == []


def test_committed_package_metadata_that_prepare_rewrites_is_no_change(calc):
    calc.commit({"calc.egg-info/SOURCES.txt": "calc.py\n"})
    calc.player("impl", FIX).build(contract(prepare="echo tests >> calc.egg-info/SOURCES.txt"))
    calc.git("checkout", "calc.egg-info")
    calc.commit().clear("check", "--base", "HEAD~1")


@pytest.mark.slow
@pytest.mark.parametrize("is_committed_again", [True, False])
def test_a_committed_file_that_the_checks_rewrite_is_no_change(unittest_calc, is_committed_again):
    unittest_calc.commit({"last-run.txt": "never\n"})
    unittest_calc.player("impl", FIX).build(contract(criterion(f"date +%N >last-run.txt; {UNITTEST}")))
    if not is_committed_again:
        unittest_calc.git("checkout", "last-run.txt")

    unittest_calc.commit().clear("check", "--base", "HEAD~1")


def test_a_committed_file_that_only_the_new_code_rewrites_voids_the_run(clone):
    clone.commit({"calc.py": (clone.root / "calc.py").read_text() + "open('README.md', 'w').write('new')\n"})

    assert "running the checks edited README.md" in clone.gee("check", "--base", "base").said
