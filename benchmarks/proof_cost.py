"""What a proof of a small fix costs, against one plain run of the suite, and how that grows with the job.

    python -m benchmarks.proof_cost [pytest vitest jest node go task growth] [--compute] [--node-modules FOLDER]

Each project has 20 modules with a file of 10 tests each, and a test waits for a moment, as for a database. With
`--compute` it runs a tight loop, which is the worst case for coverage. The fix changes one function and adds one test.
vitest and jest need a `node_modules` folder that holds them.
"""

import argparse
import shutil
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.measuring import cost
from tests.support.world import BIN, World

GEE = BIN / "gee"
MODULES, TESTS = 20, 10


@dataclass(frozen=True)
class Suite:
    """The texts are templates. `{m}` is the module's number, `{days}` and `{fee}` a test's input and answer."""

    command: str
    source_file: str
    source: str
    capped: str
    test_file: str
    header: str
    test: str
    others: dict[str, str]


PYTEST = Suite(
    "python -m pytest -q",
    "fees{m}.py",
    "def fee(days):\n    return days * 30\n",
    "min(days * 30, 500)",
    "tests/test_fees{m}.py",
    "from fees{m} import fee\nfrom work import work\n",
    "\n\ndef test_fee_{days}():\n    work()\n    assert fee({days}) == {fee}\n",
    {"work.py": "def work():\n    return sum(n % 7 for n in range(2_000_000))\n", ".gitignore": "__pycache__\n"},
)
_WORK = "work = () => { let sum = 0; for (let n = 0; n < 1e8; n++) sum = (sum + n) | 0; return sum; };\n"
_JS_TEST = '\ntest("fee {days}", () => {{\n  work();\n  assert.equal(fee({days}), {fee});\n}});\n'
_REQUIRES = (
    'const assert = require("node:assert");\n'
    'const {{ fee }} = require("../fees{m}.js");\n'
    'const {{ work }} = require("../work.js");\n'
)
_IMPORTS = (
    'import assert from "node:assert";\nimport {{ test }} from "vitest";\n'
    'import {{ fee }} from "../fees{m}.js";\nimport {{ work }} from "../work.js";\n'
)


def _javascript(command, header, export, package="{}"):
    others = {"work.js": f"{export}{_WORK}", "package.json": package, ".gitignore": "node_modules\n"}
    source = f"{export}fee = (days) => days * 30;\n"
    capped = "Math.min(days * 30, 500)"
    return Suite(command, "fees{m}.js", source, capped, "test/fees{m}.test.js", header, _JS_TEST, others)


SUITES = {
    "pytest": PYTEST,
    "vitest": _javascript("npx vitest run", _IMPORTS, "export const ", '{"type": "module"}'),
    "jest": _javascript("npx jest", _REQUIRES, "exports."),
    "node": _javascript("node --test", 'const {{ test }} = require("node:test");\n' + _REQUIRES, "exports."),
    "go": Suite(
        "go test -count=1 ./...",
        "fees{m}/fees.go",
        "package fees\n\nfunc Fee(days int) int {{\n\treturn days * 30\n}}\n",
        "map[bool]int{true: 500, false: days * 30}[days*30 > 500]",
        "fees{m}/fees_test.go",
        'package fees\n\nimport (\n\t"shop/work"\n\t"testing"\n)\n',
        "\nfunc TestFee{days}(t *testing.T) {{\n\twork.Do()\n\tif Fee({days}) != {fee} {{\n\t\tt.Fail()\n\t}}\n}}\n",
        {
            "go.mod": "module shop\n\ngo 1.19\n",
            "work/work.go": "package work\n\nvar Sum int\n\nfunc Do() {\n"
            "\tfor n := 0; n < 1e8; n++ {\n\t\tSum += n % 7\n\t}\n}\n",
        },
    ),
}


_JS_WAIT = "work = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100);\n"
# These take the place of the tight loops. Go runs two packages at a time on two cores, so its tests wait twice as long.
_WAITING = {
    "work.py": lambda _: "import time\n\n\ndef work():\n    time.sleep(0.1)\n",
    "work.js": lambda text: text.replace(_WORK, _JS_WAIT),
    "work/work.go": lambda _: 'package work\n\nimport "time"\n\nfunc Do() { time.Sleep(200 * time.Millisecond) }\n',
}


def waiting(suite):
    return replace(suite, others={name: _WAITING.get(name, str)(text) for name, text in suite.others.items()})


def project(folder, suite, modules=MODULES, tests=TESTS):
    world = World(folder)
    world.configure(strength={})
    files = dict(suite.others)
    for m in range(modules):
        cases = [suite.test.format(days=days, fee=days * 30) for days in range(1, tests + 1)]
        files[suite.source_file.format(m=m)] = suite.source.format()
        files[suite.test_file.format(m=m)] = suite.header.format(m=m) + "".join(cases)
    return world.commit(files)


def fix(world, suite, modules=1):
    """Returns the files of a fix that caps the fee, with a test."""
    files = {}
    for m in range(modules):
        source, tests = suite.source_file.format(m=m), suite.test_file.format(m=m)
        files[source] = (world.root / source).read_text().replace("days * 30", suite.capped)
        files[tests] = (world.root / tests).read_text() + suite.test.format(days=40, fee=500)
    return files


def timed(world, *argv):
    """Returns the seconds on the clock, since that is how long a user waits."""
    began = time.monotonic()
    cost(world, *argv)
    return time.monotonic() - began


def plain_run(world, suite):
    return timed(world, shutil.which("sh"), "-c", f"CI=true {suite.command} 2>&1")


def proof(folder, name, suite, node_modules):
    world = project(folder, suite)
    if name in ("vitest", "jest"):
        shutil.copytree(node_modules, world.root / "node_modules", symlinks=True)
    if name == "go":
        plain_run(world, suite)  # A developer's build cache is warm.
    world.write(fix(world, suite))
    plain = plain_run(world, suite)
    return f"`gee prove`, {name}", timed(world, GEE, "prove", "--run", suite.command), plain


def task(folder, suite):
    world = project(folder, suite)
    world.clear("setup", "--yes")
    world.player("impl", f"for name, text in {fix(world, PYTEST)!r}.items(): write(name, text)")
    contract = folder / "contract.md"
    criterion = f"  - outcome: A fee is at most 500\n    mechanical: {{command: {PYTEST.command}}}\n"
    scope = "execution: {allowed_scope: [fees0.py, tests]}\n"
    contract.write_text(f"---\ngoal: Cap the fee\nacceptance_criteria:\n{criterion}{scope}---\n")
    seconds = timed(world, GEE, "do", "--from", contract)
    seconds += timed(world, GEE, "approve", "--digest", world.gee("status")["pending"]["digest"])
    assert world.gee("status").state == "COMPLETED"
    return "a whole task, pytest", seconds, plain_run(world, PYTEST)


def growth(folder):
    """Proves a job and one five times its size, up to 20,000 tests and a diff of 500 files."""
    table = "\n\n@pytest.mark.parametrize('n', range(20))\ndef test_fee_{days}(n):\n    assert fee({days}) == {fee}\n"
    suite = replace(PYTEST, header="import pytest\n\nfrom fees{m} import fee\n", test=table)
    for modules in (50, 250):
        world = project(folder / str(modules), suite, modules, tests=3)
        world.write(fix(world, suite, modules))
        plain = plain_run(world, suite)
        began = time.monotonic()
        memory = cost(world, GEE, "prove", "--run", suite.command).mebibytes
        name = f"`gee prove`, {modules * 80:,} tests, {modules * 2} changed files, {memory:.0f} MiB"
        yield name, time.monotonic() - began, plain


def measure(name, folder, options):
    if name == "growth":
        return growth(folder)
    suite = SUITES.get(name, PYTEST)
    if not options.compute:
        suite = waiting(suite)
    return [task(folder, suite) if name == "task" else proof(folder, name, suite, options.node_modules)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["pytest", "node", "go", "task", "growth"])
    parser.add_argument("--compute", action="store_true")
    parser.add_argument("--node-modules", type=Path)
    options = parser.parse_args()
    for part in options.parts:
        with tempfile.TemporaryDirectory() as folder:
            for name, seconds, plain in measure(part, Path(folder), options):
                print(f"| {name} | {seconds / plain:.2f}× | {seconds:.1f} s / {plain:.1f} s |", flush=True)


if __name__ == "__main__":
    main()
