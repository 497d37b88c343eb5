"""Python projects."""

import ast
import re
import shlex
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from geness.project.toolchains.base import (
    Toolchain,
    find_test_files,
    first_file,
    is_installed,
    read_text,
    read_toml,
    table,
)
from geness.runners.formats.ini import parse_ini
from geness.tree.repository import git_top

_MANIFESTS = (
    "pyproject.toml",
    "pytest.ini",
    "requirements.txt",
    "setup.py",
    "setup.cfg",
    "Pipfile",
    "tox.ini",
    "manage.py",
)
_REQUIREMENTS_FILES = (
    "requirements.txt", "requirements-dev.txt", "requirements_dev.txt", "dev-requirements.txt",
    "requirements-test.txt", "test-requirements.txt", "requirements/dev.txt", "requirements/test.txt",
    "tests/requirements.txt", "test/requirements.txt",
)  # fmt: skip
_PACKAGE_NAME = re.compile(r"\s*([A-Za-z0-9][\w.-]*)")
_PYTEST = "pytest -q"
_DJANGO = "manage.py test --noinput"
_MAX_SAMPLED_TESTS = 20
_VENV_PYTHON = ".venv/bin/python"
# Finding a module such as pytest takes a tenth of the time that importing it does.
_FIND_MODULE = "import importlib.util, sys; sys.exit(importlib.util.find_spec(sys.argv[1]) is None)"
_IMPORT_TIMEOUT_SECONDS = 20

_Manager = Literal["uv", "poetry", "pdm", "pipenv", "pip"]


@dataclass(frozen=True)
class _Dependencies:
    """One list of dependencies. Only an extra or an optional group has to be asked for by name."""

    kind: Literal["default", "extra", "group"]
    name: str
    packages: frozenset[str]


@dataclass
class _Project:
    root: Path

    @cached_property
    def pyproject(self) -> Mapping[str, object]:
        return read_toml(self.root, "pyproject.toml")

    @cached_property
    def test_files(self) -> list[str]:
        return find_test_files(self.root, (".py",))

    @cached_property
    def requirements_files(self) -> list[str]:
        return [name for name in _REQUIREMENTS_FILES if (self.root / name).is_file()]

    @cached_property
    def manager(self) -> _Manager:
        managers: tuple[_Manager, ...] = ("uv", "poetry", "pdm")
        for manager in managers:
            if (self.root / f"{manager}.lock").is_file():
                return manager
        for manager in managers:
            if manager in table(self.pyproject, "tool"):
                return manager
        if (self.root / "Pipfile").is_file():
            return "pipenv"
        return "pip"

    @cached_property
    def dependencies(self) -> list[_Dependencies]:
        """The lists that are installed by default come first."""
        tool = table(self.pyproject, "tool")
        pipfile = read_toml(self.root, "Pipfile")
        default_lists = [
            table(self.pyproject, "project").get("dependencies"),
            table(tool, "uv").get("dev-dependencies"),
            table(tool, "poetry", "dependencies"),
            table(tool, "poetry", "dev-dependencies"),
            *table(tool, "pdm", "dev-dependencies").values(),
            table(pipfile, "packages"),
            table(pipfile, "dev-packages"),
        ]
        for name in self.requirements_files:
            default_lists.append(read_text(self.root, name).splitlines())
        found = [_Dependencies("default", "", _package_names(each)) for each in default_lists]
        for name, group in table(tool, "poetry", "group").items():
            kind: Literal["default", "group"] = "group" if table(group).get("optional") else "default"
            found.append(_Dependencies(kind, name, _package_names(table(group, "dependencies"))))
        for name, listed in table(self.pyproject, "dependency-groups").items():
            kind = "default" if name == "dev" and self.manager == "uv" else "group"
            found.append(_Dependencies(kind, name, _package_names(listed)))
        for name, listed in table(self.pyproject, "project", "optional-dependencies").items():
            found.append(_Dependencies("extra", name, _package_names(listed)))
        return sorted(found, key=lambda each: each.kind != "default")

    def source_of(self, package: str) -> _Dependencies | None:
        for dependencies in self.dependencies:
            if package in dependencies.packages:
                return dependencies
        return None

    def uses(self, tool: str, *config_files: str) -> bool:
        if tool in table(self.pyproject, "tool") or first_file(self.root, *config_files):
            return True
        return self.source_of(tool) is not None

    @cached_property
    def declares_pytest(self) -> bool:
        if self.uses("pytest", "pytest.ini", ".pytest.ini", "pytest.toml", "conftest.py", "tests/conftest.py"):
            return True
        if any(package.startswith("pytest-") for each in self.dependencies for package in each.packages):
            return True
        return self._has_ini_section("setup.cfg", "tool:pytest") or self._has_ini_section("tox.ini", "pytest")

    @cached_property
    def is_django(self) -> bool:
        """Whether Django's own runner has to set up the tests. pytest can do that only with a plugin."""
        settings = [read_text(self.root, name) for name in ("pytest.ini", "setup.cfg", "tox.ini", "conftest.py")]
        has_plugin = "DJANGO_SETTINGS_MODULE" in f"{settings} {table(self.pyproject, 'tool', 'pytest')}"
        return "django" in read_text(self.root, "manage.py") and not (has_plugin or self.source_of("pytest-django"))

    @cached_property
    def is_package(self) -> bool:
        """An application may describe itself in `pyproject.toml` although there is nothing that pip could install."""
        if (self.root / "setup.py").is_file():
            return True
        name = str(table(self.pyproject, "project").get("name", "")).lower().replace("-", "_")
        has_its_module = any((self.root / path).exists() for path in (f"{name}/__init__.py", f"{name}.py", "src"))
        return bool(name) and ("build-system" in self.pyproject or has_its_module)

    def _has_ini_section(self, path: str, section: str) -> bool:
        return section in parse_ini(read_text(self.root, path))

    @cached_property
    def test_module(self) -> str | None:
        """What to give to `python -m` in order to run the tests."""
        if self.declares_pytest and not self.is_django:
            return _PYTEST
        if self.is_django:
            return _DJANGO
        if not self.test_files:
            return None
        for path in self.test_files[:_MAX_SAMPLED_TESTS]:
            imports = set(_imported_packages(read_text(self.root, path)))
            if "pytest" in imports or "unittest" not in imports:
                return _PYTEST
        return self.unittest_module

    @property
    def unittest_module(self) -> str:
        """unittest looks only inside packages, so any other folder of tests has to be named."""
        folder = Path(self.test_files[0]).parent
        packages = [folder, *folder.parents][:-1]
        if all((self.root / package / "__init__.py").is_file() for package in packages):
            return "unittest discover"
        return f"unittest discover -s {shlex.quote(str(folder))}"


def detect(root: Path) -> Toolchain | None:
    project = _Project(root)
    manifest = first_file(root, *_MANIFESTS)
    if manifest is None and not project.test_files:
        return None
    modules = {"test": project.test_module, "lint": _lint_module(project), "type_check": _type_check_module(project)}
    tools = [
        module.split()[0] for module in modules.values() if module and not module.startswith(("unittest", _DJANGO))
    ]
    # A project with no manifest names no packages, so it is run with whatever the machine's Python has.
    prepare = None
    python = _system_python()
    if manifest is not None:
        prepare, python = _environment(project, tools)
    commands = {purpose: _command(python, module) for purpose, module in modules.items() if module}
    return Toolchain(
        manifest=manifest or project.test_files[0],
        language="Python",
        prepare=prepare,
        test=commands.get("test"),
        lint=commands.get("lint"),
        type_check=commands.get("type_check"),
        test_without_prepare=_test_without_prepare(project),
        declared=manifest is not None,
    )


def local_test(root: Path, toolchain: Toolchain) -> str | None:
    project = _Project(root)
    if project.test_module is None:
        return None
    pythons = _project_pythons(root)
    if project.is_django and (pythons or project.manager == "pip"):
        return _command([*pythons, _system_python()][0], _DJANGO)
    if project.is_django:
        return toolchain.test
    for python in pythons:
        if _environment_has(root / python, "pytest"):
            return f"{python} -m {_PYTEST}"
    if project.manager != "pip" and is_installed(project.manager):
        return toolchain.test
    system_python = _system_python()
    python = [*pythons, system_python][0]
    if project.test_module == _PYTEST or not pythons:
        for candidate in (system_python, "python3"):
            if _has_module(candidate, "pytest"):
                return f"{candidate} -m {_PYTEST}"
    if project.declares_pytest:
        return f"{python} -m {_PYTEST}"
    return f"{python} -m {project.unittest_module}"


def local_tool(root: Path, command: str) -> str | None:
    """Returns a command for a tool in `.venv` as it works with what is installed here, if the tool is installed."""
    python, _, tool_command = command.partition(" -m ")
    if python != _VENV_PYTHON:
        return None
    tool = tool_command.split()[0]
    for candidate in _project_pythons(root):
        if _environment_has(root / candidate, tool):
            return f"{candidate} -m {tool_command}"
    if _has_module(_system_python(), tool):
        return f"{_system_python()} -m {tool_command}"
    if is_installed(tool):
        return tool_command
    return None


def _command(python: str, module: str) -> str:
    return f"{python} {module}" if module == _DJANGO else f"{python} -m {module}"


def _project_pythons(root: Path) -> list[str]:
    """A project in a subfolder may share the environment at the top of its repository."""
    way_up = "../" * len(root.relative_to(git_top(root) or root).parts)
    paths = [folder + python for folder in dict.fromkeys(("", way_up)) for python in (_VENV_PYTHON, "venv/bin/python")]
    return [path for path in paths if (root / path).exists()]


def _environment_has(python: Path, package: str) -> bool:
    """Looks at a virtual environment's files, because starting its Python would run code outside the sandbox."""
    return any(python.parent.parent.glob(f"lib/*/site-packages/{package}"))


def _system_python() -> str:
    if is_installed("python3") and not is_installed("python"):
        return "python3"
    return "python"


def _has_module(python: str, module: str) -> bool:
    """Asks the interpreter from outside the project, so that none of the project's code runs."""
    try:
        done = subprocess.run(
            [python, "-c", _FIND_MODULE, module],
            cwd="/",
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_IMPORT_TIMEOUT_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired):
        return False
    return done.returncode == 0


def _package_names(requirements: object) -> frozenset[str]:
    """Reads a list of requirement strings, or a table whose keys are package names."""
    if not isinstance(requirements, list | Mapping):
        return frozenset()
    names = set()
    for requirement in requirements:
        if name := _PACKAGE_NAME.match(str(requirement)):
            names.add(name[1].lower().replace("_", "-"))
    return frozenset(names)


def _imported_packages(code: str) -> Iterator[str]:
    try:
        statements = ast.parse(code).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return
    for statement in statements:
        if isinstance(statement, ast.Import):
            yield from (alias.name for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom) and statement.module:
            yield statement.module


def _lint_module(project: _Project) -> str | None:
    if project.uses("ruff", "ruff.toml", ".ruff.toml"):
        return "ruff check ."
    if project.uses("flake8", ".flake8"):
        return "flake8 --extend-exclude .venv"
    return None


def _type_check_module(project: _Project) -> str | None:
    if project.uses("mypy", "mypy.ini", ".mypy.ini"):
        settings = table(project.pyproject, "tool", "mypy")
        if {"files", "packages", "modules"}.isdisjoint(settings):
            return "mypy ."
        return "mypy"
    if project.uses("pyright", "pyrightconfig.json"):
        return "pyright"
    return None


def _test_without_prepare(project: _Project) -> str | None:
    """Uses the project's virtual environment where there is one, without depending on it."""
    if project.manager != "pip" or project.test_module is None:
        return None
    command = _command(_system_python(), project.test_module)
    if (project.root / ".venv/bin").is_dir():
        return f'PATH="$PWD/.venv/bin:$PATH" {command}'
    return command


def _environment(project: _Project, tools: list[str]) -> tuple[str | None, str]:
    """Returns the command that installs the project with these tools, and the command for the Python that has them."""
    sources = [source for tool in tools if (source := project.source_of(tool))]
    extras = sorted({source.name for source in sources if source.kind == "extra"})
    groups = sorted({source.name for source in sources if source.kind == "group"})
    undeclared = [tool for tool in tools if project.source_of(tool) is None]
    match project.manager:
        case "uv":
            selection = [*_repeated("--extra", extras), *_repeated("--group", groups)]
            python = shlex.join(["uv", "run", *selection, *_repeated("--with", undeclared), "python"])
            if undeclared:
                # Running it once puts the extra tools in uv's cache, where a check without network finds them.
                return f"{python} --version", python
            return shlex.join(["uv", "sync", *selection]), python
        case "poetry":
            install = ["poetry", "install", *_repeated("--extras", extras), *_repeated("--with", groups)]
            return _managed_environment("poetry", install, undeclared)
        case "pdm":
            install = ["pdm", "install", *_repeated("-G", [*extras, *groups])]
            return _managed_environment("pdm", install, undeclared)
        case "pipenv":
            return _managed_environment("pipenv", ["pipenv", "install", "--dev"], undeclared)
        case "pip":
            return _pip_environment(project, tools, extras, groups)


def _managed_environment(manager: str, install: list[str], undeclared: list[str]) -> tuple[str, str]:
    """A tool that the project configures but doesn't list is installed with pip, which leaves the manifest alone."""
    python = f"{manager} run python"
    steps = [shlex.join(install)]
    if undeclared:
        steps.append(f"{python} -m ensurepip")
        steps.append(f"{python} -m pip install {shlex.join(undeclared)}")
    return " && ".join(steps), python


def _pip_environment(
    project: _Project, tools: list[str], extras: list[str], groups: list[str]
) -> tuple[str | None, str]:
    arguments = _repeated("-r", project.requirements_files)
    if project.is_package:
        arguments += ["-e", f".[{','.join(extras)}]" if extras else "."]
    else:
        arguments += _requirements_of_an_application(project, extras)
    # Only a recent pip can install a dependency group, so its packages are named one by one.
    for dependencies in project.dependencies:
        if dependencies.kind == "group" and dependencies.name in groups:
            arguments += sorted(dependencies.packages.difference(tools))
    arguments += tools
    if not arguments:
        return None, _system_python()
    install = shlex.join([_VENV_PYTHON, "-m", "pip", "install", *arguments])
    return f"python3 -m venv .venv && {install}", _VENV_PYTHON


def _requirements_of_an_application(project: _Project, extras: list[str]) -> list[str]:
    described = table(project.pyproject, "project")
    lists = [described.get("dependencies"), *(table(described, "optional-dependencies").get(name) for name in extras)]
    requirements = [str(each) for listed in lists if isinstance(listed, list) for each in listed]
    return [requirement for requirement in requirements if _PACKAGE_NAME.match(requirement)]


def _repeated(option: str, values: Iterable[str]) -> list[str]:
    words = []
    for value in values:
        words += [option, value]
    return words
