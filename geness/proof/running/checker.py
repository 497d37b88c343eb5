"""Runs one check, or a contract's `prepare` command, in a sandbox."""

import asyncio
import os
import posixpath
import re
import shutil
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from geness import runners
from geness.problem import EffectBlocked
from geness.process import sandbox
from geness.process.capture import Capture, ends_of
from geness.process.logins import logins
from geness.process.private_home import PrivateHome
from geness.process.run import Ended, Limits, run
from geness.process.sandbox_policy import Mount, Overlay, SandboxPolicy
from geness.process.scratch import temporary_folder_async
from geness.process.secrets import Redactor
from geness.process.tool_caches import tool_caches
from geness.proof.changes.command_expansion import ExpandedCommand, paths_in
from geness.proof.running import browser, command_output, surroundings
from geness.proof.running.artifacts import inspect_artifact, left_files
from geness.proof.running.denials import DenialFinder
from geness.proof.running.report_request import ReportRequest
from geness.runners import coverage, unreported
from geness.runners.base import Instrument, Invocation, Selection
from geness.runners.cases import Case, error_in
from geness.runners.project import ProjectFiles
from geness.store.evidence import MAX_OUTPUT
from geness.tree import git
from geness.tree.repository import git_top
from geness_protocols.agreement.contract import Artifact, Execution
from geness_protocols.agreement.scope import matches
from geness_protocols.proof.check import Check, CheckRun
from geness_protocols.wording import tr

_SERVICE_SCRIPT = str(Path(__file__).with_name("service.sh"))
_PREPARE_SECONDS = 1800
_MATCHING_SECONDS = 10
_WRITES_TO_GIT = re.compile(r"\bgit\b[^;&|\n]* (submodule|lfs)\b")
# These only lead to a test runner, or handle what it prints.
_AROUND_A_RUNNER = frozenset(
    ": bash bun cat cd echo exit export grep head make npm pnpm printf set sh tail tee true yarn".split()
)
_SLOW_PATTERN_NOTE = "\n[Geness gave up searching this output for expect.matches. Write a simpler pattern.]"


@dataclass(frozen=True)
class CheckOutcome:
    """`output` is redacted and shortened. `cases` is None if the check gave no per-test report.

    `is_selected` says that the check ran only a selection of its tests. `files` holds what it left as artifacts.
    """

    run: CheckRun
    output: str = ""
    cases: list[Case] | None = None
    is_selected: bool = False
    files: dict[str, bytes | None] = field(default_factory=dict)


def confinement(setting: str) -> str | None:
    """Returns the kind of sandbox that the user's `sandbox` setting means on this machine."""
    if setting == "off":
        return None
    kind = sandbox.available()
    if kind is None and setting == "required":
        raise EffectBlocked(
            tr("The config requires a sandbox, and none works here: {probe_error}", probe_error=sandbox.probe_error()),
            tr("Run `gee setup` to see how to get bubblewrap working, and then run `gee resume`."),
        )
    return kind


def _is_plain_pass(outcome: CheckOutcome) -> bool:
    has_failing_test = any(case.status == "failed" for case in outcome.cases or ())
    return outcome.run.failure_reason is None and not has_failing_test


@dataclass(frozen=True)
class _Launch:
    """The sandbox and the environment for one command. The `redactor` knows the logins that it can read."""

    kind: str | None
    policy: SandboxPolicy
    environment: dict[str, str]
    home: PrivateHome | None
    redactor: Redactor

    async def run(self, argv: Sequence[str], folder: Path, seconds: int, capture: Capture) -> Ended:
        confined = await asyncio.to_thread(sandbox.confined, self.kind, self.policy, argv)
        return await run(confined, folder, self.environment, Limits(seconds), capture)


class _CopiedFiles(ProjectFiles):
    """The files of a copy. Under an overlay, the copy holds only those that a check has written."""

    def __init__(self, root: Path, folder: Path | None, mounts: Iterable[Mount | Overlay]) -> None:
        super().__init__(root, folder)
        self._overlaid = [mount.target for mount in mounts if isinstance(mount, Overlay)]

    def locate(self, path: str) -> Path:
        in_copy = super().locate(path)
        real = Path(os.path.normpath(self.root / path))
        if not os.path.lexists(in_copy) and any(real.is_relative_to(folder) for folder in self._overlaid):
            return real
        return in_copy


@dataclass(frozen=True)
class Checker:
    """Runs checks in `root`, with `variables` added to their environment and the `hidden` paths out of their sight.

    For another version of the tree, `copy_root` is where Geness itself finds the files of a copy, and `mounts` put
    that copy at the path of `root`. Where nothing can be mounted, `root` is the copy, and `real_root` the original.

    `writable` names folders of Geness's own to which the checks may write, and `readable_logins` is the user's setting.
    A `sealed` check can write nothing that is real, and has no network. Code that nobody wrote runs only in that way.
    """

    root: Path
    rules: Execution
    sandbox: Callable[[], str | None]
    redactor: Redactor
    process_tag: str
    variables: dict[str, str] = field(default_factory=dict)
    hidden: tuple[Path, ...] = ()
    mounts: tuple[Mount | Overlay, ...] = ()
    copy_root: Path | None = None
    real_root: Path | None = None
    writable: tuple[Path, ...] = ()
    sealed: bool = False
    readable_logins: tuple[str, ...] = ()

    def read(self, path: str) -> str:
        """Returns a source file's text, or an empty string if there is no such file."""
        return self._project().read(path)

    def drop_bytecode(self, files: Iterable[str]) -> None:
        """Removes the bytecode beside these files, since Python would run a stale or planted `.pyc` in their place.

        Bytecode that is committed stays, and checks are told to look for bytecode elsewhere. This call blocks.
        """
        for folder in {posixpath.dirname(path) for path in files if path.endswith(".py")}:
            cache = (self.copy_root or self.root) / folder / "__pycache__"
            if not os.path.lexists(cache) or self._has_committed_bytecode:
                continue
            if cache.is_symlink():
                cache.unlink()
            elif cache.is_dir():
                shutil.rmtree(cache, ignore_errors=True)

    async def prepare(self) -> str | None:
        """Runs `execution.prepare` with the network. Returns why it failed, or None."""
        command = self.rules.prepare or ":"
        capture = Capture()
        async with temporary_folder_async() as scratch:
            launch = await asyncio.to_thread(self._prepare_launch, command, scratch)
            ended = await launch.run(["sh", "-c", command], self.root, _PREPARE_SECONDS, capture)
            if launch.home:
                await asyncio.to_thread(launch.home.keep_downloads)
            if ended.code == 0 and launch.home:
                try:
                    await asyncio.to_thread(launch.home.keep_as_prepared)
                except OSError as error:
                    return tr(
                        "what it wrote in the home folder could not be kept under GENESS_HOME: {error}", error=error
                    )
        if ended.code == 0:
            return None
        ending = ended.stopped or f"exit {ended.code}"
        output = await asyncio.to_thread(launch.redactor.output, capture.text)
        return f"{ending}: {command_output.cause_of_failure(output)}"

    async def check(
        self, check: Check, tests: Selection | None = None, instruments: Sequence[Instrument] = ()
    ) -> CheckOutcome:
        """Runs a check once, with all of its tests unless `tests` names some."""
        if check.artifact:
            return await asyncio.to_thread(self._inspect, check, check.artifact)
        async with temporary_folder_async() as scratch:
            with ExitStack() as cleanup:
                launch = await asyncio.to_thread(self._check_launch, check, scratch, cleanup)
                return await self._run_command(check, launch, scratch, tests, instruments)

    def _project(self) -> ProjectFiles:
        return _CopiedFiles(self.root, self.copy_root, self.mounts)

    @cached_property
    def _has_committed_bytecode(self) -> bool:
        return bool(git.ask(self.root, "ls-files", "--", "*__pycache__/*"))

    def _inspect(self, check: Check, artifact: Artifact) -> CheckOutcome:
        inspected = inspect_artifact(self._project().folder, artifact)
        check_run = CheckRun(check=check, exit_code=int(not inspected.exists), matched=inspected.as_expected)
        if not inspected.sha256:
            return CheckOutcome(check_run)
        return CheckOutcome(check_run, f"sha256:{inspected.sha256}")

    def _launch(self, scratch: Path, for_prepare: bool) -> _Launch:
        kind = self.sandbox()
        if self.sealed and (kind is None or self.copy_root is None or for_prepare):
            raise ValueError("Only a check that runs in a sandbox, and in a copy of the tree, can be sealed.")
        project = self.real_root or self.root
        policy = surroundings.sandbox_policy(kind, self.root, self.rules)
        hidden = (*policy.hidden, *self.hidden, *logins(project, self.readable_logins, for_prepare=for_prepare))
        policy = replace(policy, hidden=hidden, mounts=self.mounts)
        home = surroundings.private_home(kind, project, scratch, self.sealed)
        if home:
            policy = replace(policy, stand_ins=tuple(home.mounts))
        environment = surroundings.command_environment(self.process_tag, scratch)
        readable = [path for path in logins(project) if kind is None or path not in hidden]
        return _Launch(kind, policy, environment, home, self.redactor.knowing(readable))

    def _prepare_launch(self, command: str, scratch: Path) -> _Launch:
        launch = self._launch(scratch, for_prepare=True)
        policy = launch.policy
        if launch.kind:
            policy = replace(policy, network=True, writable=(*tool_caches(), *policy.writable))
        if _WRITES_TO_GIT.search(command):  # The user approved a command that can't work without this.
            policy = surroundings.with_git_writable(policy, self.root)
        return replace(launch, policy=policy, environment=launch.environment | self.variables)

    def _check_launch(self, check: Check, scratch: Path, cleanup: ExitStack) -> _Launch:
        launch = self._launch(scratch, for_prepare=False)
        policy = launch.policy
        environment = launch.environment
        if launch.kind:
            stand_ins = surroundings.stand_ins(self.real_root or self.root, scratch, cleanup)
            policy = self._check_policy(check, policy, scratch)
            if launch.kind == "seatbelt":
                policy = stand_ins.redirected(policy)
            else:
                policy = stand_ins.mounted(policy, self._granted_outside() if self.sealed else ())
            environment = environment | stand_ins.variables
        environment = surroundings.check_environment(environment | self.variables, policy.network)
        (scratch / "artifacts").mkdir()
        environment["GENESS_ARTIFACTS"] = str(scratch / "artifacts")
        if self._has_committed_bytecode:
            environment["PYTHONPYCACHEPREFIX"] = str(scratch / "bytecode")
        return replace(launch, policy=policy, environment=environment)

    def _check_policy(self, check: Check, policy: SandboxPolicy, scratch: Path) -> SandboxPolicy:
        top = git_top(self.root) or self.root
        if self.sealed:
            # Where the copy is mounted, `top` is the real tree, and the mounts alone open the copy.
            policy = replace(policy, writable=() if self.mounts else (top,), exceptions=(), network=False, sealed=True)
        if check.layer == "review":
            policy = replace(policy, read_only=(*policy.read_only, top), exceptions=(), network=False)
        return replace(policy, scratch=scratch, writable=(*policy.writable, *self.writable))

    def _granted_outside(self) -> list[Path]:
        top = git_top(self.root) or self.root
        granted = surroundings.granted_folders(self.root, self.rules)
        return [folder for folder in granted if folder.is_dir() and not folder.resolve().is_relative_to(top)]

    def _report_request(self, check: Check, scratch: Path, tests: Selection | None) -> ReportRequest:
        expanded = ExpandedCommand.of(":" if check.page else check.command, self.read)
        has_unreported_tests = unreported.is_started_by(command.words for command in expanded.commands)
        return ReportRequest(Invocation(self._project(), expanded.text, scratch, tests), has_unreported_tests)

    async def _run_command(
        self, check: Check, launch: _Launch, scratch: Path, tests: Selection | None, instruments: Sequence[Instrument]
    ) -> CheckOutcome:
        request = await asyncio.to_thread(self._report_request, check, scratch, tests)
        command = check.command
        if check.page:
            command = await asyncio.to_thread(browser.command_for, check.page, scratch)
        argv = ["sh", "-c", command]
        if check.service:
            argv = ["sh", _SERVICE_SCRIPT, str(scratch), check.service.start, check.service.ready, command]

        needles = [*check.expect.contains, *check.expect.absent]
        while True:
            capture = Capture(needles, request.kept_bytes)
            environment = await asyncio.to_thread(request.environment, launch.environment)
            for instrument in instruments:
                await asyncio.to_thread(instrument.attach, request.invocation, environment)
            with request.listening():
                asking = replace(launch, environment=environment)
                ended = await asking.run(argv, self.root, check.timeout_seconds, capture)
            if ended.code == 0 or not await asyncio.to_thread(request.refused, capture):
                break
        for instrument in instruments:
            await asyncio.to_thread(instrument.collect, request.invocation)
        outcome = await asyncio.to_thread(self._outcome, check, request, ended, capture, launch.redactor)
        check_run = outcome.run.replace(sandbox=launch.kind)
        if launch.kind and not _is_plain_pass(outcome):
            finder = DenialFinder(self.root, launch.kind, launch.policy, has_service=check.service is not None)
            check_run = check_run.replace(denials=await asyncio.to_thread(finder.find, outcome.output))
        files = await asyncio.to_thread(left_files, scratch / "artifacts", launch.redactor)
        return replace(outcome, run=check_run, files=files)

    def _outcome(
        self, check: Check, request: ReportRequest, ended: Ended, capture: Capture, redactor: Redactor
    ) -> CheckOutcome:
        output = capture.text
        scratch = request.invocation.scratch
        commands = [request.invocation.command]
        if check.service:
            commands.append(check.service.start)
        named_paths = paths_in("\n".join(commands))

        cases = request.cases(output)
        if cases is None and request.invoked and ended.code != 0 and any(map(self._is_unwritten_test, named_paths)):
            cases = []

        ending = command_output.ending_of(ended, output, scratch)
        shown_output = output + command_output.service_log(scratch)
        matched: bool | None = False
        if check.expect.matches:
            seconds = min(check.timeout_seconds, _MATCHING_SECONDS)
            matched = command_output.matches_in_time(check.expect.matches, output, seconds)
        if matched is None:
            ending = "timeout"
            shown_output += _SLOW_PATTERN_NOTE

        check_run = CheckRun(
            check=check,
            ending=ending,
            found=capture.found,
            matched=bool(matched),
            runs_tests=request.runs_tests or cases is not None,
            counted_by=tuple(request.counted_by),
            names_own_file=any(self._is_own_file(path) and Path(path).name in output for path in named_paths),
            signature=command_output.failure_signature(cases, output),
            milliseconds=ended.milliseconds,
        )
        if check.layer == "acting" and check.service is None and cases is not None:
            check_run = check_run.replace(only_runs_tests=self._only_runs_tests(check.command))
        if check.page and ending == "exited" and ended.code != 0:
            check_run = check_run.replace(page_error=browser.error_in(redactor.output(output)))
        if ending == "exited":
            check_run = check_run.replace(exit_code=ended.code)
        if ending == "missing":
            check_run = check_run.replace(missing=command_output.missing_program(redactor.output(output[-4000:])))
        if ended.code != 0:
            check_run = check_run.replace(error=error_in(output), below_coverage=coverage.is_below_threshold(output))
        if cases:
            cases = [Case(*redactor.data(case)) for case in cases]
        shown_output = redactor.output(shown_output).replace(f"{self.root}/", "")
        return CheckOutcome(check_run, ends_of(shown_output, MAX_OUTPUT), cases, request.is_selected)

    def _only_runs_tests(self, command: str) -> bool:
        commands = [each for each in ExpandedCommand.of(command, self.read).commands if each.words]
        others = [each for each in commands if not runners.invoked_in(" ".join(each.words))]
        return len(others) < len(commands) and all(each.program in _AROUND_A_RUNNER for each in others)

    def _is_unwritten_test(self, path: str) -> bool:
        if "*" in path or not matches(path, runners.TEST_FILES):
            return False
        return not os.path.exists(self._project().locate(path))

    def _is_own_file(self, path: str) -> bool:
        """Whether a word of a command is a file that the task may write, and not a test."""
        looks_like_a_file = "/" in path or path.endswith(runners.SOURCE_ENDINGS) or path in self.rules.allowed_scope
        if not looks_like_a_file or path.startswith("/"):
            return False
        return self.rules.allows(path) and not matches(path, runners.TESTS)
