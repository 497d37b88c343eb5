"""The test runners that give Geness no report of their own. Their exit code stands for all of their tests.

Knowing that a command runs tests is still what gets it run on the old tests and on the old code.
"""

import posixpath
from collections.abc import Iterable, Sequence

from geness.runners.base import MATCHES_NOTHING, Runner
from geness.runners.node import SCRIPT_ENDINGS

_PROGRAMS = frozenset(
    """
    ava tap tape borp jasmine karma lab qunit uvu tsd tstyche cucumber cucumber-js nose2 nosetests behave nox
    rspec phpunit pest ctest bats prove busted gotestsum ginkgo
    """.split()
)
# These run tests when their first argument is `test`.
_PROGRAMS_WITH_A_TEST_COMMAND = frozenset(
    """
    npm pnpm yarn bun deno make gmake just task rake rails composer dotnet swift mix dart flutter sbt lein stack cabal
    bazel meson zig hatch pdm poe playwright ng
    """.split()
)
# These start the program that a later word names.
_LAUNCHERS = frozenset("npx bunx pnpm yarn npm node c8 nyc cross-env env bundle uv poetry pdm python python3".split())
_LAUNCHER_COMMANDS = frozenset({"run", "exec", "dlx"})


def is_started_by(commands: Iterable[Sequence[str]]) -> bool:
    """Whether one of some commands, each given as its words, starts such a runner or a project's `test` task."""
    return any(_starts_runner(words) for words in commands)


def _starts_runner(words: Sequence[str]) -> bool:
    names = [posixpath.basename(word) for word in words if not word.startswith("-") and "=" not in word]
    names = [name for name in names if name not in _LAUNCHER_COMMANDS and not name.isdigit()]
    for position, name in enumerate(names):
        if name in _PROGRAMS:
            return True
        if name in _PROGRAMS_WITH_A_TEST_COMMAND and names[position + 1 : position + 2] in (["test"], ["tests"]):
            return True
        if name not in _LAUNCHERS:
            break
    return False


RUNNER = Runner(
    name="unreported",
    invoked_by=MATCHES_NOTHING,
    tests=(
        # These are tests of types.
        "*.{test-d,spec-d,tst}.{ts,tsx,mts,cts}",
        f"spec/**/*Spec.{SCRIPT_ENDINGS}",
        "*_{spec,test}.{rb,exs,dart,lua}",
        "*Test.php",
        "*Tests.{cs,swift}",
        "*_test.{c,cc,cpp}",
        "*.bats",
    ),
    config=(".taprc", "ava.config.*", ".rspec", "phpunit.xml", "phpunit.xml.dist"),
    sections={"package.json": ("ava", "tap")},
)
