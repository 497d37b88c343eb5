"""Real package managers and runners work in a copy, and leave the real tree as it was."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.confinement.conftest import write
from tests.verification.outside import node_modules_with_runners, python_tool

pytestmark = pytest.mark.slow

NODE_TEST = "require('node:test')('adds', () => require('node:assert').equal(require('rates'), 30));\n"
WITH_LOCAL_PACKAGE = {
    "rates/package.json": '{"name": "rates", "version": "1.0.0"}',
    "rates/index.js": "module.exports = 30;\n",
    "fee.test.js": NODE_TEST,
    ".gitignore": "node_modules\n.yarn\n.pnp.*\n",
}


def stamps(folder):
    return {path: path.lstat().st_ctime_ns for path in folder.rglob("*")}


def install(machine, command):
    done = subprocess.run(command, shell=True, cwd=machine.root, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def passes_and_changes_nothing(machine, command):
    before = stamps(machine.root)
    output = machine.passes(command, "in a copy")
    assert stamps(machine.root) == before
    return output


def put_on_path(monkeypatch, folder):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{folder}")


def package(**fields):
    return {"package.json": json.dumps({"name": "shop", "scripts": {"test": "node --test"}} | fields)}


def test_pnpm_installs_nothing(anywhere, monkeypatch):
    put_on_path(monkeypatch, node_modules_with_runners({"pnpm": "12.31.0"}, scripts=True) / ".bin")
    write(anywhere.root, WITH_LOCAL_PACKAGE | package(dependencies={"rates": "file:rates"}))
    install(anywhere, "pnpm install --offline")
    modules = "ls -lR --full-time node_modules/.pnpm/rates*"
    passes_and_changes_nothing(anywhere, f"{modules} >before; pnpm test && {modules} | cmp - before")


def test_yarns_plug_and_play(anywhere, monkeypatch):
    put_on_path(monkeypatch, node_modules_with_runners({"@yarnpkg/cli-dist": "4.19.0"}) / ".bin")
    monkeypatch.setenv("YARN_ENABLE_IMMUTABLE_INSTALLS", "false")
    monkeypatch.setenv("YARN_ENABLE_TELEMETRY", "false")
    write(anywhere.root, WITH_LOCAL_PACKAGE | package(dependencies={"rates": "file:./rates"}) | {"yarn.lock": ""})
    install(anywhere, "yarn install")
    passes_and_changes_nothing(anywhere, "yarn test")


def test_vitest_checks_types_and_loads_a_package_as_a_setup_file(anywhere):
    versions = {"vitest": "3.2.4", "jsdom": "26.1.0", "typescript": "5.9.3", "@testing-library/jest-dom": "6.9.1"}
    shutil.copytree(node_modules_with_runners(versions), anywhere.root / "node_modules", symlinks=True)
    settings = {"environment": "jsdom", "setupFiles": ["@testing-library/jest-dom/vitest"]}
    imports = "import { expect, expectTypeOf, test } from 'vitest';\n"
    options = {"module": "preserve", "target": "es2022", "skipLibCheck": True, "types": []}
    files = {
        ".gitignore": "node_modules\n",
        "tsconfig.json": json.dumps({"compilerOptions": options}),
        "vitest.config.js": f"export default {json.dumps({'test': settings})};\n",
        "page.test.js": f"{imports}test('page', () => expect(document.body).toBeInTheDocument());\n",
        "fee.test-d.ts": f"{imports}test('type', () => expectTypeOf(30).toBeNumber());\n",
    }
    write(anywhere.root, files | package(type="module"))
    assert "2 passed" in passes_and_changes_nothing(anywhere, "NO_COLOR=1 npx vitest run --typecheck")


def test_poetry_finds_the_projects_environment(anywhere, monkeypatch):
    put_on_path(monkeypatch, python_tool("poetry", "2.5.4").parent)
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    write(anywhere.root, {"pyproject.toml": "[tool.poetry]\npackage-mode = false\n"})
    installed = "import sysconfig; open(sysconfig.get_path('purelib') + '/rates.py', 'w')"
    install(anywhere, f'poetry install && poetry run python -c "{installed}"')
    passes_and_changes_nothing(anywhere, "poetry run python -c 'import rates'")


def test_uv_runs_with_a_cache_that_it_filled_before(anywhere, monkeypatch):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.delenv("UV_CACHE_DIR", raising=False)
    monkeypatch.setenv("UV_PYTHON", sys.executable)
    write(anywhere.root, {"pyproject.toml": '[project]\nname = "shop"\nversion = "1"\n', ".gitignore": ".venv\n"})
    install(anywhere, "uv sync --offline")
    anywhere.passes("uv run python -c ''")
    passes_and_changes_nothing(anywhere, "uv run python -c \"open(__import__('sys').prefix + '/new', 'w')\"")
