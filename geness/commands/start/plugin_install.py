"""`gee install` and `gee uninstall`, which manage the plugin through each host's own commands, and others' hooks."""

import json
import shlex
import shutil
from pathlib import Path

import geness_plugin
from geness.agents import hook_files, hosts, plugins
from geness.agents.failures import shorten
from geness.agents.hook_files import HookFiles
from geness.agents.host import run_host_command
from geness.commands.everyday.gate import require_the_user
from geness.commands.start.setup import refuse_workers
from geness.documents.configs import user_config
from geness.gate.switch import is_on_anywhere
from geness.problem import Problem, clear
from geness.reports.answer import Answer
from geness.store.files import write_private
from geness.store.home import home
from geness_protocols.agreement.profile import HOSTS, Host
from geness_protocols.task.lifecycle import Code
from geness_protocols.wording import tr

_DESCRIPTION = "A contract that you approve, and a done that rests on evidence"
_SOURCE_IN_REPOSITORY = "./host_plugins/geness_plugin"


def install(chosen: str | None) -> Answer:
    """Installs or updates the plugin, or else the gate's hooks, in one agent or in each that is installed."""
    refuse_workers()
    programs, hooked = _agents(chosen)
    notes = []
    marketplace_folder = _stage_marketplace() if programs else home()
    for host, program in programs.items():
        for arguments in hosts.REGISTRY[host].install_commands(marketplace_folder):
            result = run_host_command(program, *arguments)
            if not result.succeeded:
                reason = tr(
                    "`{host} {arguments}` failed: {output}",
                    host=host,
                    arguments=" ".join(arguments[:3]),
                    output=shorten(result.output),
                )
                raise Problem(Code.SETUP_ATTENTION, reason, next=f"gee uninstall {host}")
        notes.append(
            tr("The plugin is installed in {host}. Start a new session there, and say what you want.", host=host)
        )
        notes += hosts.REGISTRY[host].FACTS.install_notes
    for agent, files in hooked.items():
        files.install()
        notes += [
            tr("The gate's hooks are installed in {agent}. Start a new session there.", agent=agent),
            *files.notes,
        ]
    return clear(*notes, next="gee gate on")


def uninstall(chosen: str | None, at_terminal: bool) -> Answer:
    refuse_workers()
    if is_on_anywhere():
        require_the_user(
            at_terminal, tr("The gate needs the hooks, so only you can remove them, at a terminal."), "gee gate"
        )
    programs, hooked = _agents(chosen)
    for host, program in programs.items():
        # These commands fail when the plugin is already gone, so the host's list of plugins decides.
        results = [run_host_command(program, *arguments) for arguments in hosts.REGISTRY[host].uninstall_commands()]
        if hosts.REGISTRY[host].installed_plugin_version(program):
            raise Problem(
                Code.SETUP_ATTENTION,
                tr("{host} still has the plugin: {output}", host=host, output=shorten(results[0].output)),
            )
    for files in hooked.values():
        files.uninstall()
    return clear(
        tr(
            "The plugin is not in {programs}. Your tasks and lessons are kept.",
            programs=tr(" or ").join([*programs, *hooked]),
        )
    )


def marketplaces(source: str = _SOURCE_IN_REPOSITORY) -> dict[str, object]:
    """Returns the path and content of each host's marketplace file, for a plugin in the folder `source`."""
    return {host.FACTS.marketplace_file: host.marketplace(source, _DESCRIPTION) for host in hosts.REGISTRY.values()}


def _agents(chosen: str | None) -> tuple[dict[Host, str], dict[str, HookFiles]]:
    """Returns the program of each host that takes the plugin, and the files of each agent that takes only hooks."""
    config = user_config()
    programs = {}
    for host in HOSTS:
        program = hosts.program(host, config)
        if program and chosen in (None, host):
            programs[host] = program
    hooked = {}
    for agent, files in hook_files.AGENTS.items():
        if chosen == agent or (chosen is None and (files.is_at_hand() or files.is_installed())):
            hooked[agent] = files
    if programs or hooked:
        return programs, hooked

    if chosen:
        reason = tr("{chosen} is not installed. Install it, or set hosts.{chosen}.path.", chosen=chosen)
    else:
        reason = tr("Neither {hosts} is installed. Install one, or set hosts.NAME.path.", hosts=tr(" nor ").join(HOSTS))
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
