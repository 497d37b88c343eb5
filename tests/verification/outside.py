"""What tests borrow from the real machine in order to install packages or to compile."""

import fcntl
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.world import World

NODE_RUNNERS = {"vitest": "3.2.4", "jest": "29.7.0", "mocha": "11.7.5", "tape": "5.9.0", "c8": "10.1.3"}

_NETWORK_VARIABLE = re.compile(r"(?i)(https?|all|no)_proxy$|ssl_cert_|.*_ca_(bundle|certs)$|(pip|uv|npm_config)_")
# Tests replace HOME and TMPDIR, so the real values are taken when this module is imported.
_REAL_ENVIRONMENT = dict(os.environ)
_REAL_HOME = Path.home()
_PACKAGE_CACHE = Path(tempfile.gettempdir()) / f"geness-test-packages-{os.getuid()}"


def _setting(*argv):
    """Returns what a tool prints for one of its settings, or an empty string if the tool can't say."""
    try:
        done = subprocess.run(argv, capture_output=True, text=True, stdin=subprocess.DEVNULL, env=_REAL_ENVIRONMENT)
    except FileNotFoundError:
        return ""
    if done.returncode != 0:
        return ""
    return done.stdout.strip()


def _uv_index_variables():
    config = Path(_REAL_ENVIRONMENT.get("XDG_CONFIG_HOME") or _REAL_HOME / ".config") / "uv" / "uv.toml"
    if config.is_file():
        return {"UV_CONFIG_FILE": str(config)}
    if "UV_INDEX_URL" in _REAL_ENVIRONMENT:
        return {}
    index = _REAL_ENVIRONMENT.get("PIP_INDEX_URL")
    return {"UV_DEFAULT_INDEX": index or _setting(sys.executable, "-m", "pip", "config", "get", "global.index-url")}


def lend_registries(world: World) -> World:
    """Gives a World the real user's package indexes, proxies, certificates and download caches."""
    settings = _uv_index_variables() | {
        "UV_CACHE_DIR": _setting(str(Path(sys.executable).with_name("uv")), "cache", "dir"),
        "UV_PYTHON": sys.executable,
        "npm_config_userconfig": _setting("npm", "config", "get", "userconfig"),
        "npm_config_cache": _setting("npm", "config", "get", "cache"),
    }
    world.env |= {name: value for name, value in settings.items() if value}
    world.env |= {name: value for name, value in _REAL_ENVIRONMENT.items() if _NETWORK_VARIABLE.match(name)}
    return world


def lend_toolchains(world: World) -> World:
    """Gives a World rustup's compilers and Go's compiled standard library, which lie under the real home folder."""
    world.env["RUSTUP_HOME"] = _REAL_ENVIRONMENT.get("RUSTUP_HOME") or str(_REAL_HOME / ".rustup")
    rustdoc = shutil.which("rustdoc", path=_REAL_ENVIRONMENT["PATH"])
    link = world.folder / "bin/rustdoc"
    if rustdoc and not link.exists():
        link.symlink_to(rustdoc)
    go_cache = _setting("go", "env", "GOCACHE")
    if go_cache:
        world.env["GOCACHE"] = go_cache
    return world


@contextmanager
def _locked_folder(name):
    """Gives a folder of the shared cache, in which only one test process at a time may install."""
    folder = _PACKAGE_CACHE / name
    _PACKAGE_CACHE.mkdir(mode=0o700, exist_ok=True)
    folder.mkdir(exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield folder


def node_modules_with_runners(versions=NODE_RUNNERS, scripts=False) -> Path:
    """Returns a shared `node_modules` folder with these packages, which is installed the first time it is needed."""
    packages = "-".join(f"{name}-{version}" for name, version in versions.items())
    with _locked_folder(packages.replace("/", "-")) as folder:
        if not (folder / "installed").exists():
            (folder / "package.json").write_text(json.dumps({"private": True, "dependencies": versions}))
            command = ["npm", "install", "--no-audit", "--no-fund", "--no-package-lock"]
            if not scripts:
                command.append("--ignore-scripts")
            done = subprocess.run(
                command, cwd=folder, env=_REAL_ENVIRONMENT, stdin=subprocess.DEVNULL, capture_output=True, text=True
            )
            assert done.returncode == 0, done.stderr
            (folder / "installed").touch()
    return folder / "node_modules"


def python_tool(name, version) -> Path:
    """Returns a Python package's program, which is installed in a shared environment the first time it is needed."""
    with _locked_folder(f"{name}-{version}") as folder:
        if not (folder / "bin" / name).exists():
            uv = Path(sys.executable).with_name("uv")
            places = {"UV_TOOL_DIR": str(folder), "UV_TOOL_BIN_DIR": str(folder / "bin"), "UV_PYTHON": sys.executable}
            environment = _REAL_ENVIRONMENT | _uv_index_variables() | places
            done = subprocess.run([uv, "tool", "install", f"{name}=={version}"], env=environment, capture_output=True)
            assert done.returncode == 0, done.stderr
    return folder / "bin" / name


def lend_node_runners(root: Path, versions=NODE_RUNNERS) -> None:
    """Gives a project a `node_modules` folder of its own, whose packages are links to the shared ones."""
    (root / "node_modules").mkdir()
    for package in node_modules_with_runners(versions).iterdir():
        (root / "node_modules" / package.name).symlink_to(package)
