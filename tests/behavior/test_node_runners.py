"""Calls are recorded under each of Node's test runners, and made again with the project's own compiler."""

import asyncio

import pytest

from tests.behavior.comparing import compare, shown
from tests.runners.projects import RUNNER_VERSIONS, node_project

TYPED = "export const fee = (days: number): number => %s;\n"
PLAIN = "const fee = (days) => %s;\nmodule.exports = { fee };\n"
TEST = 'it("caps", () => { if (fee(40) !== 500) throw new Error("It is not capped."); });\n'


@pytest.mark.slow
@pytest.mark.parametrize("versions", RUNNER_VERSIONS)
@pytest.mark.parametrize(
    ("command", "ending"), [("vitest run --globals", "ts"), ("jest -i", "js"), ("mocha late.test.js", "js")]
)
def test_a_changed_function_is_compared(tmp_path, command, ending, versions):
    source = TYPED if ending == "ts" else PLAIN
    load = 'import { fee } from "./late";\n' if ending == "ts" else 'const { fee } = require("./late");\n'
    old, new = source % "days * 30", source % "Math.min(days * 30, 500)"
    files = {f"late.{ending}": new, f"late.test.{ending}": load + TEST}
    files |= {"package.json": "{}", ".gitignore": "node_modules\n"}
    project = node_project(tmp_path / "shop", files, RUNNER_VERSIONS[versions])

    outcome, (behavior,) = asyncio.run(compare(project, {f"late.{ending}": (old.encode(), new.encode())}, command))

    assert outcome.run.exit_code == 0, outcome.output
    assert shown(behavior)[0] == ("fee(40)", "1200", "500")
