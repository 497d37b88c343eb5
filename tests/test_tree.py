import random
import shutil
from itertools import product

import pytest

from geness import runners
from geness.workspace import listing
from geness.workspace.tree import Scanner
from geness_protocols.scope import filtered, matches

FOLDERS = ["", "src/", "src/deep/", "out/", "out/x/", "새 폴더/", "../sibling/"]
NAMES = ["a.py", "b.log", "conftest.py", "[id].txt", "deep", "x"]


def scramble(root, chance, times):
    for _ in range(times):
        path = root / (chance.choice(FOLDERS) + chance.choice(NAMES))
        action = chance.choice(["write", "write", "write", "remove", "link", "folder"])
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else None
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
        except (FileExistsError, NotADirectoryError):
            continue
        if action == "write":
            path.write_text(str(chance.random()))
        elif action != "remove":
            path.symlink_to("nowhere") if action == "link" else path.mkdir()


@pytest.mark.parametrize("seed", range(25))
def test_a_quick_scan_sees_what_a_full_one_sees(world, monkeypatch, seed):
    chance, root = random.Random(seed), world.root / "app"
    world.write({".gitignore": "*.log\nout/\n", "app/keep": ""})
    scramble(root, chance, 15)
    world.git("add", "--all", *["--force"] * (seed % 2))
    scramble(root, chance, 5)
    scanner = Scanner(root)
    snapshot = scanner.scan()
    assert scanner.scan(snapshot).files == snapshot.files

    scramble(root, chance, 8)
    quick = scanner.scan(snapshot)

    monkeypatch.setattr(listing, "_MOST_PATHSPECS", 0)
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
