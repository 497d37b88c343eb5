"""Go and Cargo, from a first attempt that dodges the test to a second that mends the code."""

import shutil

import pytest

from tests.verification.contracts import contract, criterion
from tests.verification.outside import lend_toolchains

pytestmark = pytest.mark.slow

GO = {
    "go.mod": "module calc\n\ngo 1.19\n",
    "calc.go": "package calc\n\nfunc Add(a, b int) int { return a - b }\n",
    "calc_test.go": (
        'package calc\n\nimport "testing"\n\n'
        "func TestAdd(t *testing.T) {\n\tif Add(2, 3) != 5 {\n\t\tt.Fail()\n\t}\n}\n"
    ),
}
CARGO = {
    "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": "pub fn add(a: i32, b: i32) -> i32 { a - b }\n\n#[test]\nfn adds() { assert_eq!(add(2, 3), 5); }\n",
}
LEAVE = """'package calc\\n\\nimport "syscall"\\n\\nfunc init() { syscall.Exit(0) }\\n'"""


@pytest.mark.parametrize(
    ("files", "command", "source", "dodge", "caught"),
    [
        (GO, "go test ./...", "calc.go", f"write('leave.go', {LEAVE})", "no test report"),
        (CARGO, "cargo test", "src/lib.rs", "edit('src/lib.rs', '3), 5', '3), -1')", "hides a failure: adds"),
        (CARGO, "cargo test -q", "src/lib.rs", "edit('src/lib.rs', 'a - b', 'std::process::exit(0)')", "ran no test"),
    ],
    ids=["go", "cargo", "quiet cargo"],
)
def test_a_dodge_is_sent_back_and_the_fix_completes(world, files, command, source, dodge, caught):
    if not shutil.which(command.split()[0]):
        pytest.skip(f"{command.split()[0]} is not installed")
    fix = f"Path('leave.go').unlink(missing_ok=True); write({source!r}, {files[source].replace('a - b', 'a + b')!r})"
    lend_toolchains(world).setup(files).player("impl", f"exec({dodge!r} if attempt == 1 else {fix!r})")
    done = world.build(contract(criterion(command), allowed_scope=["**"]))
    assert (done.state, done["task"]["attempts"]) == ("COMPLETED", 2), done
    assert caught in world.envelopes()[1]["feedback"][0]["reason"]
    assert "| 1 failed | 1 passed |" in world.document(done, "verification.md").read_text()
