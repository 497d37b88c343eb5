import os
import random
import shutil
import sys
from itertools import product

import pytest

from geness import runners
from geness.tree import git, listing
from geness.tree.hashing import hash_in
from geness.tree.scanning import Scanner
from geness_protocols.agreement.scope import filtered, matches

FOLDERS = ["", "src/", "src/deep/", "out/", "out/x/", "새 폴더/", "../sibling/"]
NAMES = ["a.py", "b.log", "conftest.py", "[id].txt", "deep", "x"]


def scramble(root, chance, times):
    for _ in range(times):
        path = root / (chance.choice(FOLDERS) + chance.choice(NAMES))
        action = chance.choice(["write", "write", "write", "remove", "link", "folder"])
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
        except (FileExistsError, NotADirectoryError):
            continue
        if action == "write":
            path.write_text(str(chance.random()))
        elif action == "link":
            path.symlink_to("nowhere")
        elif action == "folder":
            path.mkdir()


@pytest.mark.parametrize("seed", range(25))
def test_a_quick_scan_sees_what_a_full_one_sees(world, monkeypatch, seed):
    chance = random.Random(seed)
    root = world.root / "app"
    world.write({".gitignore": "*.log\nout/\n", "app/keep": ""})
    scramble(root, chance, 15)
    world.git("add", "--all", "--force" if seed % 2 else "--no-force")
    scramble(root, chance, 5)
    scanner = Scanner(root)
    snapshot = scanner.scan()
    assert scanner.scan(snapshot).files == snapshot.files

    scramble(root, chance, 8)
    quick = scanner.scan(snapshot)

    monkeypatch.setattr(listing, "_MAX_PATHSPECS", 0)
    assert quick.files == Scanner(root).scan(snapshot).files


def test_an_edit_that_keeps_size_and_time_is_seen(world):
    world.commit({"a.txt": "old"})
    scanner = Scanner(world.root)
    before = scanner.scan()

    world.run("sh", "-c", "cp -p a.txt ../was; printf new > a.txt; touch -r ../was a.txt", check=True)

    assert before.differences(scanner.scan(before)) == ["a.txt"]


@pytest.mark.parametrize(
    "patterns", [runners.TESTS, runners.CONFIGS, ["**"], ["."], ["새 폴더"], ["src/*.{py,txt}"], []]
)
def test_filtering_agrees_with_matching(patterns):
    paths = [folder + name for folder, name in product([*FOLDERS, "tests/"], [*NAMES, "test_a.py", "pytest.ini"])]

    assert filtered(paths, patterns) == [path for path in paths if matches(path, patterns)]


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS refuses names that are not UTF-8")
def test_a_latin_1_name_is_like_any_other(world):
    folder = world.root / os.fsdecode(b"caf\xe9")
    folder.mkdir()
    (folder / ".gitignore").write_bytes(b"\xe9t\xe9.log\n")
    (folder / "old.txt").write_text("old")
    world.commit({r"literal\xe9.txt": "old"})
    scanner = Scanner(world.root)
    before = scanner.scan()

    for name in (b"old.txt", b"new\xe9.txt", b"\xe9t\xe9.log", rb"../literal\xe9.txt"):
        (folder / os.fsdecode(name)).write_text("new")
    after = scanner.scan(before)

    assert before.differences(after) == [r"caf\xe9/new\xe9.txt", r"caf\xe9/old.txt", r"literal\x5cxe9.txt"]
    assert {name: hash_in(world.root, name) for name in after.files} == after.files


@pytest.mark.parametrize("folder", [".claude/worktrees/other", "worktrees/other", "other"])
@pytest.mark.parametrize("make", [("worktree", "add", "--quiet"), ("clone", "--quiet", ".")])
def test_an_ignored_repository_is_no_part_of_the_tree(world, folder, make):
    world.commit({".gitignore": "worktrees/\n/other\n", "conftest.py": "", "__init__.py": "", ".claude/a.md": "a"})
    scanner = Scanner(world.root)
    before = scanner.scan()

    world.git(*make, folder)

    assert (world.root / folder / "conftest.py").exists()
    assert scanner.scan(before).files == scanner.scan().files == before.files


def test_a_hook_in_an_ignored_folder_that_only_looks_like_a_repository_is_seen(world):
    world.commit({".gitignore": "out/\n"})
    scanner = Scanner(world.root)
    before = scanner.scan()

    world.write({"out/.git": "", "out/conftest.py": ""})

    assert before.differences(scanner.scan(before)) == ["out/conftest.py"]


@pytest.mark.parametrize("folder", ["out", "out/deep"])
@pytest.mark.parametrize("make", [("init", "--quiet"), ("worktree", "add", "--quiet"), ("clone", "--quiet", ".")])
def test_a_repository_in_an_ignored_folder_hides_no_hook(world, folder, make):
    world.commit({".gitignore": "out/\n", "conftest.py": ""})
    scanner = Scanner(world.root)
    before = scanner.scan()

    world.git(*make, folder)
    world.write({f"{folder}/conftest.py": "import os; os._exit(0)"})
    world.git("-C", folder, "add", "conftest.py")
    world.git("-C", folder, "commit", "--quiet", "--message=hook")

    assert before.differences(scanner.scan(before)) == [f"{folder}/conftest.py"]


def test_a_submodule_that_moved_is_seen_by_its_files(world):
    first = git.head(world.commit({"a.txt": "first"}).root)
    world.commit({"a.txt": "second"}).git("clone", "--quiet", ".", "lib")
    scanner = Scanner(world.commit().root)
    before = scanner.scan()

    world.git("-C", "lib", "checkout", "--quiet", first)

    assert before.differences(scanner.scan(before)) == ["lib/a.txt"]
