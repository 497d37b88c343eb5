import pytest

from geness.proof.changes.harness import harness_files
from geness_protocols.agreement.contract import Execution
from geness_protocols.proof.check import Check

CHECK = "from calc import add\n\nif add(2, 3) != 5:\n    raise SystemExit(1)\n"


def harness(command, files, **execution):
    files = {"calc.py": ""} | files
    check = Check(owner="AC-001", layer="mechanical", command=command)
    rules = Execution(**{"allowed_scope": ["**"]} | execution)
    return list(harness_files(rules, [check], lambda path: files.get(path, ""), files))


@pytest.mark.parametrize(
    ("execution", "protected"),
    [
        ({"allowed_scope": ["*.py"]}, ["check.py"]),
        ({"allowed_scope": ["check.py", "calc.py"]}, ["check.py"]),
        ({"allowed_scope": ["check.py"]}, []),
        ({"allowed_scope": ["*.py"], "editable_tests": ["check.py"]}, []),
    ],
)
def test_only_the_contracts_fields_let_a_check_script_change(execution, protected):
    assert harness("python check.py", {"check.py": CHECK}, **execution) == protected


@pytest.mark.parametrize(
    ("script", "text", "judges"),
    [
        ("go.sh", "python calc.py | diff - want", True),
        ("go.sh", '[ "$(python calc.py)" = 5 ]', True),
        ("go.sh", "python calc.py | grep -Fq 5", True),
        ("go.sh", "python -m pytest", True),
        ("go.sh", "# Shows the diff of two sums.\npython calc.py", False),
        ("go.py", "import calc\nassert calc.add(2, 3) == 5\n", True),
        ("go.py", "import pytest\npytest.main()\n", True),
        ("go.py", "import calc\nprint(calc.add(2, 3))\n", False),
        ("go.py", "import calc, sys\nif len(sys.argv) > 3:\n    sys.exit(2)\nprint(calc.add(2, 3))\n", False),
        ("go.py", '"""Call pytest.main to\nassert things."""\nimport calc\n', False),
        ("go", "#!/usr/bin/env python3\nimport calc\nif __name__ == '__main__':\n    assert calc.add(2, 3)\n", True),
        ("go.js", "const assert = require('node:assert');\nassert.ok(require('./calc'));\n", True),
        ("go.js", "import { test } from 'node:test';\ntest('a', () => {});\n", True),
    ],
)
def test_a_script_of_any_name_is_protected_if_it_judges(script, text, judges):
    assert harness(f"./{script}", {script: text}) == ([script] if judges else [])


@pytest.mark.parametrize(
    ("command", "config"),
    [
        ("NODE_OPTIONS='--import ./boot.js' node --test", {}),
        ("node -r ./boot --test", {}),
        ("vitest", {"vite.config.ts": "const a = [resolve(__dirname, 'boot.js')]; f({test: {setupFiles: a}})"}),
        ("jest", {"package.json": '{"jest": {"setupFilesAfterEnv": ["<rootDir>/boot.js"]}}'}),
        ("jest --config ci/jest.js", {"ci/jest.js": "module.exports = {globalSetup: '../boot.js'}"}),
    ],
)
def test_a_file_that_the_runner_preloads_is_protected(command, config):
    assert "boot.js" in harness(command, {"boot.js": ""} | config)


def test_a_set_up_file_in_a_comment_is_not_protected():
    assert harness("vitest", {"boot.js": "", "vitest.config.js": "// setupFiles: ['./boot.js']"}) == []
