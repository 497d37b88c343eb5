"""Describes each changed file with facts.

Whether the task was allowed to make the change is the verifier's decision.
"""

import posixpath
from collections import Counter
from collections.abc import Iterable
from typing import Literal

from geness import runners
from geness.languages import registry
from geness.languages.facts import CodeSite, ParsedFile
from geness.process.secrets import Redactor
from geness.proof.changes import inert, loosening, test_changes
from geness.proof.changes.early_exits import EarlyExitFinder
from geness.proof.changes.file_kinds import FileKinds, FileVersions
from geness.proof.changes.test_changes import edits_between
from geness.store.files import sha256
from geness.tree.scanning import Tree
from geness.tree.snapshots import SnapshotStore, as_text
from geness_protocols.agreement.scope import matches
from geness_protocols.proof.changes import Change, Site
from geness_protocols.proof.policy import Policy

_MAX_CHANGED_NAMES = 200
_HEX_DIGITS = 64


class ChangeClassifier:
    """Compares the working tree, `now`, with the frozen tree.

    A file that is as it was frozen is compared with the snapshot.
    """

    def __init__(self, policy: Policy, snapshots: SnapshotStore, frozen: Tree, now: Tree, redactor: Redactor) -> None:
        self.kinds = FileKinds(policy, snapshots, frozen, now)
        self._early_exits = EarlyExitFinder(self.kinds)
        self._snapshots = snapshots
        self._frozen = frozen
        self._now = now
        self.redactor = redactor

    def changes(self, snapshot: Tree) -> tuple[Change, ...]:
        """Returns the changes, and stores both versions of each changed file."""
        paths = sorted({*snapshot.differences(self._now), *self._frozen.differences(self._now)})
        self._snapshots.fetch(snapshot, paths)
        self._snapshots.fetch(self._frozen, paths)
        self._snapshots.keep_files(self._now, paths)
        return tuple(self._change(path, snapshot) for path in paths)

    def _change(self, path: str, snapshot: Tree) -> Change:
        file_hash = self._now.files.get(path, "")
        settled = self._frozen.files.get(path, "") == file_hash
        before = snapshot if settled else self._frozen
        file = self.versions(path, before)
        kind = self.kinds.kind_of(file)
        is_kept_now = not file_hash or self._snapshots.contents.has(file_hash)
        change = Change(
            path=path,
            how=_how(file.added, file_hash),
            hash=file_hash,
            kind=kind,
            manifest=_manifest_of(path),
            settled=settled,
            portable_hash=portable_hash(file.new, file_hash),
            reversible=is_kept_now and self._snapshots.has(before, path),
            analysed=file.old_syntax is not None and file.new_syntax is not None,
        )
        change = _with_line_counts(change, file).replace(
            suppressions=loosening.suppressions(file), changes_dependencies=loosening.changes_dependencies(file)
        )
        if kind == "config":
            return change.replace(sections=self.kinds.changed_sections(file))
        if change.is_test_file:
            return self._with_shown_edits(_with_test_facts(change, file), file)
        if kind != "source":
            return change
        change = self._with_shown_edits(self._with_source_facts(change, file), file)
        if inert.has_same_effect(file):
            change = change.replace(edits_code=False, changes_dependencies=False)
        return change.replace(
            inert=inert.is_inert(file) and not change.edits_tests, supporting=inert.is_supporting(path)
        )

    def _with_shown_edits(self, change: Change, file: FileVersions) -> Change:
        """Adds the lines that show a person how a test changed."""
        if not change.edits_tests or change.how != "modified":
            return change
        old = self.redactor.text(as_text(file.old))
        new = self.redactor.text(as_text(file.new))
        old_lines = test_changes.without_imports(old).split("\n")
        new_lines = test_changes.without_imports(new).split("\n")
        return change.replace(
            tests=tuple(test_changes.with_difference(edit, old_lines, new_lines) for edit in change.tests),
            alters_shared_code=test_changes.alters_shared_code(change.tests, old_lines, new_lines),
            difference=test_changes.first_difference(old_lines, new_lines),
            renamed=test_changes.renamed_names(old, new) if change.analysed else None,
        )

    def versions(self, path: str, before: Tree) -> FileVersions:
        """An absent file reads as an empty one. A file that was not kept does not."""
        old = self._snapshots.read_at(before, path) if path in before.files else b""
        new = self._snapshots.read_current(path) if path in self._now.files else b""
        return FileVersions(
            path,
            path not in before.files,
            path not in self._now.files,
            old,
            new,
            _parsed(path, old),
            _parsed(path, new),
        )

    def _with_source_facts(self, change: Change, file: FileVersions) -> Change:
        old = file.old_syntax
        new = file.new_syntax
        if old is None or new is None:
            is_code = change.path.endswith(runners.SOURCE_ENDINGS)
            return change.replace(edits_code=is_code and _content_differs(file))
        # A file that already dealt with test runs, such as a runner's plugin, may go on doing so.
        references = () if old.runner_references else new.runner_references
        change = change.replace(
            edits_code=old.code_form != new.code_form,
            changed_names=tuple(sorted(old.identifiers ^ new.identifiers)[:_MAX_CHANGED_NAMES]),
            runner_references=_sites([*references, *self._early_exits.new_exits(change.path, old, new)]),
        )
        if not registry.keeps_tests_in_source(change.path) or old.tests_form == new.tests_form:
            return change
        return change.replace(edits_tests=True, declares_tests=True, tests=edits_between(old.tests, new.tests))


def _how(added: bool, file_hash: str) -> Literal["added", "modified", "deleted"]:
    if not file_hash:
        return "deleted"
    if added:
        return "added"
    return "modified"


def _parsed(path: str, content: bytes | None) -> ParsedFile | None:
    if content is None:
        return None
    return registry.parse(path, content)


def _manifest_of(path: str) -> str | None:
    folder, name = posixpath.split(path)
    if name in runners.LOCKFILES:
        return posixpath.join(folder, runners.LOCKFILES[name])
    if matches(path, runners.MANIFESTS):
        return path
    return None


def _with_lf(content: bytes) -> bytes:
    if b"\0" in content:
        return content
    return content.replace(b"\r\n", b"\n")


def portable_hash(content: bytes | None, file_hash: str) -> str:
    """Returns the hash that a file would have with LF line endings, or an empty string if that is its own."""
    if content is None or _with_lf(content) == content:
        return ""
    return sha256(_with_lf(content)) + file_hash[_HEX_DIGITS:]


def _content_differs(file: FileVersions) -> bool:
    """A change of line endings alone may be Git's doing, and is no edit of the code."""
    if file.old is None or file.new is None:
        return True
    return _with_lf(file.old) != _with_lf(file.new)


def _with_line_counts(change: Change, file: FileVersions) -> Change:
    if file.old is None or file.new is None or b"\0" in file.old or b"\0" in file.new:
        return change.replace(patch_id=change.hash[:12])
    old_lines = Counter(file.old.splitlines())
    new_lines = Counter(file.new.splitlines())
    added = list((new_lines - old_lines).elements())
    removed = list((old_lines - new_lines).elements())
    patch = b"\n".join([*added, b"\0", *removed])
    return change.replace(patch_id=sha256(patch)[:12], lines_added=len(added), lines_removed=len(removed))


def _with_test_facts(change: Change, file: FileVersions) -> Change:
    old = file.old_syntax
    new = file.new_syntax
    if old is None or new is None:
        # With either version unreadable, nothing can be said about single tests. The runs still judge the edit.
        declares_tests = matches(change.path, runners.TEST_FILES)
        return change.replace(edits_tests=True, declares_tests=declares_tests)
    return change.replace(
        edits_tests=change.how != "modified" or old.form != new.form,
        declares_tests=bool(old.tests or new.tests),
        tests=edits_between(old.tests, new.tests),
        runner_hooks=_gained_hooks(old, new),
    )


def _gained_hooks(old: ParsedFile, new: ParsedFile) -> tuple[Site, ...]:
    known = Counter(hook.description for hook in old.runner_hooks)
    gained = Counter(hook.description for hook in new.runner_hooks) - known
    return _sites(hook for hook in new.runner_hooks if hook.description in gained)


def _sites(found: Iterable[CodeSite]) -> tuple[Site, ...]:
    return tuple(Site(line=site.line, description=site.description) for site in found)
