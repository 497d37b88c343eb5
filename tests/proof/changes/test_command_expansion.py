import json
import random

import pytest

from geness.proof.changes.command_expansion import ExpandedCommand, paths_in
from geness.proof.changes.config_sections import changed_settings


def scripts(**bodies):
    return json.dumps({"scripts": bodies})


PROJECT = {
    "check.py": "assert True\n",
    "src/shop/__main__.py": "print()\n",
    "Makefile": "PY = python3\nall: $(PARTS)\nPARTS = judge\njudge: check.py\n\t@$(PY) $<\nrun:\n\t$(MAKE) -C web\n",
    "web/Makefile": "serve:\n\tnode app.js\n",
    "package.json": scripts(pretest="node build.js", test="run-s unit:*", **{"unit:a": "tsx a.ts"}),
    "web/package.json": scripts(test="node judge.js"),
    "scripts/all": '#!/usr/bin/env bash\ncd "$(dirname "$0")"\npython inner.py\n',
    "tool.sh": "python calc.py\n",
}


def expand(command, files=PROJECT):
    return ExpandedCommand.of(command, lambda path: files.get(path, ""))


@pytest.mark.parametrize(
    ("command", "executed"),
    [
        ("python check.py in.txt | diff - out.txt", ["check.py"]),
        ("grep -q 'def add' calc.py && cat tool.sh", []),
        ("./bin/sum 2 3", ["bin/sum"]),
        ("/bin/echo check.py", []),
        ("A=1 env -u B C=2 timeout -s KILL 5 python3.12 -u -W error 'my check.py'", ["my check.py"]),
        ("uv run --with rich python check.py", ["check.py"]),
        ("uv run check.py", ["check.py"]),
        ("uv run -m shop", ["src/shop/__main__.py"]),
        ("python -m shop -c calc.py", ["src/shop/__main__.py"]),
        ("python -m pytest calc.py", []),
        ("python -m coverage run check.py", ["check.py"]),
        ("npx -y tsx cli.ts", ["cli.ts"]),
        ("node --require ./boot.js cli.js", ["cli.js"]),
        ("node --check cli.js; sh -n tool.sh", []),
        ("node --test a.js b.js", ["a.js", "b.js"]),
        ("(cd web && node a.js); node b.js", ["web/a.js", "b.js"]),
        ("bash -euo pipefail -c 'sh tool.sh'", ["tool.sh", "calc.py"]),
        ('test "$(python $PWD/calc.py)" = 5', ["calc.py"]),
        ("echo make; echo hi # python check.py", []),
        ("scripts/all", ["scripts/all", "scripts/inner.py"]),
        ("make -j 2", ["check.py"]),
        ("make run", ["web/app.js"]),
        ("npm t", ["build.js", "a.ts"]),
        ("cd docs && pnpm run test", ["build.js", "a.ts"]),
        ("npm test --prefix web", ["web/judge.js"]),
    ],
)
def test_a_file_that_is_run_is_told_from_one_that_is_only_read(command, executed):
    assert list(expand(command).executed_paths) == executed


@pytest.mark.parametrize(
    ("command", "inline"),
    [
        ("python -c 'assert 1' a", [(".py", "assert 1")]),
        ('poetry run python -uc "print(\\"a\\n\\")"', [(".py", 'print("a\\n")')]),
        ("sh -c \"node --eval 'f()'\" && node -p 1", [(".js", "1"), (".js", "f()")]),
        ("true && python - <<'END'\nassert 2\nEND\n", [(".py", "assert 2\n")]),
        ("python check.py -c 1; grep -e a b", []),
    ],
)
def test_inline_code_is_found_with_its_language(command, inline):
    assert list(expand(command).inline_scripts) == inline


def test_every_value_that_a_make_variable_may_have_is_followed():
    makefile = "ifdef CI\nRUN = python a.py\nelse\nRUN = python b.py\nendif\ntest:\nifdef X\n\t$(RUN)\nendif\n"

    assert set(expand("make test", {"Makefile": makefile}).executed_paths) == {"a.py", "b.py"}


def test_paths_are_found_in_options_redirections_and_test_ids():
    found = paths_in('pytest --config=ci.ini tests/a.py::test_b <"my in.txt" >$ROOT/out.txt')

    assert {"ci.ini", "tests/a.py", "my in.txt", "out.txt"} <= set(found)


def test_definitions_that_refer_to_themselves_end():
    doubling = "".join(f"V{number} = $(V{number + 1}) $(V{number + 1})\n" for number in range(12))
    files = {
        "Makefile": f"include Makefile\nA = $(A)\n{doubling}test: test\n\t$(A) $(V0); make test; sh a/loop.sh\n",
        "a/loop.sh": "cd a; sh ../a/loop.sh; npm test",
        "package.json": scripts(test="npm test"),
    }

    assert "a/loop.sh" in expand("make test", files).executed_paths


def test_broken_commands_and_files_raise_nothing():
    pieces = ["make", "npm", "run", "python", "-c", "-m", "-", "--", "env", "cd", "uv", "define", "endef", "ifeq", "A"]
    pieces += [*"\"'`$(){}|&;<>=:#\\\n\t\0é", "||", "<<", "test", "export", "include", "sh", "a.sh", "node"]
    chance = random.Random(1)
    for _ in range(500):
        text = "".join(chance.choice(pieces) + chance.choice(["", " "]) for _ in range(chance.randrange(1, 14)))
        expand(f"make; {text}", {"Makefile": f"test:\n{text}", "a.sh": text, "package.json": text})

        for path in ("package.json", "vite.config.ts", "setup.cfg", "pyproject.toml"):
            assert changed_settings(path, text, text) == ()
