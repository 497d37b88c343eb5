import json

import pytest

from geness.proof.changes.command_expansion import ExpandedCommand
from geness.proof.changes.config_sections import changed_sections
from geness.runners import sections

MAKEFILE = "RUN = pytest\nall: build unit # Everything.\nbuild:\n\tcc a.c\nunit:\n\t$(RUN)\n"
PYPROJECT = '[tool.ruff]\na = 1\n[tool.pytest.ini_options]\naddopts = "-q"\n'
PACKAGE = json.dumps({"scripts": {"test": "jest", "start": "node ."}, "jest": {"bail": 1}})
VITE = "const include = ['a'];\nconst config = {base: '/', test: {include, name: '}', bail: 1}};\nexport default config"


@pytest.mark.parametrize(
    ("command", "path", "text", "old", "new", "expected"),
    [
        ("make", "Makefile", MAKEFILE, "= pytest", "= pytest -k a", ["the `RUN` variable"]),
        ("make", "Makefile", MAKEFILE, "$(RUN)", "-$(RUN)", ["the `unit` target"]),
        ("make", "Makefile", MAKEFILE, "build unit", "build", ["the `unit` prerequisite of the `all` target"]),
        ("make", "Makefile", MAKEFILE, "all:", "first:\nall:", ["the default target"]),
        ("make", "Makefile", MAKEFILE, "all:", "$(eval RUN = true)\nall:", ["the line `$(eval RUN = true)`"]),
        ("make", "Makefile", MAKEFILE, "all:", "define RUN\ntrue\nendef\nall:", ["the `RUN` variable"]),
        ("make", "Makefile", MAKEFILE, "cc a.c", "cc a.c; exit 0", ["the `build` target"]),
        ("make", "Makefile", MAKEFILE, "Everything.", "All of it.", []),
        ("make", "Makefile", MAKEFILE, "\n", "\r\n", []),
        ("make -f ci.make", "ci.make", MAKEFILE, "= pytest", "= pytest -k a", ["the `RUN` variable"]),
        ("pytest", "pyproject.toml", PYPROJECT, "-q", "-x", ["the `tool.pytest.ini_options.addopts` setting"]),
        ("pytest", "pyproject.toml", PYPROJECT, "a = 1", "a =", ["the `tool.pytest.ini_options.addopts` setting"]),
        ("pytest", "pyproject.toml", PYPROJECT, "a = 1", "a = 2", []),
        ("npm test", "package.json", PACKAGE, '"jest",', '"jest a",', ["the `test` script"]),
        ("npm test", "package.json", PACKAGE, "1", "2", ["the `jest.bail` setting"]),
        ("npm test", "package.json", PACKAGE, "node .", "node a.js", []),
        ("vitest", "vite.config.ts", VITE, "bail: 1", "bail: 2", ["the `test` setting"]),
        ("vitest", "vite.config.ts", VITE, "['a']", "['b']", ["the `test` setting"]),
        ("vitest", "vite.config.ts", VITE, "base:", "resolve: {alias: {a: 'b'}}, base:", ["the `alias` setting"]),
        ("vitest", "vite.config.ts", VITE, "'/'", "'/app'", []),
        ("vitest", "vite.config.ts", VITE, "name: '}', bail: 1", 'name: "}", // Stop early.\n bail: 1,', []),
    ],
)
def test_the_changed_parts_that_run_tests_are_named(command, path, text, old, new, expected):
    called = ExpandedCommand.of(command, lambda name: text if name == path else "").called.get(path, ())
    edited = text.replace(old, new)

    assert edited != text
    assert list(changed_sections(path, text, edited, called)) == expected


def test_rust_source_is_not_config():
    assert sections("src/lib.rs") == ()
    assert changed_sections("src/lib.rs", "#[test]\nfn a() { b(); }", "", ()) == ()
