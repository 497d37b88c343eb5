"""What a check can reach, and acting checks against a real service."""

import socket

import pytest

from tests.support.world import CALC, FIX
from tests.verification.contracts import FIXED, confined, contract, criterion, verdicts

SERVER = """\
import os, socket
from calc import add

with socket.create_server(("127.0.0.1", int(os.environ["GENESS_PORT"]))) as server:
    while True:
        with server.accept()[0] as client:
            client.sendall(b"sum %d" % add(20, 22))
"""


def call(port="$GENESS_PORT", then=".recv(99)"):
    return f"""python -c "import socket; print(socket.create_connection(('127.0.0.1', {port})){then})" """


def served(start="python server.py", ready=None):
    service = {"start": start, "ready": ready or call()}
    return criterion(acting={"command": call(), "expect": "sum 42", "service": service})


def tried(world, *commands, **rules):
    """Returns the commands that succeed as checks."""
    optional = [criterion(command, outcome=command, required=False) for command in commands]
    done = world.player("impl", FIX).build(contract(criterion(), *optional, **rules))
    assert done.state == "COMPLETED", done
    return [command for command, verdict in zip(commands, verdicts(done)[1:], strict=True) if verdict == "PASS"]


@pytest.fixture
def neighbour():
    """The port of somebody else's service."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server.getsockname()[1]


@confined
def test_a_check_writes_only_to_the_tree_temp_caches_and_what_the_contract_grants(calc):
    (calc.user / "notes").mkdir()
    allowed = ["touch note.log", "mktemp", "touch ~/.cache/x", "touch ~/granted/x", "touch ~/x"]
    refused = ["touch ~/notes/x", "touch .git/x", "touch .geness/x", "touch $GENESS_HOME/x"]
    assert tried(calc, *allowed, *refused, writable=["~/granted"]) == allowed
    assert (calc.user / "granted/x").exists()
    assert not (calc.user / "x").exists()


@confined
def test_a_chosen_cache_can_be_written_though_no_folder_above_it_exists_yet(calc):
    calc.env["GOCACHE"] = str(calc.user / "fast/caches/go")
    assert tried(calc, "touch $GOCACHE/x", "touch ~/fast/x") == ["touch $GOCACHE/x"]


@confined
def test_a_check_sees_neither_the_state_nor_a_models_key(calc):
    calc.env |= {"OPENAI_API_KEY": "dummy-key", "ANTHROPIC_API_KEY": "dummy-key", "COLOUR": "green"}
    (calc.user / ".codex").mkdir()
    (calc.user / ".codex/auth.json").write_text("dummy-key")
    hidden = ["cat $GENESS_HOME/config.yaml", "env | grep -q 'dummy[-]key'", "grep -q dummy ~/.codex/auth.json"]
    assert tried(calc, *hidden, "test $COLOUR = green") == ["test $COLOUR = green"]


@confined
@pytest.mark.parametrize("network", [False, True])
def test_a_check_has_only_its_own_loopback_unless_the_contract_grants_the_network(calc, neighbour, network):
    assert bool(tried(calc, call(neighbour, ""), network=network)) == network


def test_with_the_sandbox_off_the_report_says_so(calc):
    calc.configure(sandbox="off")
    assert tried(calc, "touch ~/x") == ["touch ~/x"]
    assert "No sandbox" in calc.document(calc.gee("status"), "verification.md").read_text()


def test_a_required_sandbox_that_is_missing_runs_no_check(calc):
    calc.approve(calc.submit(contract(criterion(f"touch ran; {FIXED}"))))
    calc.configure(sandbox="required")
    (calc.folder / "bin/bwrap").unlink(missing_ok=True)
    held = calc.gee("plan")
    assert held.exit == 1
    assert "sandbox" in held.said
    assert not (calc.root / "ran").exists()


@pytest.mark.parametrize("sandbox", ["auto", "off"])
def test_a_service_is_started_probed_and_stopped(world, sandbox):
    world.configure(sandbox=sandbox)
    done = world.setup(CALC | {"server.py": SERVER}).player("impl", FIX).build(contract(served()))
    assert done.state == "COMPLETED"
    assert 'did not print "sum 42"' in world.document(done, "verification.md").read_text()
    assert world.strays() == []


def test_a_service_that_the_change_broke_goes_back_with_its_own_output(world):
    worker = f"{FIX}; edit('calc.py', 'def add', 'def plus') if attempt == 1 else edit('calc.py', 'plus', 'add')"
    done = world.setup(CALC | {"server.py": SERVER}).player("impl", worker).build(contract(served()))
    (feedback,) = world.envelopes()[1]["feedback"]
    assert "its service never became ready" in feedback["reason"]
    assert "cannot import name 'add'" in feedback["output"]
    assert done.state == "COMPLETED"


def test_a_service_that_answers_before_it_is_started_is_somebody_elses(calc, neighbour):
    held = calc.plan(contract(served("sleep 60", ready=call(neighbour, "")), network=True))
    assert held["code"] == "PREFLIGHT_HOLD"
    assert "somebody else's" in held.said
