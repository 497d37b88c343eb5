"""Projects with a Makefile."""

from pathlib import Path

from geness.project.makefiles import MAKEFILES, Makefile, parse_makefile
from geness.project.toolchains.base import Toolchain, is_installed, read_text


def detect(root: Path) -> Toolchain | None:
    # The folder is listed because a file system that ignores case would find `Makefile` under the name `makefile`.
    present = {entry.name for entry in root.iterdir()}
    names = [name for name in MAKEFILES if name in present]
    if not names:
        return None
    makefile = parse_makefile(read_text(root, names[0]))
    return Toolchain(
        manifest=names[0],
        test=_command(makefile, "test", "tests"),
        lint=_command(makefile, "lint"),
        type_check=_command(makefile, "typecheck", "type-check", "mypy"),
        build=_command(makefile, "build"),
    )


def local_test(root: Path, toolchain: Toolchain) -> str | None:
    if toolchain.test is None or not is_installed("make"):
        return None
    if (root / ".venv/bin/python").exists():
        return f'PATH="$PWD/.venv/bin:$PATH" {toolchain.test}'
    return toolchain.test


def _command(makefile: Makefile, *targets: str) -> str | None:
    for target in targets:
        if target in makefile.rules:
            return f"make {target}"
    return None
