"""Look first: the literal facts that a repository states about itself."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from geness_protocols.interview import Fact
from geness_protocols.scope import stays_inside

# A file, what to find in it, what that says, and the test command that it suggests.
_SIGNS: tuple[tuple[str, str, str, str | None], ...] = (
    ("Makefile", r"^test *:", "`make test` runs the tests", "make test"),
    ("Makefile", r"^lint *:", "`make lint` lints", None),
    ("Makefile", r"^build *:", "`make build` builds", None),
    ("pyproject.toml", r"^requires-python *=.*|^\[project\]|^\[tool\.poetry\]", "The project is in Python", None),
    ("uv.lock", r'^name = "pytest"', "uv manages it, and pytest runs the tests", "uv run pytest -q"),
    ("pyproject.toml", r"\bpytest\b", "pytest is configured", "python -m pytest -q"),
    ("pytest.ini", r"^\[pytest\]", "pytest is configured", "python -m pytest -q"),
    ("requirements.txt", r"^pytest\b", "pytest is configured", "python -m pytest -q"),
    ("pyproject.toml", r"^\[tool\.ruff", "ruff lints", None),
    ("pyproject.toml", r"^\[tool\.mypy", "mypy checks types", None),
    ("package.json", r'"name": *"[^"]*"|"scripts"', "The project is in JavaScript or TypeScript", None),
    ("package.json", r'"test": *"(?!echo)[^"]*"', "`npm test` runs the tests", "npm test"),
    ("package.json", r'"lint": *"[^"]*"', "`npm run lint` lints", None),
    ("package.json", r'"build": *"[^"]*"', "`npm run build` builds", None),
    ("go.mod", r"^module .*", "The project is in Go", "go test ./..."),
    ("Cargo.toml", r"^\[(package|workspace)\]", "The project is in Rust", "cargo test"),
)
_SOURCE_FOLDERS = ("src", "lib", "app", "cmd", "internal", "pkg", "tests", "test")


def _text(root: Path, path: str) -> str:
    file = root / path
    readable = os.path.isfile(file) and file.resolve().is_relative_to(root) and file.stat().st_size < 5_000_000
    return file.read_text("utf-8-sig", errors="replace") if readable else ""


def holds(root: Path, path: str, quote: str) -> bool:
    """Whether a file of the project has this literal."""
    return bool(quote.strip()) and len(path) < 250 and "\0" not in path and quote.strip() in _text(root, path)


def cited(root: Path, source: str | None) -> bool:
    """For a source of the form `path: literal`."""
    path, _, quote = (source or "").partition(":")
    return holds(root, path.strip(), quote) or holds(root, path.strip(), quote.strip(" \"'`"))


def absent(root: Path, paths: Iterable[str]) -> tuple[str, ...]:
    """Of some paths, globs and `path::symbol`s, those that name nothing."""

    def exists(named: str) -> bool:
        path, _, symbol = named.partition("::")
        found = os.path.lexists(root / path) or next(glob.iglob(path, root_dir=root, recursive=True), None)
        return bool(found) and symbol in (_text(root, path) if symbol else "")

    return tuple(path for path in paths if stays_inside(path) and not exists(path))


def facts(root: Path) -> tuple[Fact, ...]:
    return (*_stated(root), *_laid_out(root))


def _stated(root: Path) -> Iterator[Fact]:
    for path, pattern, text, command in _SIGNS:
        if found := re.search(pattern, _text(root, path), re.M):
            if command and command.startswith("python ") and os.path.exists(root / ".venv/bin/pytest"):
                command = f".venv/bin/{command}"
            suggests = {"suggests": "verification", "suggestion": command} if command else {}
            yield Fact.model_validate({"text": text, "path": path, "quote": found[0].strip()[:200]} | suggests)


def _laid_out(root: Path) -> Iterator[Fact]:
    packages = [file.parent.name for file in sorted(root.glob("*/__init__.py"))]
    if folders := [name for name in dict.fromkeys([*packages, *_SOURCE_FOLDERS]) if (root / name).is_dir()]:
        loose = [file.name for ending in ("py", "js", "go") for file in sorted(root.glob(f"*.{ending}"))]
        scope = ", ".join([*(f"{name}/**" for name in folders), *(loose if len(loose) <= 5 else [])])
        text = f"Code and tests lie in {', '.join(folders)}"
        yield Fact(text=text, path=".", quote=f"{folders[0]}/", suggests="scope", suggestion=scope)
