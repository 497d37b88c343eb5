"""`gee install` and `gee uninstall`, which manage the plugin through each host's own commands."""

import json
import shlex
import shutil
from pathlib import Path

import geness_plugin
from geness.agents import hosts, plugins
from geness.agents.failures import shorten
from geness.agents.host import run_host_command
from geness.commands.start.setup import refuse_workers
from geness.documents.configs import user_config
from geness.problem import Problem, clear
from geness.reports.answer import Answer
from geness.store.files import write_private
from geness.store.home import home
from geness_protocols.agreement.profile import HOSTS, Host
from geness_protocols.task.lifecycle import Code

_DESCRIPTION = "A contract that you approve, and a done that rests on evidence"
_SOURCE_IN_REPOSITORY = "./host_plugins/geness_plugin"


def install(chosen: Host | None) -> Answer:
    """Installs or updates the plugin in one host, or in each host that is installed."""
    refuse_workers()
    programs = _installed_programs(chosen)
    marketplace_folder = _stage_marketplace()
    notes = []
    for host, program in programs.items():
        for arguments in hosts.REGISTRY[host].install_commands(marketplace_folder):
            result = run_host_command(program, *arguments)
            if not result.succeeded:
                reason = f"`{host} {' '.join(arguments[:3])}` failed: {shorten(result.output)}"
                raise Problem(Code.SETUP_ATTENTION, reason, next=f"gee uninstall {host}")
        notes.append(f"The plugin is installed in {host}. Start a new session there, and say what you want.")
        notes += hosts.REGISTRY[host].FACTS.install_notes
    return clear(*notes, next="gee setup")


def uninstall(chosen: Host | None) -> Answer:
    refuse_workers()
    programs = _installed_programs(chosen)
    for host, program in programs.items():
        # These commands fail when the plugin is already gone, so the host's list of plugins decides.
        results = [run_host_command(program, *arguments) for arguments in hosts.REGISTRY[host].uninstall_commands()]
        if hosts.REGISTRY[host].installed_plugin_version(program):
            raise Problem(Code.SETUP_ATTENTION, f"{host} still has the plugin: {shorten(results[0].output)}")
    return clear(f"The plugin is not in {' or '.join(programs)}. Your tasks and lessons are kept.")


def marketplaces(source: str = _SOURCE_IN_REPOSITORY) -> dict[str, object]:
    """Returns the path and content of each host's marketplace file, for a plugin in the folder `source`."""
    return {host.FACTS.marketplace_file: host.marketplace(source, _DESCRIPTION) for host in hosts.REGISTRY.values()}


def _installed_programs(chosen: Host | None) -> dict[Host, str]:
    config = user_config()
    programs = {}
    for host in HOSTS:
        program = hosts.program(host, config)
        if program and chosen in (None, host):
            programs[host] = program
    if programs:
        return programs

    if chosen:
        reason = f"{chosen} is not installed. Install it, or set hosts.{chosen}.path."
    else:
        reason = f"Neither {' nor '.join(HOSTS)} is installed. Install one, or set hosts.NAME.path."
    raise Problem(Code.SETUP_ATTENTION, reason, next="gee config")


def _stage_marketplace() -> Path:
    """Copies the plugin to a marketplace in the state folder, and returns that marketplace's folder."""
    source = Path(geness_plugin.__file__).parent
    folder = home() / "marketplace"
    shutil.rmtree(folder, ignore_errors=True)
    for file in [*source.rglob("*.json"), *source.rglob("*.md")]:
        text = file.read_text("utf-8")
        if file.suffix == ".json":
            text = json.dumps(json.loads(text, object_hook=_with_full_command_path), indent=2)
        write_private(folder / "plugin" / file.relative_to(source), text.encode(), durable=False)
    for name, content in marketplaces("./plugin").items():
        write_private(folder / name, json.dumps(content).encode(), durable=False)
    return folder


def _with_full_command_path(entry: dict[str, object]) -> dict[str, object]:
    """Names Geness's program in full in a server's or hook's entry, since a host's PATH may not have it."""
    match entry.get("command"):
        case plugins.SERVER_PROGRAM:
            return entry | {"command": plugins.script_path(plugins.SERVER_PROGRAM)}
        case str(command) if command.startswith("geness "):
            program = shlex.quote(plugins.script_path("geness"))
            return entry | {"command": program + command.removeprefix("geness")}
    return entry
