"""Writes a sandbox policy as a command line for bubblewrap, the sandbox on Linux."""

import hashlib
import os
import re
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from geness.process.sandbox_policy import Mount, Overlay, SandboxPolicy, real_paths, temporary_folders
from geness.process.scratch import temporary_folder

# Where a command finds the real folders that are mirrored. /dev is the one place in which bubblewrap can add a folder.
_VIEWS = Path("/dev/.real")
_PROBE_SECONDS = 20
_OCTAL_ESCAPE = re.compile(rb"\\([0-7]{3})")
_overlays_by_devices: dict[tuple[int, int | None], bool] = {}


def command(policy: SandboxPolicy) -> list[str]:
    """Returns what goes before the confined command."""
    argv = ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    if policy.sealed:
        argv += _without_services()
    for folder in policy.mirrored:
        argv += ["--ro-bind", str(folder), str(view_of(folder))]
    for mount in _mounts(policy):
        argv += _options_for(mount)
    argv += _hiding(policy)
    argv += ["--unshare-pid", "--unshare-ipc", "--die-with-parent", "--cap-drop", "ALL"]
    if not policy.network:
        argv.append("--unshare-net")
    return [*argv, "--"]


def view_of(folder: Path) -> Path:
    """Returns where a command can read one of the policy's `mirrored` folders."""
    return _VIEWS / hashlib.sha256(os.fsencode(folder)).hexdigest()[:12]


def can_overlay(lower: Path, beside: Path | None = None) -> bool:
    """Whether `lower` can be overlaid, with the writes kept on the file system of the folder `beside`, or in memory.

    That takes bubblewrap 0.11, a kernel that allows it, and file systems that support it, so each pair is tried once.
    """
    if any(point != lower and point.is_relative_to(lower) for point in _mount_points()):
        return False  # An overlay would not show what is mounted inside, and the kernel refuses to make one.
    devices = (lower.stat().st_dev, beside.stat().st_dev if beside else None)
    if devices not in _overlays_by_devices:
        _overlays_by_devices[devices] = _try_overlay(lower, beside)
    return _overlays_by_devices[devices]


def listening_sockets() -> list[Path]:
    """Returns the Unix sockets that have a path. It reads the system's table, and connects to none of them."""
    paths = []
    with suppress(OSError):
        for row in Path("/proc/net/unix").read_bytes().splitlines():
            name = row.split(maxsplit=7)[-1]
            if name.startswith(b"/"):
                paths.append(Path(os.fsdecode(name)))
    return [path for path in real_paths(set(paths)) if path.is_socket()]


def _try_overlay(lower: Path, beside: Path | None) -> bool:
    with temporary_folder(beside) as trial:
        overlay = Overlay((lower,), lower)
        if beside:
            overlay = Overlay((lower,), lower, trial / "upper", trial / "work")
            (trial / "upper").mkdir()
            (trial / "work").mkdir()
        argv = ["bwrap", "--ro-bind", "/", "/", *_options_for(overlay), "--", "/bin/sh", "-c", ":"]
        try:
            done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PROBE_SECONDS)
        except (OSError, subprocess.TimeoutExpired):
            return False
    return done.returncode == 0


@cache
def _mount_points() -> list[Path]:
    points = []
    for row in Path("/proc/self/mountinfo").read_bytes().splitlines():
        unescaped = _OCTAL_ESCAPE.sub(lambda escape: bytes([int(escape[1], 8)]), row.split()[4])
        points.append(Path(os.fsdecode(unescaped)))
    return points


def _in_place(paths: Iterable[Path], writable: bool) -> list[Mount]:
    return [Mount(path, path, writable) for path in real_paths(paths)]


def _mounts(policy: SandboxPolicy) -> list[Mount | Overlay]:
    """Returns the mounts in the order in which they are made. A later one covers an earlier one."""
    mounts = list(policy.stand_ins)
    if policy.scratch is None:
        mounts += _in_place(temporary_folders(), writable=True)
    home = Path.home().resolve()
    if home not in (Path("/"), *(mount.target for mount in mounts)):
        mounts += _in_place([home], writable=False)
    # Any of these may lie inside another, as the home folder does in some containers' /tmp.
    mounts.sort(key=lambda mount: len(mount.target.parts))
    if policy.scratch:
        mounts += _in_place([policy.scratch], writable=True)
    mounts += _in_place(policy.writable, writable=True)
    mounts += _in_place(policy.read_only, writable=False)
    mounts += policy.mounts
    mounts += _in_place(policy.exceptions, writable=True)
    return mounts


def _options_for(mount: Mount | Overlay) -> list[str]:
    if isinstance(mount, Mount):
        # A file in the home folder, or a socket, may be gone by the time that the command starts.
        may_vanish = not mount.writable and mount.source == mount.target
        option = "--bind" if mount.writable else "--ro-bind"
        return [f"{option}-try" if may_vanish else option, str(mount.source), str(mount.target)]
    options = []
    for folder in mount.lower:
        options += ["--overlay-src", str(folder)]
    if mount.upper is None:
        return [*options, "--tmp-overlay", str(mount.target)]
    return [*options, "--overlay", str(mount.upper), str(mount.work), str(mount.target)]


def _without_services() -> list[str]:
    """Empties /run, where Docker, D-Bus and databases listen. Its links stay, since NixOS keeps its programs there."""
    if not os.path.isdir("/run"):
        return []
    options = ["--tmpfs", "/run"]
    for entry in Path("/run").iterdir():
        if entry.is_symlink():
            options += ["--symlink", str(entry.readlink()), str(entry)]
    return options


def _hiding(policy: SandboxPolicy) -> list[str]:
    hidden = real_paths(policy.hidden)
    if policy.sealed:
        # A socket can't be reached through an overlay, which has inodes of its own.
        overlaid = [mount.target for mount in policy.stand_ins if isinstance(mount, Overlay)]
        covering = [mount.target for mount in _mounts(policy) if isinstance(mount, Mount)]
        for path in listening_sockets():
            is_out_of_reach = _lies_in(path, [Path("/run"), Path("/dev"), *overlaid]) and not _lies_in(path, covering)
            if not is_out_of_reach or _lies_in(path, policy.mirrored):
                hidden.append(path)
    # Some tools stop at a settings file that they may not read, and nobody may read /dev/null through a mount.
    empty_file = Path("/dev/null")
    if policy.scratch:
        empty_file = policy.scratch / "empty"
        empty_file.touch()

    options = []
    for path in hidden:
        if _lies_in(path.parent, hidden):
            continue
        for place in _places_of(path, policy):
            if path.is_dir():
                options += ["--tmpfs", str(place), "--remount-ro", str(place)]
            else:
                options += ["--ro-bind", str(empty_file), str(place)]
    return options


def _places_of(path: Path, policy: SandboxPolicy) -> list[Path]:
    """Returns the paths by which a command could reach a real one."""
    views = [view_of(folder) / path.relative_to(folder) for folder in policy.mirrored if path.is_relative_to(folder)]
    covering = [mount for mount in _mounts(policy) if path.is_relative_to(mount.target)]
    if covering and covering[-1].target in policy.mirrored:
        return views  # A mirror holds only a link to it.
    return [path, *views]


def _lies_in(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)
