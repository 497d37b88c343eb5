"""Accounts for the changed files: which of them the checks used, and what the checks used in their place."""

import asyncio
import time
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from geness import runners
from geness.languages import registry
from geness.proof.controls import notices
from geness.proof.lab import Lab, Trial
from geness.proof.running.tree_copy import VersionUnavailable
from geness.proof.scenario import Scenario
from geness.proof.subject import Subject
from geness.proof.tracing.trace import Trace
from geness.proof.versions import broken
from geness.proof.watching import Watch
from geness.runners.base import Selection
from geness.tree import git
from geness.tree.file_names import os_name, stored_names
from geness_protocols.proof.changes import Change
from geness_protocols.proof.evidence import Line, Observation, StandIn

_SECONDS_FOR_SINGLE_FILES = 10
_LONGEST_SUITE_FOR_DATA_MILLISECONDS = 10_000
_MOST_LINES = 1000
_MOST_IGNORED_FILES = 5
_COMPILED_ENDINGS = (".so", ".pyd", ".dylib", ".node", ".wasm")
_NATIVE_ENDINGS = (".c", ".cc", ".cpp", ".h", ".hpp", ".pyx", ".pxd", ".rs")
_SCRIPT_ENDINGS = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte")
_PACKAGE_FOLDERS = frozenset({"node_modules", "site-packages", "dist-packages", ".yarn"})


async def with_usage(
    lab: Lab, seen: Observation, subject: Subject, results: Sequence[Trial], watch: Watch
) -> Observation:
    traces = [watch.trace(result.check) for result in results]
    loaded = {path for trace in traces for path in trace.loaded}
    used = {path for trace in traces for path in trace.files}
    watched = {path for trace in traces for path in trace.watched}
    passing = _passing(results)
    sources = [change for change in subject.changes if change.kind == "source" and change.how != "deleted"]
    product = [change for change in sources if not (change.inert or change.supporting or change.manifest)]

    # Where nothing traced a file, or something else may have stood in for it, breaking it shows whether it is read.
    stand_ins = list(_possible_stand_ins(product, loaded, used, lab))
    suspects = {stand_in.path for stand_in in stand_ins}
    unknown = [change for change in product if change.path in suspects or change.path not in watched]
    try:
        read = await _read_by_checks(lab, unknown, passing, subject)
        needed = await _needed_ignored_files(lab, subject, loaded, passing)
    except VersionUnavailable:
        read, needed, stand_ins = set(), [], []
    used = (used - suspects) | read
    not_run = await asyncio.to_thread(lambda: tuple(_lines_not_run(watch, traces, used)))
    reach = await asyncio.to_thread(_reach_record, watch, results)
    return seen.replace(
        used=tuple(sorted(used)),
        not_run=not_run[:_MOST_LINES],
        reach=await asyncio.to_thread(lab.session.recorder.evidence.put, {"reach": reach}) if reach else None,
        stand_ins=tuple(each for each in stand_ins if passing and each.path not in read),
        needed_ignored_files=tuple(needed),
    )


def _passing(results: Sequence[Trial]) -> list[Trial]:
    """A linter reads every file, so it counts only where no check runs tests or the program."""
    passing = [each for each in results if not each.run.regression and each.check.layer in ("mechanical", "acting")]
    running_code = [each for each in passing if each.run.runs_tests or each.check.layer == "acting"]
    if running_code or any(result.run.runs_tests for result in results):
        return running_code
    return [result for result in passing if not result.run.checks_types]


def _lines_not_run(watch: Watch, traces: Sequence[Trace], used: set[str]) -> Iterator[Line]:
    for path in sorted(used.intersection(watch.sources)):
        files = [trace.files[path] for trace in traces if path in trace.files]
        for line in watch.changed_lines(path):
            if any(line in file.missed for file in files) and not any(line in file.ran for file in files):
                yield Line(path=path, line=line)


def _reach_record(watch: Watch, results: Sequence[Trial]) -> dict[str, dict[str, list[object]]]:
    """Returns, for each check and each changed line as `PATH:LINE`, the test files and the single tests that ran it."""
    record: dict[str, dict[str, list[object]]] = {}
    for result in results:
        for path, file in watch.trace(result.check).files.items():
            for line in file.reached_by.keys() & watch.changed_lines(path):
                tests = file.reached_by[line]
                record.setdefault(result.check.key, {})[f"{path}:{line}"] = [sorted(tests.files), sorted(tests.tests)]
    return record


def _possible_stand_ins(product: Sequence[Change], loaded: set[str], used: set[str], lab: Lab) -> Iterator[StandIn]:
    changed = {change.path for change in product}
    # A build that is part of the change was made for it.
    others = sorted(path for path in loaded - changed if path not in lab.now.files or _is_build_output(path))
    builds = [path for path in others if _is_build_output(path)]
    has_new_build = any(map(_is_build_output, changed))
    by_name: dict[str, list[str]] = {}
    for path in others:
        by_name.setdefault(PurePosixPath(path).name, []).append(path)
    for change in product:
        path = change.path
        candidates = []
        if path.endswith(".py") and path not in used:
            candidates = [other for other in by_name.get(PurePosixPath(path).name, ()) if _is_installed(path, other)]
        elif path.endswith(_NATIVE_ENDINGS):
            compiled = [other for other in others if other.endswith(_COMPILED_ENDINGS)]
            candidates = [other for other in compiled if _is_own(other) or _stem(other) == _stem(path)]
        elif path.endswith(_SCRIPT_ENDINGS) and not has_new_build:
            # A source map makes a stale build look like the source, so even a file that seems used is tried.
            candidates = [other for other in builds if other.endswith(_SCRIPT_ENDINGS)]
            candidates.sort(key=lambda other: _stem(other) != _stem(path))
        if candidates:
            yield StandIn(path=path, loaded=candidates[0])


def _stem(path: str) -> str:
    return PurePosixPath(path).name.partition(".")[0]


def _is_own(path: str) -> bool:
    return not path.startswith("/") and _PACKAGE_FOLDERS.isdisjoint(path.split("/"))


def _is_build_output(path: str) -> bool:
    folders = path.split("/")[:-1]
    return _is_own(path) and "src" not in folders and any(name in runners.OUTPUT_FOLDERS for name in folders)


def _is_installed(path: str, other: str) -> bool:
    """Whether another file is the same module, in an environment or a build folder."""
    for marker in ("-packages/", "build/lib/"):
        if marker in other:
            return f"/{path}".endswith(f"/{other.rpartition(marker)[2]}")
    return False


async def _read_by_checks(lab: Lab, changes: Sequence[Change], passing: Sequence[Trial], subject: Subject) -> set[str]:
    edited_tests = frozenset(change.path for change in subject.changes if change.declares_tests)

    async def is_noticed(group: Sequence[Change]) -> bool:
        for result in passing:
            # Broken code fails at once. Data may take the whole suite to be missed, so a long one isn't spent on it.
            is_long = result.run.milliseconds > _LONGEST_SUITE_FOR_DATA_MILLISECONDS
            only_edited = is_long and not any(change.edits_code for change in group)
            if only_edited and not edited_tests:
                continue
            tests = Selection(edited_tests) if only_edited else None
            if await notices(lab, result, Scenario("broken", broken(change.path for change in group), tests)):
                return True
        return False

    if not changes or not await is_noticed(changes):
        return set()
    if len(changes) == 1:
        return {changes[0].path}
    read = set()
    deadline = time.monotonic() + _SECONDS_FOR_SINGLE_FILES
    for change in sorted(changes, key=lambda change: not change.edits_code):
        if time.monotonic() < deadline and await is_noticed([change]):
            read.add(change.path)
    return read


async def _needed_ignored_files(lab: Lab, subject: Subject, loaded: set[str], passing: Sequence[Trial]) -> list[str]:
    """Returns the ignored files that the change has begun to use, if a check fails as a clone would, without them."""
    candidates = await asyncio.to_thread(_newly_used_ignored_files, lab, subject, loaded)
    for result in passing if candidates else ():
        if await notices(lab, result, Scenario("clean clone", dict.fromkeys(candidates))):
            return await _not_needed_before(lab, subject, result, candidates)
    return []


async def _not_needed_before(lab: Lab, subject: Subject, result: Trial, paths: list[str]) -> list[str]:
    """A file that the base needed too, such as a version that the build writes, is no fault of the change."""
    base = subject.versions.baseline()
    with_all = await lab.run(result.check, Scenario("old code", base))
    new = []
    for path in paths[:_MOST_IGNORED_FILES]:
        if not await notices(lab, with_all, Scenario("clean clone", {**base, path: None})):
            new.append(path)
    return new


def _newly_used_ignored_files(lab: Lab, subject: Subject, loaded: set[str]) -> list[str]:
    new_names: set[str] = set()
    for change in subject.changes:
        old = registry.parse(change.path, lab.session.snapshots.read_at(subject.versions.snapshot, change.path) or b"")
        new = registry.parse(change.path, lab.session.snapshots.read_current(change.path) or b"")
        if old and new:
            new_names |= new.imports - old.imports
    paths = {change.path for change in subject.changes if change.edits_code and change.how != "deleted"}
    for path in filter(_is_own, (*loaded, *lab.now.files)) if new_names else ():
        is_named = _stem(path) in new_names or PurePosixPath(path).parent.name in new_names
        if is_named and path.endswith(runners.SOURCE_ENDINGS) and not _is_build_output(path):
            paths.add(path)
    paths = {path for path in paths if not path.startswith("../")}
    if not paths:
        return []
    ignored = git.names(
        lab.session.scanner.root,
        "ls-files",
        "--others",
        "--ignored",
        "--exclude-standard",
        "--",
        *(f":(literal){os_name(path)}" for path in sorted(paths)[:_MOST_LINES]),
    )
    return stored_names(ignored)
