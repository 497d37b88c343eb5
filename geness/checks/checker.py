"""One check, run once, under confinement."""

import os
import re
import shutil
import socket
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from shlex import quote

from geness import runners
from geness.checks.report_request import ReportRequest
from geness.checks.reports import UNNAMED, Case, error_in
from geness.problem import EffectBlocked
from geness.process import process_tree, sandbox
from geness.process.capture import Capture, ends_of
from geness.process.run import Ended, Limits, run
from geness.process.sandbox import Mount, SandboxPolicy
from geness.process.secrets import Redactor
from geness.store.evidence import MOST_OUTPUT
from geness.store.files import sha256_of
from geness.store.home import home
from geness.workspace import git
from geness.workspace.harness import ExpandedCommand, paths_in
from geness.workspace.identity import git_top
from geness_protocols.check import Check, CheckRun, Ending
from geness_protocols.contract import Artifact, Execution
from geness_protocols.scope import matches
from geness_protocols.value import short_digest

_SERVICE = str(Path(__file__).with_name("service.sh"))
_ABSENT = runners.any_of(lambda runner: runner.absent)
_RUNNER_CONFIG = ("pytest.ini", ".pytest.ini", "pytest.toml", "pyproject.toml", "setup.cfg", "tox.ini")
_PASSING_DETAIL = re.compile(
    r"0x[0-9a-f]+|/tmp/\S+|[\d.]+ ?m?s\b|duration_ms\W+[\d.]+|[\d-]+[T ][\d:.]+|(?:line |:)\d+"
)
_NOT_FOUND = re.compile(r"([\w.+-]+): (?:command )?not found|No module named ([\w.]+)|Failed to spawn: `([\w.+-]+)")
_PREPARE_SECONDS = 1800


@dataclass(frozen=True)
class CheckOutcome:
    run: CheckRun
    output: str = ""
    cases: list[Case] | None = None


def confinement(setting: str) -> str | None:
    """The sandbox that the user's `sandbox` setting comes to on this machine."""
    kind = None if setting == "off" else sandbox.available()
    if kind is None and setting == "required":
        raise EffectBlocked(
            "The config requires a sandbox, and none works here.", "Install bubblewrap, then run `gee resume`."
        )
    return kind


def _free_port() -> int:
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return int(listener.getsockname()[1])


@dataclass(frozen=True)
class Checker:
    """Runs checks in `root`, with `variables` added to their environment and the `hidden` paths out of their sight.

    For another version of the tree, `mounts` put a copy at the path of `root`, and `copy_root` is where Geness itself
    finds the files of that copy. Where nothing can be mounted, `root` is the copy.
    """

    root: Path
    rules: Execution
    sandbox: Callable[[], str | None]
    redactor: Redactor
    family: str
    variables: dict[str, str] = field(default_factory=dict)
    hidden: tuple[Path, ...] = ()
    mounts: tuple[Mount, ...] = ()
    copy_root: Path | None = None

    def read(self, path: str) -> str:
        file = (self.copy_root or self.root) / path
        small = os.path.isfile(file) and file.stat().st_size < 1 << 20
        return file.read_text("utf-8-sig", errors="replace") if small else ""

    @property
    def _policy(self) -> SandboxPolicy:
        granted = [self.root / os.path.expanduser(path) for path in self.rules.writable]
        return SandboxPolicy(
            writable=(*sandbox.tool_caches(), git_top(self.root) or self.root, *granted),
            read_only=(*git.own_folders(self.root), self.root / ".geness"),
            hidden=(home(), *sandbox.host_logins(), *self.hidden),
            mounts=self.mounts,
            network=self.rules.network,
        )

    @property
    def _environment(self) -> dict[str, str]:
        env = process_tree.environment("check", self.family) | self.variables
        return {name: value for name, value in env.items() if name not in process_tree.MODEL_KEYS}

    def _check_environment(self, policy: SandboxPolicy, scratch: Path) -> dict[str, str]:
        env = self._environment | {"GENESS_PORT": str(_free_port())}
        direct = ",".join(filter(None, [env.get("no_proxy") or env.get("NO_PROXY"), "localhost,127.0.0.1"]))
        env |= dict.fromkeys(("no_proxy", "NO_PROXY"), direct)
        if self.sandbox() and not policy.network:  # Otherwise they would try for minutes, and not use their caches.
            env |= dict(runners.every(lambda runner: runner.offline.items()))
        return env | ({"PYTHONPYCACHEPREFIX": str(scratch / "bytecode")} if self._committed_bytecode else {})

    @cached_property
    def _committed_bytecode(self) -> bool:
        return bool(git.names(self.root, "ls-files", "--", "*__pycache__/*"))

    def drop_bytecode(self, files: Iterable[str]) -> None:
        """Python would run a stale or planted `.pyc` in place of the source. What Git holds is left, and not read."""
        folders = {path[: path.rfind("/") + 1] for path in files if path.endswith(".py")}
        found = filter(os.path.lexists, (f"{self.root}/{folder}__pycache__" for folder in folders))
        for cached in (Path(name) for name in found if not self._committed_bytecode):
            if cached.is_symlink():
                cached.unlink()
            shutil.rmtree(cached, ignore_errors=True)

    async def _run(
        self, argv: Sequence[str], policy: SandboxPolicy, env: dict[str, str], seconds: int, out: Capture
    ) -> Ended:
        return await run(sandbox.confined(self.sandbox(), policy, argv), self.root, env, Limits(seconds), out)

    async def prepare(self) -> str | None:
        """How `execution.prepare` failed, or None."""
        sandbox.make_tool_caches(self.root)
        out, policy = Capture(), replace(self._policy, network=True)
        ended = await self._run(
            ["sh", "-c", self.rules.prepare or ":"], policy, self._environment, _PREPARE_SECONDS, out
        )
        said = " ".join(self.redactor.output(out.text).split())[-400:]
        return f"{ended.stopped or f'exit {ended.code}'}: {said}" if ended.code else None

    async def check(self, check: Check, without: tuple[str, ...] = ()) -> CheckOutcome:
        """`without` names new test files that this run leaves out."""
        if check.artifact:
            return self._inspect(check, check.artifact)
        with tempfile.TemporaryDirectory(prefix="geness-", ignore_cleanup_errors=True) as folder:
            return await self._command(check, without, Path(folder))

    def _inspect(self, check: Check, artifact: Artifact) -> CheckOutcome:
        path = self.root / artifact.path
        exists = path.exists() and path.resolve().is_relative_to(self.root)
        content = Capture([artifact.contains or ""])
        if exists and artifact.contains and path.is_file():
            with path.open("rb") as file:
                while block := file.read(1 << 20):
                    content(block)
        hashed = sha256_of(path) if exists else None
        same = artifact.sha256 is None or artifact.sha256.removeprefix("sha256:").lower() == hashed
        seen = CheckRun(check=check, exit_code=int(not exists), matched=exists and same and bool(content.found))
        return CheckOutcome(seen, f"sha256:{hashed}" if hashed else "")

    async def _command(self, check: Check, without: tuple[str, ...], scratch: Path) -> CheckOutcome:
        reach = ExpandedCommand.of(check.command, self.read).text
        request = ReportRequest(self.root, scratch, reach, "\n".join(map(self.read, _RUNNER_CONFIG)))
        service, expect = check.service, check.expect
        argv = ["sh", _SERVICE, str(scratch), service.start, service.ready] if service else ["sh", "-c"]
        (scratch / "empty").touch()
        policy = replace(self._policy, replaced={self.root / path: scratch / "empty" for path in without})
        if check.layer == "review":
            policy = replace(policy, read_only=(*policy.read_only, git_top(self.root) or self.root), network=False)
        env = self._check_environment(policy, scratch)
        for path in without:
            env["PYTEST_ADDOPTS"] = f"{env.get('PYTEST_ADDOPTS', '')} {quote(f'--ignore={self.root / path}')}"
        while True:
            out = Capture([*expect.contains, *expect.absent])
            with request.listening():
                ended = await self._run(
                    [*argv, check.command], policy, request.environment(env), check.timeout_seconds, out
                )
            output = out.text
            if not (ended.code and request.refused(output)):
                break
        cases = request.cases(output)
        named = paths_in(f"{reach}\n{service.start if service else ''}")
        if cases is None and request.invoked and ended.code and any(map(self._is_unwritten_test, named)):
            cases = []
        counted = any(case.name == UNNAMED for case in cases or ())
        ending = _ending(ended, output, scratch)
        seen = CheckRun(
            check=check,
            ending=ending,
            exit_code=ended.code if ending == "exited" else None,
            found=out.found,
            matched=bool(expect.matches and re.search(expect.matches, output, re.M)),
            runs_tests=bool(request.invoked) or cases is not None,
            counted_by=tuple(runner.name for runner in request.invoked if counted),
            missing=_missing(self.redactor.output(output[-4000:])) if ending == "missing" else None,
            names_own_file=any(self._is_own_file(path) and Path(path).name in output for path in named),
            error=error_in(output) if ended.code else None,
            signature=_signature(cases, output),
            milliseconds=ended.milliseconds,
            sandbox=self.sandbox(),
            without=without,
        )
        shown = self.redactor.output(output + _service_log(scratch)).replace(f"{self.root}/", "")
        return CheckOutcome(
            seen, ends_of(shown, MOST_OUTPUT), cases and [Case(*self.redactor.data(case)) for case in cases]
        )

    def _is_unwritten_test(self, path: str) -> bool:
        tests = matches(path, runners.TEST_FILES) and "*" not in path
        return tests and not os.path.exists((self.copy_root or self.root) / path)

    def _is_own_file(self, path: str) -> bool:
        looks_like_one = "/" in path or path.endswith(runners.SOURCE_ENDINGS) or path in self.rules.allowed_scope
        return (
            looks_like_one and not path.startswith("/") and self.rules.allows(path) and not matches(path, runners.TESTS)
        )


def _ending(ended: Ended, output: str, scratch: Path) -> Ending:
    state = scratch / "service.state"
    if state.is_file():
        return "service_foreign" if b"foreign" in state.read_bytes() else "service_failed"
    if ended.stopped:
        return "timeout"
    return "missing" if ended.code in (126, 127) or (ended.code and _ABSENT.search(output[-4000:])) else "exited"


def _missing(output: str) -> str | None:
    found = _NOT_FOUND.search(output)
    return found[found.lastindex or 0][:80] if found else None


def _service_log(scratch: Path) -> str:
    log, said = scratch / "service.log", Capture()
    if not log.is_file():
        return ""
    with log.open("rb") as file:
        said(file.read(1 << 22))
    return f"\n[the service's own output]\n{ends_of(said.text, MOST_OUTPUT)}"


def _signature(cases: list[Case] | None, output: str) -> str:
    """The same for the same failure, whatever its times, addresses and line numbers."""
    failures = sorted(f"{case.name} {case.message}" for case in cases or () if case.status == "failed")
    return short_digest(_PASSING_DETAIL.sub("", "\n".join(failures) or output[-2000:]))
