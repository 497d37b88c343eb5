import json
import subprocess
import sys

import pytest

from geness.project.commands import ProjectCommands, detect_commands, local_test, without_prepare
from geness.project.project_facts import LinkedGlob, facts, holds, linked_globs

PACKAGE = json.dumps({"scripts": {"test": "vitest run", "lint": "eslint ."}, "devDependencies": {"vitest": "3"}})
UNITTEST = "import unittest, calc\nclass T(unittest.TestCase):\n    def test_a(self): self.assertEqual(calc.A, 1)\n"
VENV = "python3 -m venv .venv && .venv/bin/python -m pip install"


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Writes a project, on a machine that has only the named programs."""
    root = tmp_path / "project"
    (root / ".git").mkdir(parents=True)
    (root / ".git/HEAD").write_text("ref: refs/heads/main\n")
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))

    def write(files, installed=()):
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        for program in installed:
            # This Python has no site-packages, and so no pytest.
            (tmp_path / "bin" / program).write_text(f'#!/bin/sh\nexec "{sys.executable}" -S "$@"\n')
            (tmp_path / "bin" / program).chmod(0o755)
        return root

    return write


@pytest.mark.parametrize(
    ("files", "test", "prepare"),
    [
        ({"package.json": PACKAGE, "pnpm-lock.yaml": ""}, "pnpm test", "pnpm install --frozen-lockfile"),
        ({"package.json": PACKAGE, "yarn.lock": ""}, "yarn test", "yarn install --frozen-lockfile"),
        ({"package.json": PACKAGE, "yarn.lock": "__metadata:\n"}, "yarn test", "yarn install --immutable"),
        ({"package.json": PACKAGE, "bun.lock": ""}, "bun run test", "bun install --frozen-lockfile"),
        ({"package.json": PACKAGE, "package-lock.json": "{}"}, "npm test", "npm ci"),
        ({"package.json": '{"packageManager": "pnpm@9", "scripts": {"test": "node --test"}}'}, "pnpm test", None),
        ({"package.json": '{"scripts": {"test": "echo \\"no test\\" && exit 1"}}'}, None, None),
        ({"package.json": '{"config": {"test": "a"}, "scripts": []}'}, None, None),
        ({"package.json": "{", "pyproject.toml": "[", "Cargo.toml": "["}, None, None),
        (
            {"pyproject.toml": '[dependency-groups]\ndev = ["pytest>=8"]', "uv.lock": ""},
            "uv run python -m pytest -q",
            "uv sync",
        ),
        (
            {"pyproject.toml": '[project.optional-dependencies]\nci = ["pytest"]', "uv.lock": ""},
            "uv run --extra ci python -m pytest -q",
            "uv sync --extra ci",
        ),
        (
            {"pyproject.toml": '[tool.poetry.group.dev.dependencies]\npytest = "*"'},
            "poetry run python -m pytest -q",
            "poetry install",
        ),
        (
            {"pyproject.toml": '[dependency-groups]\nci = ["pytest"]', "pdm.lock": ""},
            "pdm run python -m pytest -q",
            "pdm install -G ci",
        ),
        ({"requirements.txt": "pytest==8\n"}, ".venv/bin/python -m pytest -q", f"{VENV} -r requirements.txt pytest"),
        (
            {"pyproject.toml": '[project]\nname = "shop"\ndependencies = ["flask"]\n[tool.pytest]', "app.py": ""},
            ".venv/bin/python -m pytest -q",
            f"{VENV} flask pytest",
        ),
        ({"pyproject.toml": '[project]\ndescription = "Not for pytest"'}, None, None),
        ({"go.mod": "module a", "go.sum": "", "tools/test_a.py": ""}, "go test ./...", "go mod download"),
        ({"Cargo.toml": "[workspace]"}, "cargo test --workspace", "cargo fetch"),
        ({"build.gradle.kts": "", "gradlew": ""}, "sh gradlew test", "sh gradlew testClasses"),
        ({"Makefile": "a test: b\n", "package.json": PACKAGE, "package-lock.json": ""}, "make test", "npm ci"),
        ({"Makefile": "test := 1\n"}, None, None),
    ],
)
def test_commands_use_the_projects_own_tools(project, files, test, prepare):
    root = project(files)
    commands = detect_commands(root)

    assert (commands.test, commands.prepare) == (test, prepare)
    assert all(holds(root, fact.path, fact.quote) for fact in facts(root) if fact.quote and fact.path != ".")


def test_an_empty_project_has_no_commands(project):
    assert detect_commands(project({})) == ProjectCommands()


def test_linters_are_installed_by_prepare(project):
    commands = detect_commands(project({"pyproject.toml": '[tool.ruff]\n[tool.mypy]\nfiles = ["a"]'}))

    assert commands.lint == ".venv/bin/python -m ruff check ."
    assert commands.type_check == ".venv/bin/python -m mypy"
    assert commands.prepare == f"{VENV} ruff mypy"


def test_a_package_of_a_monorepo_uses_the_manager_above_it(project):
    root = project({"pnpm-lock.yaml": "", "web/package.json": PACKAGE})

    assert detect_commands(root / "web").lint == "pnpm run lint"


@pytest.mark.parametrize(
    ("files", "installed", "local"),
    [
        (
            {"test_a.py": "", ".venv/bin/python": "", ".venv/lib/python3.12/site-packages/pytest/__init__.py": ""},
            ["python"],
            ".venv/bin/python -m pytest -q",
        ),
        ({"pytest.ini": ""}, ["python3"], "python3 -m pytest -q"),
        ({"test_a.py": UNITTEST}, ["python"], "python -m unittest discover"),
        ({"package.json": PACKAGE, "pnpm-lock.yaml": ""}, ["npm"], "npm test"),
        ({"package.json": PACKAGE, "pnpm-lock.yaml": ""}, ["npm", "pnpm"], "pnpm test"),
        ({"a.test.js": ""}, ["node"], "node --test"),
        ({"pom.xml": ""}, ["mvn"], "mvn -B test"),
        ({"Makefile": "test:\n", "go.mod": ""}, ["go", "make"], "make test"),
        ({"Makefile": "test:\n", "go.mod": ""}, ["go"], "go test ./..."),
    ],
)
def test_the_local_command_uses_what_is_installed(project, files, installed, local):
    assert local_test(project(files, installed)) == local


@pytest.mark.parametrize(
    ("files", "installed", "local"),
    [
        (
            {"venv/bin/python": "", "venv/lib/python3.12/site-packages/ruff/a.py": ""},
            [],
            "venv/bin/python -m ruff check .",
        ),
        ({}, ["python", "ruff"], "ruff check ."),
        ({}, ["python"], ".venv/bin/python -m ruff check ."),
    ],
)
def test_a_recorded_linter_is_run_from_wherever_it_is_installed(project, files, installed, local):
    root = project({"pyproject.toml": "[tool.ruff]\n"} | files, installed)

    assert without_prepare(root, [detect_commands(root).lint, "make docs"]) == [local, "make docs"]


@pytest.mark.parametrize("package", [{}, {"tests/__init__.py": ""}])
def test_the_local_command_runs_bare_test_files_without_pytest(project, package):
    root = project({"calc.py": "A = 1", "tests/test_calc.py": UNITTEST} | package, ["python3"])

    done = subprocess.run(local_test(root), shell=True, cwd=root, capture_output=True, text=True)

    assert done.returncode == 0 and "Ran 1 test" in done.stderr


def test_the_interview_suggests_no_command_that_needs_an_existing_environment(project):
    root = project({"pytest.ini": "[pytest]\n", ".venv/bin/pytest": ""}, ["python"])

    suggestions = [fact.suggestion for fact in facts(root) if fact.suggests == "verification"]

    assert suggestions == ['PATH="$PWD/.venv/bin:$PATH" python -m pytest -q']


def test_a_glob_through_a_linked_folder_is_named_with_its_real_path(project):
    root = project({"packages/core/a.py": ""})
    (root / "src").symlink_to("packages/core")
    (root / "outside").symlink_to("../bin")
    (root / "b.py").symlink_to("packages/core/a.py")

    found = linked_globs(root, ["src/**/*.py", "./src/new/a.py", "{src,lib}", "outside/*", "b.py", "packages", "**"])

    assert found == (
        LinkedGlob("src/**/*.py", "src", "packages/core/**/*.py"),
        LinkedGlob("./src/new/a.py", "src", "packages/core/new/a.py"),
        LinkedGlob("{src,lib}", "src", "packages/core"),
        LinkedGlob("outside/*", "outside", None),
    )
