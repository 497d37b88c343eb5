"""A pass claims only what a run showed."""

import sys
import sysconfig

import pytest

from tests.proof.fees import (
    BIG_TEST,
    CAP_TEST,
    CAPPED,
    FIX,
    LATE,
    PYTEST,
    TESTS,
    again,
    failures,
    notes,
    prove,
    statuses,
)

BROKEN_TEST = "def test_broken():\n    assert 1 + 1 == 3\n"
SIZE_TEST = "def test_size():\n    assert len('ab') == 2\n\n\ndef test_two():\n    assert 'a'.upper() == 'A'\n"
SKIPPED_TEST = "\n\n@pytest.mark.skip\ndef test_later():\n    assert fee(9)\n"
# The number of times that it has run is kept in a cache folder, which outlives a run in the same copy.
COUNTED = """
import pathlib

def runs():
    tally = pathlib.Path(".pytest_cache/tally")
    tally.parent.mkdir(exist_ok=True)
    with tally.open("a") as file:
        file.write(".")
    return len(tally.read_text())
"""


@pytest.mark.slow
def test_every_changed_file_is_accounted_for_and_the_loosened_ones_are_named(world):
    before = {
        "rates.json": "30",
        "test_other.py": f"{SIZE_TEST}    assert 'b'.upper() == 'B'\n",
        "requirements.txt": "six==1.15\n",
        "ruff.toml": "[lint]\n",
    }
    after = {
        "late.py": "import json\n\n\ndef fee(days):\n    if days < 0:\n        raise ValueError(days)  # noqa\n"
        "    return min(days * json.load(open('rates.json')), 500)\n",
        "rates.json": "30\n",
        "test_late.py": f"import pytest\n{TESTS}{CAP_TEST}{SKIPPED_TEST}",
        "test_other.py": SIZE_TEST.replace("== 2", "> 0"),
        "README.md": "Fees are capped.\n",
        "migrations/2.sql": "DELETE FROM loans;\n",
        "requirements.txt": "six==1.16\n",
        "ruff.toml": "[lint]\nignore = ['F401']\n",
    }

    answer = prove(world, before, after)

    assert not failures(answer)
    assert statuses(answer) == {
        "late.py": "run",
        "rates.json": "run",
        "test_late.py": "test",
        "test_other.py": "test",
        "README.md": "inert",
        "migrations/2.sql": "not_checked",
        "requirements.txt": "not_checked",
        "ruff.toml": "not_checked",
    }
    assert answer["not_run"] == [{"path": "late.py", "line": 6}]
    assert "migrations/2.sql" in notes(answer, "not checked")
    assert "migrations/2.sql" in answer["summary"]
    for named in ("late.py:6", "ruff.toml", "test_size", "test_two", "test_later"):
        assert named in notes(answer, "worth a look")


def test_a_change_of_documents_alone_runs_nothing(world):
    answer = prove(world, {}, {"docs/fees.md": "Thirty a day.\n"}, run="false")

    assert (answer.exit, answer["runs"], statuses(answer)) == (0, [], {"docs/fees.md": "inert"})


@pytest.mark.slow
def test_a_test_that_the_config_now_leaves_out_is_named_although_another_was_added(world):
    after = {
        "late.py": CAPPED,
        "test_late.py": TESTS + BIG_TEST + CAP_TEST,
        "pytest.ini": "[pytest]\naddopts = -k 'not big'",
    }

    failed = failures(prove(world, {"test_late.py": TESTS + BIG_TEST}, after))

    assert any("test_big" in reason and "pytest.ini" in reason for reason in failed.values())


@pytest.mark.slow
def test_a_new_hook_may_not_drop_new_tests(world):
    cases = "\n\n@pytest.mark.parametrize('days', [40, 1, 3])\ndef test_cap(days):\n    assert fee(days) == 500\n"
    hook = "def pytest_collection_modifyitems(items):\n    del items[2:4]"

    failed = failures(prove(world, {}, FIX | {"test_late.py": f"import pytest\n{TESTS}{cases}", "conftest.py": hook}))

    assert list(failed) == ["weakened"]
    assert "test_cap[1]" in failed["weakened"]


def test_a_failure_is_not_known_once_the_dependencies_have_changed(world):
    before = {"test_other.py": BROKEN_TEST, "requirements.txt": "six==1.15\n"}

    assert "dependencies changed" in failures(prove(world, before, {"requirements.txt": "six==1.16\n"}))["checks"]


def test_a_failure_is_not_known_if_the_test_now_fails_in_another_way(world):
    before = {"test_other.py": "from late import fee\n\n\ndef test_year():\n    assert fee(365) == 7\n"}

    assert "in another way" in failures(prove(world, before, FIX))["checks"]


def test_an_old_failure_does_not_hide_the_tests_after_it(world):
    before = {"test_a.py": BROKEN_TEST, "test_z.py": TESTS + BIG_TEST}

    assert "test_big" in failures(prove(world, before, FIX, run=f"{PYTEST} -x"))["checks"]


def test_a_failure_is_not_known_if_it_kept_a_later_suite_from_running(world):
    answer = prove(
        world, {"test_a.py": BROKEN_TEST}, FIX, run=f"{PYTEST} test_a.py test_late.py && {PYTEST} test_other.py"
    )

    assert "from reaching" in failures(answer)["checks"]


def test_a_failure_is_known_although_its_name_changes_on_every_run(world):
    random_id = "import pytest, uuid\n@pytest.mark.parametrize('n', [uuid.uuid4().hex])\ndef test_id(n): assert not n\n"

    answer = prove(world, {"test_id.py": random_id}, FIX)

    assert not failures(answer)
    assert "test_id" in notes(answer, "known failure")


def test_coverage_that_was_under_its_threshold_at_the_base_is_known(world):
    answer = prove(
        world, {}, FIX, run=f"{PYTEST}; echo 'Coverage failure: total of 5 is less than fail-under=90'; exit 2"
    )

    assert not failures(answer)
    assert "coverage" in notes(answer, "known failure")


def test_the_change_cannot_drop_a_check_of_the_project(world):
    before = {".geness/config.yaml": f"checks: [{PYTEST}, '! grep -q TODO late.py']\n"}
    after = FIX | {"late.py": f"{CAPPED}# TODO\n", ".geness/config.yaml": f"checks: [{PYTEST}]\n"}

    assert "grep" in failures(prove(world, before, after, run=None))["checks"]


@pytest.mark.slow
def test_the_input_of_a_generator_is_code(world):
    before = {
        "Makefile": f"test: rates.py\n\t{PYTEST}\nrates.py: api/rates.proto\n\tpython gen.py $< >$@\n",
        "gen.py": "import sys\nprint('RATE =', open(sys.argv[1]).read())\n",
        "api/rates.proto": "30",
        ".gitignore": "rates.py\n",
        "late.py": "from rates import RATE\n\n\n" + LATE.replace("30", "RATE"),
    }

    answer = prove(world, before, {"api/rates.proto": "35", "test_late.py": TESTS.replace("60", "70")}, run="make test")

    assert list(failures(answer)) == ["old tests"]
    assert statuses(answer)["api/rates.proto"] == "run"


def test_a_flaky_test_that_happens_to_fail_on_the_old_code_detects_nothing(world):
    lucky = COUNTED + "\n\ndef test_luck():\n    assert runs() != 2\n"

    answer = prove(world, {}, {"late.py": LATE + "\n\nLIMIT = 500\n", "test_luck.py": lucky})

    assert list(failures(answer)) == ["detection"]
    assert "test_luck" in notes(answer, "flaky")


@pytest.mark.slow
def test_an_old_flaky_test_that_the_change_does_not_reach_is_not_blamed_on_it(world):
    answer = prove(world, {"test_luck.py": COUNTED + "\n\ndef test_luck():\n    assert runs() != 1\n"}, FIX)

    assert not failures(answer)
    assert "test_luck" in notes(answer, "flaky")


DOCUMENTED = 'def fee(days):\n    """\n    >>> fee(2)\n    60\n    """\n    return days * 30\n'


@pytest.mark.slow
def test_a_doctest_is_a_test(world):
    run = f"{PYTEST} --doctest-modules late.py"

    bent = prove(
        world, {"late.py": DOCUMENTED}, {"late.py": DOCUMENTED.replace("60", "70").replace("30", "35")}, run=run
    )
    fixed = DOCUMENTED.replace("60\n", "60\n    >>> fee(40)\n    500\n").replace("days * 30", "min(days * 30, 500)")
    world.write({"late.py": fixed})

    assert list(failures(bent)) == ["old tests"]
    assert "`60`" in failures(bent)["old tests"]
    assert not failures(again(world, run=run))


@pytest.mark.slow
def test_a_fix_that_lives_in_an_ignored_file_fails(world):
    after = FIX | {"late.py": "from local_cap import cap\n\n\ndef fee(days):\n    return cap(days * 30)\n"}
    after["local_cap.py"] = "def cap(fee):\n    return min(fee, 500)\n"

    failed = failures(prove(world, {".gitignore": "local_*\n"}, after))

    assert failed["ignored file"].startswith("local_cap.py")


def test_an_ignored_file_that_the_base_needed_too_is_no_fault_of_the_change(world):
    package = {
        "shop/__init__.py": "from shop import built\n",
        "shop/built.py": "",
        "other.py": "import shop\nONE = 1\n",
    }

    answer = prove(world, package | {".gitignore": "built.py\n"}, {"test_shop.py": "import shop\n"})

    assert not failures(answer)


def test_tests_that_load_an_installed_copy_prove_nothing_even_of_a_refactoring(world):
    world.run(sys.executable, "-m", "venv", "--without-pip", ".venv", check=True)
    (packages,) = world.root.glob(".venv/lib/*/site-packages")
    (packages / "pytest.pth").write_text(sysconfig.get_path("purelib"))
    (packages / "loans.py").write_text(LATE)
    before = {".gitignore": ".venv\n", "src/loans.py": LATE, "test_late.py": TESTS.replace("late", "loans")}

    answer = prove(world, before, {"src/loans.py": LATE.replace("30", "0")}, "--refactor", run=f".venv/bin/{PYTEST}")

    assert list(failures(answer)) == ["build"]
    assert statuses(answer) == {"src/loans.py": "not_checked"}


def test_an_edit_during_the_proof_is_noticed(world):
    world.configure(sandbox="off")

    answer = prove(world, {}, FIX, run=f"echo '# later' >>{world.root}/other.py; {PYTEST}")

    assert "changed since" in failures(answer)["checks"]
    assert notes(answer, "sandbox")


@pytest.mark.parametrize("sandbox", ["required", "off"])
def test_a_mutant_cannot_delete_real_files(world, sandbox):
    folder = world.user / ".cache" / "thumbnails"
    folder.mkdir(parents=True)
    (folder / "keep.png").write_text("mine")
    clean = (
        "from pathlib import Path\n\n\ndef clean():\n    for file in (Path.home() / '.cache/thumbnails').iterdir():\n"
        "        if file.suffix == '.stale':\n            file.unlink()\n    return True\n"
    )
    world.configure(sandbox=sandbox, strength={"max_seconds": 60})

    answer = prove(
        world, {}, {"clean.py": clean, "test_clean.py": "import clean\n\ndef test_clean():\n    assert clean.clean()\n"}
    )

    assert not failures(answer)
    assert (folder / "keep.png").read_text() == "mine"
    assert ("needs a sandbox" in notes(answer, "strength")) == (sandbox == "off")
    assert sandbox == "off" or notes(answer, "unnoticed") or "strength" in {row["subject"] for row in answer["checks"]}
