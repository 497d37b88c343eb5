"""`gee install` and `gee uninstall`."""

import json
import shlex
import shutil
from pathlib import Path

import geness_plugin
from geness.agents import hosts, plugins
from geness.documents.configs import user_config
from geness.problem import Problem, clear
from geness.service.answers import Answer
from geness.service.setup import refuse_workers
from geness.store.files import keep
from geness.store.home import home
from geness_protocols.lifecycle import Code
from geness_protocols.profile import HOSTS, Host

_DESCRIPTION = "A contract that you approve, and a done that rests on evidence"
_IN_THE_REPOSITORY = "./host_plugins/geness_plugin"


def marketplaces(source: str = _IN_THE_REPOSITORY) -> dict[str, object]:
    """Each host's marketplace file, for a plugin at `source`."""
    claude = {"name": "geness", "source": source, "description": _DESCRIPTION}
    return {
        ".claude-plugin/marketplace.json": {
            "name": "geness",
            "owner": {"name": "Geness"},
            "description": _DESCRIPTION,
            "plugins": [claude],
        },
        ".agents/plugins/marketplace.json": {
            "name": "geness",
            "plugins": [{"name": "geness", "source": {"source": "local", "path": source}}],
        },
    }


def _staged() -> Path:
    """A copy that names this installation's programs in full, since a host's PATH may not have them."""
    source, marketplace = Path(geness_plugin.__file__).parent, home() / "marketplace"
    shutil.rmtree(marketplace, ignore_errors=True)
    server, hook = (
        json.dumps(plugins.script("geness-controller")),
        json.dumps(f"{shlex.quote(plugins.script('geness'))} hook "),
    )
    for file in (file for pattern in ("*.json", "*.md") for file in source.rglob(pattern)):
        text = file.read_text("utf-8").replace('"geness-controller"', server).replace('"geness hook ', hook[:-1])
        keep(marketplace / "plugin" / file.relative_to(source), text.encode(), durable=False)
    for name, content in marketplaces("./plugin").items():
        keep(marketplace / name, json.dumps(content).encode(), durable=False)
    return marketplace


def _found(chosen: Host | None) -> dict[Host, str]:
    refuse_workers()
    found = {host: path for host in ([chosen] if chosen else HOSTS) if (path := hosts.program(host, user_config()))}
    if not found:
        lack = f"{chosen} is not installed" if chosen else "Neither claude nor codex is installed"
        raise Problem(
            Code.SETUP_ATTENTION, f"{lack}. Install it, or set hosts.{chosen or 'NAME'}.path.", next="gee config"
        )
    return found


def install(chosen: Host | None) -> Answer:
    found, marketplace = _found(chosen), _staged()
    for host, path in found.items():
        for command in plugins.installing(host, marketplace):
            worked, said = hosts.say(path, *command)
            if not worked:
                raise Problem(
                    Code.SETUP_ATTENTION,
                    f"`{host} {' '.join(command[:3])}` failed: {said[-400:]}",
                    next=f"gee uninstall {host}",
                )
    notes = [f"The plugin is installed in {host}. Start a new session there, and say what you want." for host in found]
    return clear(
        *notes, *["Codex runs its optional hooks only once you trust them."] * ("codex" in found), next="gee setup"
    )


def uninstall(chosen: Host | None) -> Answer:
    found = _found(chosen)
    for host, path in found.items():
        said = [hosts.say(path, *command)[1] for command in plugins.removing(host)]
        if plugins.installed_version(path):
            raise Problem(Code.SETUP_ATTENTION, f"{host} still has the plugin: {said[0][-400:]}")
    return clear(f"The plugin is not in {' or '.join(found)}. Your tasks and lessons are kept.")
