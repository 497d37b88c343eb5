"""Stand-ins for the temporary folders and the caches: a command reads the real ones, and changes none of them."""

import os
import tempfile
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from geness.process import bubblewrap, tool_caches
from geness.process.mirror import DEEP, SHALLOW, Mirror
from geness.process.sandbox_policy import Mount, Overlay, SandboxPolicy, real_paths, temporary_folders
from geness.process.scratch import temporary_folder

# Seatbelt can mount nothing, so the tools that can't work without writing are sent to a stand-in by these variables.
_REDIRECTED = ("XDG_CACHE_HOME", "UV_CACHE_DIR", "npm_config_cache", "GRADLE_USER_HOME")


@dataclass
class StandIns:
    """Builds the stand-ins for one command of the project at `root`, in its `scratch` folder.

    What a command writes to them is thrown away, except that what compilers cache is kept in the folder `kept`.
    `variables` holds what the command's environment needs in order to find them.
    """

    root: Path
    scratch: Path
    kept: Path
    cleanup: ExitStack
    variables: dict[str, str] = field(default_factory=dict)

    def mounted(self, policy: SandboxPolicy, others: Sequence[Path]) -> SandboxPolicy:
        """Adds the stand-ins to a policy for bubblewrap. The `others` are more folders that get one."""
        mounts = list(policy.stand_ins)
        to_mirror: dict[Path, Path] = {}  # Each target, with the folder that is shown there.
        compiler_caches = tool_caches.compiler_caches(self.root)
        for real in real_paths([*temporary_folders(), *tool_caches.tool_caches(), *others]):
            if real in compiler_caches.values():
                continue
            if bubblewrap.can_overlay(real):
                mounts.append(Overlay((real,), real))
            else:
                to_mirror |= {folder: folder for folder in (real, *self._own_caches_in(real))}
        for name, real in compiler_caches.items():
            mount = self._compiler_cache(real, self._kept_cache(name), policy.sealed)
            if mount is None:
                to_mirror[real] = self._kept_cache(name)
            else:
                to_mirror.pop(real, None)
                mounts.append(mount)
        if not policy.sealed:
            mounts += _covered_sockets(mounts)
        if Path(tempfile.gettempdir()).resolve() in to_mirror:
            self._use_empty_temporary_folder()
        return self._with_mirrors(replace(policy, stand_ins=tuple(mounts)), to_mirror)

    def redirected(self, policy: SandboxPolicy) -> SandboxPolicy:
        """Does for Seatbelt what `mounted` does for bubblewrap."""
        self._use_empty_temporary_folder()
        hidden = real_paths(policy.hidden)
        for name in _REDIRECTED:
            real = tool_caches.folder_of(name).resolve()
            self.variables[name] = str(self._mirror(real, view=real, hidden=hidden))
        kept_caches = []
        for name in tool_caches.COMPILER_CACHE_VARIABLES:
            if name == "GOCACHE" or name in os.environ:
                kept = self._kept_cache(name)
                kept_caches.append(kept)
                self.variables[name] = str(self._mirror(kept, view=kept) if policy.sealed else kept)
        # Seatbelt's "localhost" doesn't match the IPv4-mapped address to which Java would otherwise connect.
        java_options = os.environ.get("JAVA_TOOL_OPTIONS", "")
        java_options += f" -Djava.net.preferIPv4Stack=true -Djava.io.tmpdir={self.variables['TMPDIR']}"
        self.variables["JAVA_TOOL_OPTIONS"] = java_options.strip()
        if policy.sealed:
            return replace(policy, mirrored=tuple(kept_caches))
        return replace(policy, exceptions=(*policy.exceptions, *kept_caches))

    def _kept_cache(self, name: str) -> Path:
        folder = self.kept / name.lower()
        for each in reversed((folder, *folder.parents)):
            if not each.is_dir():
                each.mkdir(mode=0o700, exist_ok=True)
        return folder.resolve()

    def _compiler_cache(self, real: Path, kept: Path, sealed: bool) -> Mount | Overlay | None:
        """Returns None if the kept cache has to be mirrored."""
        if not bubblewrap.can_overlay(real, beside=self.kept):
            return None if sealed else Mount(kept, real, writable=True)
        if sealed:
            return Overlay((real, kept), real)
        return Overlay((real,), real, kept, self.cleanup.enter_context(temporary_folder(self.kept)))

    @cached_property
    def _own_caches(self) -> list[Path]:
        return real_paths(tool_caches.caches_of(self.root))

    def _own_caches_in(self, folder: Path) -> list[Path]:
        return [cache for cache in self._own_caches if cache.is_relative_to(folder)]

    def _use_empty_temporary_folder(self) -> None:
        """pytest, Jest and others write deep inside folders that they left in the real one, and a mirror is shallow."""
        folder = self.scratch / "t"  # The path of a socket must be short.
        folder.mkdir()
        self.variables["TMPDIR"] = str(folder)

    def _with_mirrors(self, policy: SandboxPolicy, to_mirror: dict[Path, Path]) -> SandboxPolicy:
        mount_points = {mount.target for mount in (*policy.stand_ins, *policy.mounts)}
        mount_points.update(real_paths([*to_mirror, self.scratch, Path.home(), *policy.writable, *policy.read_only]))
        hidden = real_paths(policy.hidden)
        mirrors = []
        for target, shown in to_mirror.items():
            # Below another mount point, that mount decides what is seen.
            inside = {point for point in mount_points if point != target and point.is_relative_to(target)}
            folder = self._mirror(shown, bubblewrap.view_of(shown), inside, hidden)
            mirrors.append(Mount(folder, target, writable=True))
        return replace(policy, stand_ins=(*policy.stand_ins, *mirrors), mirrored=tuple(to_mirror.values()))

    def _mirror(
        self, real: Path, view: Path, mount_points: Collection[Path] = (), hidden: Collection[Path] = ()
    ) -> Path:
        is_own = real in self._own_caches or real.is_relative_to(self.kept.resolve())
        folder = Path(tempfile.mkdtemp(dir=self.scratch)) / "mirror"
        Mirror(real, folder, view, DEEP if is_own else SHALLOW, mount_points, hidden).build()
        return folder


def _covered_sockets(mounts: Sequence[Mount | Overlay]) -> list[Mount]:
    """An overlay cuts a socket off from its server, and databases often listen in /tmp."""
    overlaid = [mount.target for mount in mounts if isinstance(mount, Overlay)]
    covered = []
    for path in bubblewrap.listening_sockets():
        if any(path.is_relative_to(folder) for folder in overlaid):
            covered.append(Mount(path, path, writable=False))
    return covered
