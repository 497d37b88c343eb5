"""The plugin in a host, through that host's own commands."""

import json
import shutil
import subprocess
import sysconfig
import threading
from contextlib import suppress
from pathlib import Path

from geness import __version__
from geness.agents import hosts
from geness_protocols.answer import SetupCheck
from geness_protocols.config import UserConfig
from geness_protocols.profile import Host

PLUGIN = "geness@geness"
_HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "gee setup", "version": __version__},
}
_HANDSHAKE = (
    {"id": 1, "method": "initialize", "params": _HELLO},
    {"method": "notifications/initialized"},
    {"id": 2, "method": "tools/list"},
)


def script(name: str) -> str:
    """One of Geness's programs, as this very installation has it."""
    own = Path(sysconfig.get_path("scripts")) / name
    return str(own) if own.exists() else shutil.which(name) or name


def installing(host: Host, marketplace: Path) -> list[tuple[str, ...]]:
    add = ("plugin", "marketplace", "add", str(marketplace))
    if host == "codex":
        return [add, ("plugin", "add", PLUGIN)]
    return [
        add,
        ("plugin", "marketplace", "update", "geness"),
        ("plugin", "install", PLUGIN),
        ("plugin", "update", PLUGIN),
    ]


def removing(host: Host) -> list[tuple[str, ...]]:
    return [
        ("plugin", "remove" if host == "codex" else "uninstall", PLUGIN),
        ("plugin", "marketplace", "remove", "geness"),
    ]


def installed_version(path: str) -> str | None:
    with suppress(ValueError, TypeError, AttributeError):
        said = json.loads(hosts.say(path, "plugin", "list", "--json")[1])
        listed = said.get("installed", []) if isinstance(said, dict) else said
        return next(
            (str(each.get("version")) for each in listed if PLUGIN in (each.get("id"), each.get("pluginId"))), None
        )
    return None


def _tools() -> int:
    """How many tools the MCP server offers in a real handshake."""
    pipe = subprocess.PIPE
    with (
        suppress(OSError, ValueError, KeyError),
        subprocess.Popen([script("geness-controller")], stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as server,
    ):
        assert server.stdin and server.stdout
        alarm = threading.Timer(30, server.kill)
        alarm.start()
        try:
            for message in _HANDSHAKE:
                server.stdin.write(json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n")
                server.stdin.flush()
                reply = json.loads(server.stdout.readline()) if "id" in message else {}
            return len(reply["result"]["tools"])
        finally:
            alarm.cancel()
    return 0


def examine(host: Host, config: UserConfig) -> SetupCheck | None:
    path = hosts.program(host, config)
    if (version := path and installed_version(path)) is None:
        return None
    tools = _tools()
    detail = f"{version} in {host}, and its server {f'offers {tools} tools' if tools else 'does not answer'}"
    return SetupCheck(
        name="plugin", ok=version == __version__ and bool(tools), detail=detail, remedy=f"Run `gee install {host}`."
    )
