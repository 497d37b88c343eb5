"""The files in which each version of the tree differs from the working tree."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from geness import runners
from geness.languages import registry
from geness.proof.changes import doctests
from geness.proof.changes.config_sections import with_settings_from
from geness.proof.running.tree_copy import StoredFile, TreeVersion, VersionUnavailable, as_in
from geness.tree.scanning import Tree
from geness.tree.snapshots import SnapshotStore, as_text
from geness_protocols.proof.changes import Change

# No language can load this, so a check that passes with it in a file doesn't read that file.
_UNREADABLE = b"\n)]} this file was broken on purpose, in a temporary copy {[(\n"


def broken(paths: Iterable[str]) -> TreeVersion:
    return dict.fromkeys(paths, _UNREADABLE)


@dataclass(frozen=True)
class Versions:
    """`snapshot` has the old code, and `frozen` the old tests."""

    snapshots: SnapshotStore
    snapshot: Tree
    frozen: Tree
    now: Tree
    changes: Sequence[Change]

    def baseline(self) -> TreeVersion:
        return as_in(self.snapshot, self.snapshot.differences(self.now))

    def old_tests(self) -> TreeVersion:
        """The tests, their data, the runner's config and the check's scripts as they were."""
        return self._laid_back([change for change in self.changes if change.is_laid_back])

    def old_setup(self) -> TreeVersion:
        """Only what decides how the tests run is as it was."""
        setup = [change for change in self.changes if change.is_test_setup or change.kind == "fixture"]
        return self._laid_back([change for change in setup if change.is_laid_back])

    def old_code(self) -> TreeVersion:
        version: dict[str, StoredFile | bytes | None] = {}
        for change in self.changes:
            if change.is_test_file or (change.inert and not change.edits_tests):
                continue
            if change.edits_tests and change.edits_code:
                version[change.path] = self._spliced(change, code_from=self.snapshot, tests_from=self.now)
            elif change.kind == "config":
                version |= self._with_test_settings(change, rest_from=self.snapshot, settings_from=self.now)
            elif not (change.edits_tests or change.is_test_setup):
                version |= as_in(self.snapshot, [change.path])
        new_files = [change.path for change in self.changes if _is_new_source_with_tests(change)]
        if new_files:
            version |= self._declaring(new_files, version)
        return version

    def _laid_back(self, changes: Sequence[Change]) -> TreeVersion:
        version = as_in(self.frozen, [change.path for change in changes])
        for change in changes:
            if change.kind == "source":
                version[change.path] = self._spliced(change, code_from=self.now, tests_from=self.frozen)
            elif change.kind == "config":
                version |= self._with_test_settings(change, rest_from=self.now, settings_from=self.frozen)
        return version

    def _with_test_settings(
        self, change: Change, rest_from: Tree, settings_from: Tree
    ) -> dict[str, StoredFile | bytes | None]:
        """A `package.json` also says how the code is loaded, so its two parts go with the code and with the tests."""
        path = change.path
        rest = as_text(self.snapshots.read_at(rest_from, path))
        settings = as_text(self.snapshots.read_at(settings_from, path))
        keys = {key.partition(".")[0] for key in change.sections}
        mixed = with_settings_from(path, rest, settings, keys) if runners.sections(path) else None
        return {path: mixed.encode(errors="replace")} if mixed else {}

    def _declaring(self, new_files: list[str], version: TreeVersion) -> dict[str, bytes]:
        """Returns the files of a version that must name a new source file, or the tests in it would not be compiled."""
        declaring = {}
        for path in filter(registry.keeps_tests_in_source, version):
            content = version[path]
            if isinstance(content, StoredFile):
                content = self.snapshots.read_at(self.snapshot, path)
            current = self.snapshots.read_at(self.now, path)
            declarations = registry.module_declarations(path, current or b"", content or b"", new_files)
            if declarations:
                declaring[path] = (content or b"") + declarations
        return declaring

    def _spliced(self, change: Change, code_from: Tree, tests_from: Tree) -> bytes:
        """Returns a file that holds its own tests, with its code from one tree and its tests from another."""
        path = change.path
        code = self.snapshots.read_at(code_from, path) if path in code_from.files else b""
        tests = self.snapshots.read_at(tests_from, path) if path in tests_from.files else b""
        spliced = None
        if code is not None and tests is not None:
            spliced = (
                doctests.spliced(code, tests) if path.endswith(".py") else registry.splice_tests(path, code, tests)
            )
        if spliced is None:
            raise VersionUnavailable(f"the tests in {path} could not be told from its code")
        return spliced


def _is_new_source_with_tests(change: Change) -> bool:
    return change.kind == "source" and change.edits_tests and change.how == "added"
