"""Every suite that a change touches is found, and the change can't choose its own."""

import json

import pytest

from geness.commands.everyday.proof_checks import checks_for
from geness.commands.start.project_checks import project_checks
from geness.proof.proving import TreePair
from tests.proof.fees import FIX, PROJECT, PYTEST, again, failures, statuses

PYTHON = PROJECT | {"pyproject.toml": "[tool.pytest]\n"}
NODE = {"package.json": json.dumps({"scripts": {"test": "node --test"}}), "cart.js": "", "cart.test.js": ""}
WORKSPACE = json.dumps({"workspaces": ["packages/*"], "scripts": {"test": "npm test --workspaces"}})


def under(folder, files):
    return {f"{folder}/{name}": text for name, text in files.items()}


@pytest.mark.parametrize(
    ("project", "change", "expected"),
    [
        (PYTHON | NODE, {"late.py": "1"}, [PYTEST]),
        (PYTHON | NODE, {"late.py": "1", "cart.js": "1"}, [PYTEST, "npm test"]),
        (PYTHON | under("web", NODE), {"web/site.css": "1"}, [PYTEST, "cd web && npm test"]),
        (PYTHON | under("examples/web", NODE), {"examples/web/cart.js": "1"}, [PYTEST]),
        (under("backend", PYTHON), {"backend/late.py": "1"}, [f"cd backend && {PYTEST}"]),
        ({"package.json": WORKSPACE} | under("packages/a", NODE), {"packages/a/cart.js": "1"}, ["npm test"]),
        (
            {"go.mod": "module a"} | under("b", {"go.mod": "module b"}),
            {"b/b.go": ""},
            ["go test ./...", "cd b && go test ./..."],
        ),
        (PYTHON | NODE | {"Makefile": "test:\n\tpytest\n\tnpm test\n"}, {"cart.js": "1"}, ["make test"]),
        (PYTHON | NODE | {".geness/config.yaml": "checks: [pytest]"}, {"cart.js": "1"}, ["pytest", "npm test"]),
        (PYTHON, {".geness/config.yaml": "checks: ['true']", "late.py": "1"}, [PYTEST, "true"]),
        (PYTHON | {".gitignore": ".geness"}, {".geness/config.yaml": "checks: [tox]", "late.py": "1"}, ["tox"]),
        (PYTHON, {"Makefile": "test:\n\ttrue\n"}, [PYTEST, "make test"]),
        ({"manage.py": "import django", "shop/tests.py": ""}, {"shop/a.py": ""}, ["python manage.py test --noinput"]),
        ({"package.json": "{}", "a.test.ts": "import 'bun:test'"}, {"a.ts": ""}, ["bun test"]),
    ],
)
def test_the_checks_are_those_of_the_base_and_of_each_touched_project(world, monkeypatch, project, change, expected):
    monkeypatch.setenv("PATH", world.env["PATH"])
    commit = world.commit(project).git("rev-parse", "HEAD")
    world.write(change)

    assert checks_for(TreePair.of_commit(world.root, world.folder / "store", commit), commit) == expected


def test_setup_offers_every_suite_as_a_check_of_each_task(world, monkeypatch):
    monkeypatch.setenv("PATH", world.env["PATH"])
    world.commit(PYTHON | NODE | under("web", NODE))

    assert project_checks(world.root).detected[1:] == ("npm test", "cd web && npm test")


@pytest.mark.slow
def test_a_broken_change_in_a_second_language_and_folder_fails_beside_a_good_fix(world):
    cart = {"cart.js": "exports.one = 1;", "cart.test.js": "require('assert').equal(require('./cart').one, 1);"}
    world.commit(under("backend", PYTHON) | under("web", NODE | cart))
    world.write(under("backend", FIX) | {"web/cart.js": "exports.one = 2;"})

    answer = again(world, run=None)

    assert "npm test" in failures(answer)["checks"]
    assert statuses(answer)["backend/late.py"] == "run"
    assert answer["runs"][0]["new_tests_old_code"]["passed"] is False
