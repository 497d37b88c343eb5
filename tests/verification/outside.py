"""What a World borrows from the real machine in order to install packages or to compile."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.world import World

_NETWORK = re.compile(r"(?i)(https?|all|no)_proxy$|ssl_cert_|.*_ca_(bundle|certs)$|(pip|uv|npm_config)_")


def _setting(*argv: str) -> str:
    try:
        done = subprocess.run(argv, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    except FileNotFoundError:
        return ""
    return done.stdout.strip() if done.returncode == 0 else ""


def lend_registries(world: World) -> World:
    """The package indexes, proxies and certificates that the real user has, and their download caches."""
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "uv" / "uv.toml"
    index = os.environ.get("PIP_INDEX_URL") or _setting(
        sys.executable, "-m", "pip", "config", "get", "global.index-url"
    )
    found = {
        "UV_CONFIG_FILE": str(config) if config.is_file() else "",
        "UV_DEFAULT_INDEX": "" if config.is_file() or "UV_INDEX_URL" in os.environ else index,
        "UV_CACHE_DIR": _setting(str(Path(sys.executable).with_name("uv")), "cache", "dir"),
        "UV_PYTHON": sys.executable,
        "npm_config_userconfig": _setting("npm", "config", "get", "userconfig"),
        "npm_config_cache": _setting("npm", "config", "get", "cache"),
    }
    world.env |= {name: value for name, value in found.items() if value}
    world.env |= {name: value for name, value in os.environ.items() if _NETWORK.match(name)}
    return world


def lend_toolchains(world: World) -> World:
    """rustup keeps its compilers under the real home folder, and Go its compiled standard library."""
    world.env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME") or str(Path.home() / ".rustup")
    if (rustdoc := shutil.which("rustdoc")) and not (world.folder / "bin/rustdoc").exists():
        (world.folder / "bin/rustdoc").symlink_to(rustdoc)
    world.env |= {"GOCACHE": cache} if (cache := _setting("go", "env", "GOCACHE")) else {}
    return world
