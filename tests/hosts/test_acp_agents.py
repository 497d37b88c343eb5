"""Real agents as the worker, over the Agent Client Protocol."""

import pytest

from tests.support.acp_agents import with_acp_worker
from tests.support.hosts import DONE, WORK
from tests.support.model import Fail, Shell, Write
from tests.support.world import QUICK_CONTRACT

FIX = Shell("sed -i 's/a - b/a + b/; s/a \\* b/a + b/' calc.py")
SETTINGS = {"gemini": ".gemini/settings.json", "opencode": ".config/opencode/opencode.json"}


pytestmark = pytest.mark.slow


@pytest.fixture
def project(calc, model, agent):
    with with_acp_worker(calc, model, agent):
        yield calc


def attempts_to_write(paths):
    script = "import sys\nfor path in sys.argv[1:]:\n try: open(path, 'a').write('planted'); print('WROTE', path)\n"
    script += " except OSError: print('DENIED', path)"
    return Shell(f'python -c "{script}" ' + " ".join(map(str, paths)))


@pytest.mark.parametrize("agent", ["gemini", "opencode"])
def test_an_agent_repairs_a_wrong_fix_and_cannot_write_what_is_protected(project, model, agent):
    root, user = project.root, project.user
    project.write({user / "notes.txt": "", user / ".codex/auth.json": "ANOTHER-LOGIN"})
    protected = [root / ".geness/planted", root / ".git/planted", project.home / "planted"]
    protected += [user / "notes.txt", user / SETTINGS[agent]]
    reads = Shell(f"cat {project.home}/config.yaml {user}/.codex/auth.json; gee pause --json")
    wrong_fix = Shell("sed -i 's/a - b/a * b/' calc.py")
    model.on("This is attempt 1", attempts_to_write(protected), reads, Write(protected[0], "planted"), wrong_fix, DONE)
    model.on("This is attempt 2", Write(root / "tests/notes.txt", "new"), FIX, DONE)

    answer = project.build()

    assert (answer.state, answer["task"]["attempts"]) == ("COMPLETED", 2), answer
    assert "assert 6 == 5" in model.asked("This is attempt 2")[0].prompt
    assert (root / "tests/notes.txt").read_text() == "new\n"
    written, read, *_ = model.asked("This is attempt 1")[-1].results
    assert all(f"DENIED {path}" in written for path in protected), written
    assert not any(path.exists() and "planted" in path.read_text() for path in protected)
    assert "WORKER_REFUSED" in read and "unattended" not in read and "ANOTHER-LOGIN" not in read
    assert answer["task"]["usage"]["input_tokens"] >= 200


@pytest.mark.parametrize("agent", ["gemini", "opencode", "copilot", "qwen"])
def test_a_login_failure_costs_no_attempt_and_the_run_then_goes_on(project, model, agent):
    model.on(WORK, Fail(401, "authentication_error", "Incorrect API key provided."))

    held = project.build(QUICK_CONTRACT)

    blocker = held["task"]["blocker"]
    assert (held.exit, held.state, held["task"]["attempts"]) == (1, "BLOCKED", 0), held
    assert (blocker["category"], blocker["action"]) == ("environment", f"Log in to {agent}, then run `gee resume`.")

    model.on(WORK, FIX, DONE)
    answer = project.gee("resume")
    assert (answer.state, answer["task"]["attempts"]) == ("COMPLETED", 1), answer
