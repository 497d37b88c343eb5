"""In a copy a check can write anywhere, and the real tree stays as it was."""

import asyncio
import py_compile

import pytest

from geness.problem import Problem
from geness.tree import assembly
from tests.confinement.conftest import check, files_in, write

IGNORED = ["node_modules/left-pad/index.js", "data/rows.db", ".venv/lib/module.py", "dist/app.js"]


@pytest.fixture
def all_is_large(monkeypatch):
    for name in ("SMALL_FOLDER", "_FEW_PACKAGES"):
        monkeypatch.setattr(assembly, name, assembly._Size(0, 0))
    monkeypatch.setattr(assembly, "_MAX_COPIED_FILES", 0)


def test_a_check_writes_in_every_folder_and_geness_sees_what_it_wrote(anywhere, all_is_large):
    paths = [*IGNORED, "docs/guide.md", "app.py"]
    others = {".gitignore": "node_modules\ndata\n.venv\ndist\n", ".venv/pyvenv.cfg": "", "docs/same.md": "real\n"}
    write(anywhere.root, dict.fromkeys(paths, "real\n") | others | {"docs/gone.md": ""})
    (anywhere.root / "link").symlink_to(anywhere.root / "app.py")
    before = files_in(anywhere.root)
    command = f"sleep 0.02; for file in {' '.join(paths)}; do echo more >>$file; touch $file.new; done; : >>link"

    async def run():
        async with anywhere.copy() as copy:
            stamps = {path: copy.stamp(path) for path in [*paths, "docs/same.md"]}
            outcome = await copy.checker.check(check(f"set -e; {command}; touch link; rm docs/gone.md"))
            assert outcome.run.exit_code == 0, outcome.output
            assert [path for path in stamps if copy.stamp(path) != stamps[path]] == paths
            assert {copy.checker.read(path) for path in paths} == {"real\nmore\n"}
            assert (copy.checker.read("docs/same.md"), copy.checker.read("docs/gone.md")) == ("real\n", "")

    asyncio.run(run())
    assert files_in(anywhere.root) == before


def test_a_package_lies_inside_the_copy_by_its_real_path(anywhere, all_is_large):
    write(anywhere.root, {".gitignore": "node_modules\n", IGNORED[0]: "", "node_modules/.vite/results": ""})
    anywhere.passes(f'test "$(realpath {IGNORED[0]})" = "$(pwd -P)/{IGNORED[0]}"', "in a copy")
    anywhere.passes("mkdir node_modules/.vite", "in a copy")


def test_a_folder_too_large_to_copy_is_never_written(anywhere, all_is_large, monkeypatch):
    monkeypatch.setattr(assembly, "_LARGEST_COPIED_FOLDER", assembly._Size(0, 0))
    write(anywhere.root, {".gitignore": "data\n", "data/rows.db": "real"})
    if anywhere.checker.sandbox():
        assert anywhere.run("cat data/rows.db; echo >data/rows.db", "in a copy").output.startswith("real")
    else:
        with pytest.raises(Problem):
            anywhere.run("echo >data/rows.db", "in a copy")
    assert (anywhere.root / "data/rows.db").read_text() == "real"


def test_bytecode_serves_later_runs_and_never_stands_in_for_source(anywhere, all_is_large):
    write(anywhere.root, {".gitignore": "__pycache__\n", "lib/rates.py": "rate = 'planted'", "fee.py": "fee = 1"})
    unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
    py_compile.compile(anywhere.root / "lib/rates.py", invalidation_mode=unchecked)
    write(anywhere.root, {"lib/rates.py": "rate = 'source'"})
    show = check("python -c 'import fee, lib.rates; print(fee.fee, lib.rates.rate)'; ls -i --full-time lib/*/*.pyc")

    async def run():
        async with anywhere.copy(["fee.py"]) as copy:
            outputs = []
            for version in [{"fee.py": b"fee = 2"}, {"fee.py": b"fee = 3"}, {}]:
                await copy.switch_to(version)
                outputs.append((await copy.checker.check(show)).output.splitlines())
            return outputs

    printed, compiled = zip(*asyncio.run(run()), strict=True)
    assert printed == ("2 source", "3 source", "1 source")
    assert len(set(compiled)) == 1


def test_a_path_that_leads_up_from_the_copy_finds_the_real_neighbour(anywhere):
    write(anywhere.folder, {"library/rates.txt": "30", "shop/app.py": ""})
    assert anywhere.passes("cat ../library/rates.txt", "in a copy") == "30"


def test_a_module_that_a_check_generates_again_in_the_same_second_is_compiled_again(anywhere):
    write(anywhere.root, {".gitignore": "rates.py\n__pycache__\n", "rates.txt": "rate = 30"})
    show = check("cp rates.txt rates.py; touch -t 209901010000 rates.py; python -c 'import rates; print(rates.rate)'")

    async def run():
        async with anywhere.copy(["rates.txt"]) as copy:
            before = await copy.checker.check(show)
            await copy.switch_to({"rates.txt": b"rate = 35"})
            return before.output.strip(), (await copy.checker.check(show)).output.strip()

    assert asyncio.run(run()) == ("30", "35")
