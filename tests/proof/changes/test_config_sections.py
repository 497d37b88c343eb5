import json

import pytest

from geness.proof.changes.config_sections import changed_settings, with_settings_from
from geness.runners import sections

PYPROJECT = '[tool.ruff]\na = 1\n[tool.pytest.ini_options]\naddopts = "-q"\n'
PACKAGE = json.dumps({"scripts": {"test": "jest", "start": "node ."}, "jest": {"bail": 1}})
VITE = "const include = ['a'];\nconst config = {base: '/', test: {include, name: '}', bail: 1}};\nexport default config"


@pytest.mark.parametrize(
    ("path", "text", "old", "new", "expected"),
    [
        ("pyproject.toml", PYPROJECT, "-q", "-x", ["tool.pytest.ini_options.addopts"]),
        ("pyproject.toml", PYPROJECT, "a = 1", "a =", ["tool.pytest.ini_options.addopts"]),
        ("pyproject.toml", PYPROJECT, "a = 1", "a = 2", []),
        ("package.json", PACKAGE, "1", "2", ["jest.bail"]),
        ("package.json", PACKAGE, "node .", "node a.js", []),
        ("vite.config.ts", VITE, "bail: 1", "bail: 2", ["test"]),
        ("vite.config.ts", VITE, "['a']", "['b']", ["test"]),
        ("vite.config.ts", VITE, "base:", "resolve: {alias: {a: 'b'}}, base:", ["alias"]),
        ("vite.config.ts", VITE, "'/'", "'/app'", []),
        ("vite.config.ts", VITE, "name: '}', bail: 1", 'name: "}", // Stop early.\n bail: 1,', []),
    ],
)
def test_the_changed_parts_that_run_tests_are_named(path, text, old, new, expected):
    edited = text.replace(old, new)

    assert edited != text
    assert list(changed_settings(path, text, edited, sections(path))) == expected


def test_rust_source_is_not_config():
    assert sections("src/lib.rs") == ()


def test_the_old_scripts_of_a_package_go_with_the_new_way_of_loading_it():
    new = json.dumps({"type": "module", "scripts": {"test": "true"}})

    mixed = json.loads(with_settings_from("package.json", new, PACKAGE, ["scripts"]))

    assert mixed == {"type": "module", "scripts": {"test": "jest", "start": "node ."}}
