"""What a sandboxed command may reach, in terms that no sandbox program owns."""

import os
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Mount:
    """Shows the folder or file `source` at the path `target`. Only bubblewrap can do this."""

    source: Path
    target: Path
    writable: bool


@dataclass(frozen=True)
class Overlay:
    """Shows the `lower` folders at `target`, a later one over an earlier one. No write changes them.

    Writes go to `upper`, which needs an empty `work` folder on its own file system, or else are thrown away.
    """

    lower: tuple[Path, ...]
    target: Path
    upper: Path | None = None
    work: Path | None = None


@dataclass(frozen=True)
class SandboxPolicy:
    """What a command may reach. It can read whatever isn't `hidden`.

    A command with a `scratch` folder can write there, and can't change the real temporary folders. Any other can.
    `stand_ins` take the place of the home folder, caches and temporary folders, and `mounts` that of the tree.
    `mirrored` are the real folders into which the links of some stand-in lead.
    `exceptions` are writable folders that lie inside read-only or hidden ones.
    A `sealed` command also reaches no socket outside, and has limits on its memory and the size of its files.
    """

    writable: tuple[Path, ...] = ()
    read_only: tuple[Path, ...] = ()
    hidden: tuple[Path, ...] = ()
    network: bool = False
    scratch: Path | None = None
    stand_ins: tuple[Mount | Overlay, ...] = ()
    mirrored: tuple[Path, ...] = ()
    mounts: tuple[Mount | Overlay, ...] = ()
    exceptions: tuple[Path, ...] = ()
    sealed: bool = False


def real_paths(paths: Iterable[Path]) -> list[Path]:
    """Resolves the paths that exist, since a sandbox's rules don't follow links."""
    resolved = [path.resolve() for path in paths if os.path.exists(path)]
    return list(dict.fromkeys(resolved))


def temporary_folders() -> list[Path]:
    return real_paths([Path("/tmp"), Path("/var/tmp"), Path(tempfile.gettempdir())])
