"""Repositories of every shape."""

import pytest

from tests.support.world import CALC, CONTRACT, FIX, QUICK_CONTRACT, UNITTEST_CALC, UNITTEST_CONTRACT, World


def test_a_sub_folder_is_found_from_below_and_paths_are_relative_to_it(world):
    web = world.root / "apps/web"
    world.commit({f"apps/web/{name}": text for name, text in UNITTEST_CALC.items()}).clear(
        "setup", "--yes", "--root", web
    )
    answer = world.worker().build(UNITTEST_CONTRACT, cwd=web / "tests")
    assert answer.state == "COMPLETED" and (web / answer["task"]["dir"] / "verification.md").is_file()
    assert not (world.root / ".geness").exists()


def test_the_rest_of_a_monorepo_is_out_of_scope(world):
    web = world.root / "apps/web"
    world.commit({"apps/web/calc.py": CALC["calc.py"]}).clear("setup", "--yes", "--root", web)
    answer = world.worker(f"{FIX}; write('../api/x.py', '')").build(QUICK_CONTRACT, cwd=web)
    assert answer.state == "BLOCKED" and "../api/x.py" in answer.said


def test_a_linked_worktree(calc):
    linked = calc.folder / "linked"
    calc.commit().git("worktree", "add", "--quiet", linked)
    calc.clear("setup", cwd=linked)
    assert calc.worker().build(QUICK_CONTRACT, cwd=linked).state == "COMPLETED"
    assert calc.git("status", "--porcelain") == ""


def test_a_repository_with_no_commit(world):
    world.write(UNITTEST_CALC)
    world.clear("setup", "--yes")
    assert world.worker().build(UNITTEST_CONTRACT).state == "COMPLETED"


def test_a_submodule_as_the_root_and_as_part_of_it(world):
    origin = World(world.folder / "elsewhere").commit(CALC).root
    world.git("-c", "protocol.file.allow=always", "submodule", "--quiet", "add", origin, "lib")
    world.commit().clear("setup", "--yes")
    outer = QUICK_CONTRACT.replace("calc.py", "lib/calc.py")
    assert world.worker(f"os.chdir('lib'); {FIX}").build(outer).state == "COMPLETED"

    world.write({"lib/calc.py": CALC["calc.py"]})
    world.clear("setup", "--yes", cwd=world.root / "lib")
    assert world.worker().build(QUICK_CONTRACT, cwd=world.root / "lib").state == "COMPLETED"


@pytest.mark.slow
def test_paths_with_spaces_and_hangul(tmp_path):
    world = World(tmp_path / "내 폴더 1?#%", name="결제 서비스").setup()
    answer = world.worker().build(CONTRACT.replace("Fix add", "덧셈 오류 수정"))
    assert answer.state == "COMPLETED" and "덧셈-오류-수정--" in answer["task"]["dir"]
    assert world.clear("status", "덧셈").state == "COMPLETED"


def test_the_users_own_work_is_kept_and_not_blamed_on_the_worker(unittest_calc):
    mine = {
        "notes.txt": "mine",
        "staged.py": "x = 1",
        "tests/test_calc.py": UNITTEST_CALC["tests/test_calc.py"] + "# mine\n",
    }
    unittest_calc.write(mine)
    unittest_calc.git("add", "staged.py")

    def history():
        return unittest_calc.git("for-each-ref"), unittest_calc.git("ls-files", "--stage"), unittest_calc.git("reflog")

    before = history()
    answer = unittest_calc.worker().build(UNITTEST_CONTRACT)
    assert (answer.state, answer["task"]["attempts"], history()) == ("COMPLETED", 1, before)
    assert {name: (unittest_calc.root / name).read_text() for name in mine} == mine
