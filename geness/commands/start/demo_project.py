"""A small project in a scratch folder, with a state folder of its own. `gee demo` and `gee setup --try` work on it."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import geness_templates
from geness.commands.start import setup

_FILES_OUTSIDE_THE_PROJECT = ("worker.py", "contract.md")


@dataclass(frozen=True)
class DemoProject:
    root: Path
    contract: Path


@contextmanager
def demo_project(scratch: Path, settings: dict[str, Any]) -> Iterator[DemoProject]:
    """Sets the project up in the empty folder `scratch`. Inside the block, Geness's user config is `settings`."""
    root = scratch / "shop"
    _copy_files(scratch, root)
    state_folder = scratch / "home"
    state_folder.mkdir(mode=0o700)
    config = settings | {"profile": "custom", "approvals": {"unattended": True}}
    (state_folder / "config.yaml").write_text(json.dumps(config, ensure_ascii=False), "utf-8")

    with _variables(GENESS_HOME=str(state_folder), PYTHON=sys.executable):
        subprocess.run(["git", "init", "--quiet"], cwd=root, check=True, capture_output=True)
        setup.setup(root, yes=True)
        yield DemoProject(root, scratch / "contract.md")


def _copy_files(scratch: Path, root: Path) -> None:
    source = Path(geness_templates.__file__).parent / "demo"
    for file in source.rglob("*.txt"):
        folder = scratch if file.stem in _FILES_OUTSIDE_THE_PROJECT else root
        copy = folder / file.relative_to(source).with_suffix("")
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(file.read_bytes())


@contextmanager
def _variables(**values: str) -> Iterator[None]:
    """Sets some variables, and clears Git's, which could point it at another repository."""
    before = dict(os.environ)
    for name in before:
        if name.startswith("GIT_"):
            del os.environ[name]
    os.environ.update(values)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)
