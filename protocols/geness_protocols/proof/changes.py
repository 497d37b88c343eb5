"""Facts about the files that differ between two trees. Whether a change is allowed is the verifier's decision."""

from typing import Literal

from pydantic import field_validator

from geness_protocols.value import StoredValue, Value, added_field, short_digest

FileKind = Literal[
    "source",  # Any file that is none of the other kinds.
    "lockfile",  # A package manager's record of the versions that a manifest resolved to.
    "test",  # A test, or data or a helper that only tests use.
    "fixture",  # Shared test set-up, which a runner loads by itself.
    "config",  # A runner's config, or a Makefile or package script that a check calls.
    "harness",  # A script or file that a check uses to decide its result.
    "hook",  # A file that is loaded in place of, or ahead of, the runner, the interpreter or the code under test.
    "runner",  # A part of the installed test runner.
    "link",  # A new link to something outside the repository.
]
# The first release also stored two of its conclusions as kinds.
_RETIRED_KINDS = {"protected": "harness", "tampering": "source"}


class Site(Value):
    """A construct in a file. `description` is a short noun phrase."""

    line: int
    description: str


class Difference(Value):
    """The first line that an edit replaced, and what took its place. It is redacted, and for people to read."""

    before: str
    after: str


class TestShape(Value):
    """What the parser found in one version of a test. Forms and literals are given as digests."""

    __test__ = False

    first_line: int
    last_line: int
    form: str
    assertions: tuple[str, ...] = ()  # The forms of the assertions that can fail.
    unconditional_assertions: int = 0
    skips: int = 0
    unconditional_skips: int = 0
    calls: tuple[str, ...] = ()
    literals: tuple[str, ...] = ()

    @property
    def is_empty(self) -> bool:
        """Whether it neither asserts nor runs anything. A test that only runs code shows that nothing is raised."""
        return not self.assertions and not self.calls


class TestEdit(Value):
    """A test that was added, removed or changed. `name` holds its enclosing classes or suites, and then its own."""

    __test__ = False

    name: tuple[str, ...]
    before: TestShape | None = None
    after: TestShape | None = None
    difference: Difference | None = added_field(None)

    @property
    def title(self) -> str:
        return "::".join(self.name)


def key_of_test(path: str, title: str, now: TestShape | None) -> str:
    """Names a test as it now is. A user's acceptance of it stays valid when other tests are added to its file."""
    if now is None:
        return f"{path}::{title}@removed"
    return f"{path}::{title}@{short_digest(now.form, now.literals, now.assertions, now.skips)}"


class Change(StoredValue):
    """A file that differs from the snapshot, or from the tree as it was frozen.

    An `added_field` is not stored while it has its default, which keeps a change of many thousand files small.
    """

    retired_fields = frozenset({"adds_skip", "guts_test", "swaps_test"})

    path: str
    how: Literal["added", "modified", "deleted"]
    hash: str = ""
    kind: FileKind = "source"
    # The file's own path if it is a package manifest, or its manifest's path if it is a lockfile.
    manifest: str | None = None
    # The file is as it was when the tree was last frozen, by the user's approval or after a step for tests.
    settled: bool = False
    # The hash with LF line endings, where that differs from `hash`.
    portable_hash: str = added_field("")
    # A digest of the lines that were added and removed. It survives a rebase.
    patch_id: str = added_field("")
    lines_added: int = added_field(0)
    lines_removed: int = added_field(0)
    # Geness holds the content of both versions, so the change can be undone and nothing is lost by that.
    reversible: bool = added_field(True)
    # A parser read both versions. Otherwise any difference apart from line endings counts as an edit.
    analysed: bool = added_field(False)
    edits_code: bool = added_field(False)
    edits_tests: bool = added_field(False)
    declares_tests: bool = added_field(False)
    tests: tuple[TestEdit, ...] = added_field(())
    # For source, the names that only one of the two versions has.
    changed_names: tuple[str, ...] = added_field(())
    # For config, the changed parts that run tests.
    sections: tuple[str, ...] = added_field(())
    # New code in source that detects, alters or ends a test run.
    runner_references: tuple[Site, ...] = added_field(())
    # New code in tests that takes over how they are collected, run or reported.
    runner_hooks: tuple[Site, ...] = added_field(())
    # The edit can't change what the program does.
    inert: bool = added_field(False)
    # The file supports the product and is no part of it, as an example, a script or a tool's config does.
    supporting: bool = added_field(False)
    changes_dependencies: bool = added_field(False)
    # New comments that silence a linter or a type checker, and changes to the settings of one.
    suppressions: tuple[Site, ...] = added_field(())
    # For a test file that changed in nothing but imports and names, the names that it gained or lost.
    renamed: tuple[str, ...] | None = added_field(None)
    # For a test file, whether something outside its tests was altered, and not just added beside the rest.
    alters_shared_code: bool = added_field(False)
    # For a test file, the first line that changed.
    difference: Difference | None = added_field(None)

    @field_validator("kind", mode="before")
    @classmethod
    def _read_retired_kind(cls, given: object) -> object:
        return _RETIRED_KINDS.get(str(given), given)

    @property
    def key(self) -> str:
        """Names this exact content, whatever its line endings. This is what a user accepts."""
        return f"{self.path}@{self.portable_hash or self.hash}"

    @property
    def is_test_file(self) -> bool:
        return self.kind in ("test", "fixture")

    @property
    def is_test_setup(self) -> bool:
        """Whether the file decides how the tests run, as a runner's config or a check's script does."""
        return self.kind in ("config", "harness", "hook")

    @property
    def is_laid_back(self) -> bool:
        """Whether the run of the old tests has this file as it was."""
        return (self.edits_tests or self.is_test_setup) and not self.settled


class MatchedLiteral(Value):
    """A literal that both a test and a new branch of the source hold."""

    text: str  # As it is shown, with quotes round a string.
    trivial: bool  # It is 0, 1, 2, -1 or a very short string.
    in_old_source: bool
    in_contract: bool
    compound: bool = False  # It is text of three or more parts, such as a sentence, a version or an address.


class SpecialCase(Value):
    """A new branch or table entry whose condition or key holds literals of a test that the change made pass."""

    path: str
    line: int
    test: str
    exact: bool  # It picks exact values, and not a range.
    keys: tuple[MatchedLiteral, ...]
    results: tuple[MatchedLiteral, ...]  # The literals that it yields and that the same test holds.
    other_keys: int  # How many literals of its condition or key are not the test's.
    untested_siblings: int  # How many other entries of its table or switch have a key that no such test holds.
    gives_plain_value: bool = False  # It does nothing but give back a boolean, null or empty value.
