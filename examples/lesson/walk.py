"""Takes one lesson through its life, in a temporary folder with its own Geness home. It needs `gee` on PATH."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

CONFIG = """\
profile: custom
roles: {impl: {command: [python3, scripted_worker.py]}}
approvals: {unattended: true}
strength: {max_seconds: 0}
"""
CONTRACT = """\
---
goal: Add an item's {field} to the total
acceptance_criteria:
  - outcome: The total includes the {field}
    mechanical: python3 -m unittest test_cart.Cart.test_{field}
execution: {{allowed_scope: [cart.py]}}
---
"""
GUARD = """python3 -c 'import cart; cart.total([{"price": 1}])'"""


def gee(*words):
    done = subprocess.run(["gee", *words, "--json"], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"gee {words[0]} failed: {done.stdout}{done.stderr}")
    return json.loads(done.stdout)


def task(heading, field):
    Path("../contract.md").write_text(CONTRACT.format(field=field))
    waiting = gee("do", "--from", "../contract.md")
    done = gee("approve", "--digest", waiting["pending"]["digest"])["task"]
    (lesson,) = gee("lessons")["lessons"]
    print(f"{heading}: attempts {done['attempts']}, lesson {lesson['status']}: {lesson['actual_rule']}", flush=True)
    return lesson["id"]


with tempfile.TemporaryDirectory() as folder:
    os.chdir(shutil.copytree(Path(__file__).parent, Path(folder, "shop")))
    os.environ["GENESS_HOME"] = str(Path(folder, "geness"))
    Path(folder, "geness").mkdir(mode=0o700)
    Path(folder, "geness/config.yaml").write_text(CONFIG)
    subprocess.run(["git", "init", "--quiet"], check=True)
    gee("setup", "--yes")

    task("A mistake", "quantity")
    task("It recurs under another test", "deposit")
    lesson = task("The next worker is told", "wrapping")
    gee("lessons", "guard", lesson, GUARD)
    gee("lessons", "guard", lesson, "--compile")
    task("The guard catches what the test misses", "postage")
    print(flush=True)
    subprocess.run(["gee", "lessons", "show", lesson], check=True)
