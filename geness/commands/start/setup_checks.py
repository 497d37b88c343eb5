"""The rows that `gee setup` shows. A row that fails names its cause and its remedy."""

import os
import shutil
import sqlite3
import stat
import sys
from contextlib import closing
from pathlib import Path

from geness import __version__, runners
from geness.agents import acp_presets, hosts, plugins
from geness.agents.failures import shorten
from geness.agents.hosts import HostState
from geness.commands.start.profiles import HostStates, Resolution
from geness.process import sandbox
from geness.reports.answer import SetupCheckData
from geness.store.home import Workspace, home, make_private_folder
from geness.tree.repository import git_top
from geness_protocols.agreement.profile import Host
from geness_protocols.agreement.project_checks import ProjectChecks
from geness_protocols.config import AcpRole, UserConfig
from geness_protocols.wording import tr

_APPARMOR_RESTRICTION = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_CONTAINER_MARKERS = (Path("/.dockerenv"), Path("/run/.containerenv"))


def _passed(name: str, detail: str) -> SetupCheckData:
    return SetupCheckData(name=name, ok=True, detail=detail, remedy=None)


def _failed(name: str, detail: str, remedy: str) -> SetupCheckData:
    # The detail may end in a program's own sentence, and a full stop is added when it is shown.
    return SetupCheckData(name=name, ok=False, detail=detail.removesuffix("."), remedy=remedy)


def check_project(workspace: Workspace) -> SetupCheckData:
    return _passed("project", tr("{label}, with its root at {root}", label=workspace.label, root=workspace.root))


def check_project_checks(checks: ProjectChecks) -> SetupCheckData:
    """This never fails. It says what each new task will run, and what more it could."""
    if checks.recorded:
        return _passed("checks", tr("each new task runs {recorded}", recorded=_quoted(checks.recorded)))
    if not checks.detected:
        return _passed("checks", tr("no test suite, linter or type checker was detected"))
    remedy = tr("To have each new task run them: gee setup --checks")
    return SetupCheckData(
        name="checks", ok=True, detail=tr("detected {detected}", detected=_quoted(checks.detected)), remedy=remedy
    )


def _quoted(commands: tuple[str, ...]) -> str:
    return ", ".join(f"`{command}`" for command in commands)


def check_home(workspace: Workspace) -> SetupCheckData:
    """Creates the state folder if it is missing, makes it private, and checks that Geness can use it."""
    folder = make_private_folder(home())
    status = folder.stat()
    mode = stat.S_IMODE(status.st_mode)
    if mode & 0o077 and status.st_uid == os.getuid():
        folder.chmod(mode & 0o700)

    remedy = tr("Set GENESS_HOME to a folder of your own, outside the repository.")
    if not os.access(folder, os.W_OK):
        return _failed("home", tr("{folder} is not writable", folder=folder), remedy)
    top = git_top(workspace.root) or workspace.root
    # A user who keeps their whole home folder in Git has nowhere else to put it.
    if folder.resolve().is_relative_to(top) and top != Path.home():
        return _failed("home", tr("{folder} is inside the repository", folder=folder), remedy)
    return _passed("home", str(folder))


def check_sqlite() -> SetupCheckData:
    with closing(sqlite3.connect(":memory:")) as database:
        (has_fts5,) = database.execute("SELECT sqlite_compileoption_used('ENABLE_FTS5')").fetchone()
    if has_fts5:
        return _passed("sqlite", tr("{sqlite_version}, with FTS5", sqlite_version=sqlite3.sqlite_version))
    return _failed(
        "sqlite",
        tr("{sqlite_version}, no FTS5", sqlite_version=sqlite3.sqlite_version),
        tr("Use a Python whose SQLite has FTS5."),
    )


def check_sandbox(config: UserConfig) -> SetupCheckData:
    if config.sandbox == "off":
        return _passed("sandbox", tr("off in your config, so checks run unconfined"))
    kind = sandbox.available()
    if kind:
        return _passed("sandbox", kind)
    error = shorten(sandbox.probe_error() or "")
    if config.sandbox == "required":
        return _failed("sandbox", tr("none, though your config requires one: {error}", error=error), _sandbox_remedy())
    return _failed("sandbox", tr("none, so checks run unconfined: {error}", error=error), _sandbox_remedy())


def _sandbox_remedy() -> str:
    """Returns what would make a sandbox start on this machine."""
    if sys.platform == "darwin":
        return tr("Run Geness outside any other sandbox, since macOS can't nest them.")
    if shutil.which("bwrap") is None:
        return tr("Install bubblewrap and socat.")
    if sandbox.available():
        if shutil.which("socat") is None:
            return tr("Install socat.")
        return tr("Update the host, then run `gee setup` again.")
    if any(marker.exists() for marker in _CONTAINER_MARKERS):
        return tr(
            "This container denies user namespaces. Allow them (see docs/sandbox.md), or, if the container is"
            " confinement enough, run `gee config set sandbox off`."
        )
    if _APPARMOR_RESTRICTION.is_file() and _APPARMOR_RESTRICTION.read_text().strip() == "1":
        return tr("AppArmor denies user namespaces. Load a profile that allows them for bwrap (see docs/sandbox.md).")
    return tr(
        "Allow user namespaces (see docs/sandbox.md). In a container or virtual machine that is confinement enough,"
        " you can instead run `gee config set sandbox off`."
    )


def check_host(host: Host, state: HostState, config: UserConfig) -> SetupCheckData:
    if state.start_error:
        remedy = tr("Reinstall {host}, or set hosts.{host}.path to a copy that works.", host=host)
        return _failed(
            host, tr("`{host} --version` failed: {start_error}", host=host, start_error=state.start_error), remedy
        )
    if state.version is None:
        configured_path = config.hosts.of(host).path
        if configured_path:
            return _failed(
                host,
                tr("not found at {configured_path}", configured_path=configured_path),
                tr("Correct hosts.{host}.path in your config.", host=host),
            )
        return _failed(host, tr("not found"), tr("Install {host}, or set hosts.{host}.path.", host=host))

    detail = state.version
    if not state.logged_in:
        detail += tr(", reports no login")
    if state.sandboxed:
        return _passed(host, detail)
    if config.sandbox == "off":
        return _passed(host, tr("{detail}, no sandbox, so its commands run unconfined", detail=detail))
    return _failed(
        host,
        tr("{detail}, no sandbox: {sandbox_error}", detail=detail, sandbox_error=state.sandbox_error),
        _sandbox_remedy(),
    )


def check_acp_worker(role: AcpRole, config: UserConfig) -> SetupCheckData:
    """Checks that the agent is installed and can be confined. Only `gee setup --try` shows whether it is logged in."""
    agent = acp_presets.agent_for(role)
    program = agent.program()
    if program is None:
        return _failed(
            "worker", tr("{command} not found", command=agent.command[0]), tr("Install it, or correct roles.impl.acp.")
        )
    error = sandbox.probe_error()
    if error is None:
        return _passed("worker", tr("{program}, in Geness's sandbox with network", program=program))
    if config.sandbox == "off":
        return _passed("worker", tr("{program}, no sandbox, so it runs unconfined", program=program))
    return _failed(
        "worker", tr("{program}, no sandbox: {error}", program=program, error=shorten(error)), _sandbox_remedy()
    )


def check_lockfiles(workspace: Workspace) -> list[SetupCheckData]:
    """Returns a warning for each lockfile that lies above the root of a project inside a larger repository."""
    top = git_top(workspace.root) or workspace.root
    folders_above = [folder for folder in workspace.root.parents if folder.is_relative_to(top)]
    warnings = []
    for folder in folders_above:
        for name in runners.LOCKFILES:
            if (folder / name).is_file():
                path = os.path.relpath(folder / name, workspace.root)
                detail = tr("{path} lies above the root, so no task can change it", path=path)
                warnings.append(_failed("lockfile", detail, tr("To change dependencies, set up at the top.")))
    return warnings


def check_plugin(host: Host, config: UserConfig) -> SetupCheckData | None:
    """Checks the plugin's version and its server, if the plugin is installed in the host."""
    program = hosts.program(host, config)
    if program is None:
        return None
    version = hosts.REGISTRY[host].installed_plugin_version(program)
    if version is None:
        return None

    remedy = tr("Run `gee install {host}`.", host=host)
    if version != __version__:
        return _failed(
            "plugin",
            tr(
                "{version} in {host}, but Geness is {other_version}",
                version=version,
                host=host,
                other_version=__version__,
            ),
            remedy,
        )
    try:
        tool_count = plugins.count_server_tools()
    except plugins.HandshakeError as error:
        detail = tr(
            "{version} in {host}, and its server does not answer: {error}", version=version, host=host, error=error
        )
        return _failed("plugin", detail, tr("Reinstall Geness, then run `gee install {host}`.", host=host))
    return _passed(
        "plugin",
        tr(
            "{version} in {host}, and its server offers {tool_count} tools",
            version=version,
            host=host,
            tool_count=tool_count,
        ),
    )


def check_profile(choice: str, resolution: Resolution, states: HostStates, config: UserConfig) -> SetupCheckData:
    if resolution.profile and resolution.obstacles:
        return _passed(
            "profile",
            tr("{profile}, since {explanation}", profile=resolution.profile.name, explanation=resolution.explanation),
        )
    if resolution.profile:
        return _passed("profile", resolution.profile.name)

    remedies = []
    for host in resolution.obstacles:
        remedy = check_host(host, states[host], config)["remedy"]
        if remedy and remedy not in remedies:
            remedies.append(remedy)
    remedies.append(tr("Or work with no model or your own command: gee setup --profile custom"))
    return _failed(
        "profile",
        tr("{choice}, but {explanation}", choice=choice, explanation=resolution.explanation),
        " ".join(remedies),
    )
