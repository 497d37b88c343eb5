"""Geness as a user gets it: built, installed elsewhere, and used by the documents' own commands."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pexpect
import pytest

from tests.support.hosts import PROGRAMS
from tests.support.world import FIX, QUICK_CONTRACT, World

REPOSITORY = Path(__file__).parents[1]


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git URL"])
def test_an_installed_copy_runs_the_demo_a_task_and_the_plugin(tmp_path, source):
    clone = World(tmp_path / "source")
    names = subprocess.check_output(
        ["git", "ls-files", "--cached", "--others", "--exclude-standard"], cwd=REPOSITORY, text=True
    )
    for name in (name for name in names.splitlines() if (REPOSITORY / name).exists()):
        (clone.root / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(REPOSITORY / name, clone.root / name)
    clone.commit()
    target, pip = f"git+{clone.root.as_uri()}", [sys.executable, "-m", "pip", "--quiet"]
    if source == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, clone.root], check=True)
        target = next(tmp_path.glob("*.whl"))
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    pinned = ["install", "--constraint", REPOSITORY / "constraints.txt", target]
    subprocess.run([*pip, "--python", tmp_path / "venv/bin/python", *pinned], check=True)
    shutil.rmtree(clone.root)
    gee, user = tmp_path / "venv/bin/gee", World(tmp_path / "user").setup().player("impl", FIX)

    demo = user.run(gee, "demo", env=user.env | {"TMPDIR": str(tmp_path)}).stdout
    assert "This looks like a hard-coded answer" in demo
    assert "COMPLETED · attempt 3/6" in demo

    user.ready(QUICK_CONTRACT)
    assert "COMPLETED" in user.run(gee, "impl").stdout

    user.configure(hosts={"claude": {"path": str(PROGRAMS["claude"])}})
    quiet = user.env | {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1"}
    assert user.run(gee, "install", "claude", env=quiet).returncode == 0
    plugin = user.home / "marketplace/plugin"
    assert f"{gee.parent}/geness-controller" in (plugin / "hosts/claude-mcp.json").read_text()
    assert (plugin / "skills/geness/SKILL.md").exists() and (plugin / ".codex-plugin/plugin.json").exists()


def test_the_getting_started_commands_end_in_a_completed_task(world):
    script = "".join(re.findall(r"```sh\n(.*?)```", (REPOSITORY / "docs/getting-started.md").read_text(), re.S))
    (world.home / "config.yaml").unlink()

    shell = pexpect.spawn(
        shutil.which("bash"), ["-ec", script], cwd=world.folder, env=world.env, encoding="utf-8", timeout=180
    )
    shell.expect(r"\[[yY]/[nN]\] ")
    shell.sendline("y")
    shell.expect(pexpect.EOF)
    shell.close()

    assert shell.exitstatus == 0, shell.before
    assert "COMPLETED" in world.typed("status", cwd=world.folder / "calc").stdout


@pytest.mark.parametrize("page", ["README.md", "README.ko.md"])
def test_the_readme_shows_what_gee_prove_prints(world, page):
    demo = REPOSITORY / "templates/geness_templates/demo"
    shop, tests = ((demo / f"{name}.txt").read_text() for name in ("shop.py", "tests/test_shop.py"))
    world.commit({"shop.py": shop, "tests/test_shop.py": tests})
    hard_coded = '    if price == 250 and coupon == "SPRING20":\n        return 250\n    if coupon in'
    tests += "\n    def test_an_expired_coupon_is_refused(self):\n"
    tests += '        self.assertEqual(total(250, "SPRING20"), 250)\n'
    world.write({"shop.py": shop.replace("    if coupon in", hard_coded), "tests/test_shop.py": tests})
    world.configure(language="ko" if ".ko" in page else "en")

    printed = world.typed("prove")

    shown = re.search(r"\$ gee prove\n(.*?)```", (REPOSITORY / page).read_text(), re.S)[1]
    for part in shown.split("\n  ...\n"):
        assert part.strip() in printed.stdout + printed.stderr
