"""A failure that the sandbox causes is told from a failure of the code, before any attempt is spent."""

import socket

import pytest

from geness.process.sandbox_policy import SandboxPolicy
from geness.process.seatbelt import seatbelt_profile
from geness.proof.running.denials import DenialFinder
from tests.support.world import FIX, TEST_CLASS, UNITTEST, UNITTEST_CALC
from tests.verification.contracts import FIXED, confined, contract, criterion, reason

WRITES = f"""from pathlib import Path
{TEST_CLASS}    def test_writes(self):
        (Path.home() / ".shop/log").write_text("")
"""
CONNECTS = f"""import socket
{TEST_CLASS}    def test_connects(self):
        socket.create_connection(("127.0.0.1", PORT)).close()
"""


@pytest.fixture
def database():
    """The port of a server on the machine's own loopback."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server


def port_of(server):
    return server.getsockname()[1]


def was_reached(server):
    server.setblocking(False)
    try:
        server.accept()[0].close()
    except BlockingIOError:
        return False
    return True


@pytest.mark.slow
@confined
def test_preflight_names_the_sandbox_and_offers_all_that_the_checks_need_in_one_question(world, database):
    (world.user / ".shop").mkdir()
    connects = CONNECTS.replace("PORT", str(port_of(database)))
    world.setup(UNITTEST_CALC | {"tests/test_log.py": WRITES, "tests/test_db.py": connects})
    held = world.player("impl", FIX).plan(contract(criterion(UNITTEST)))

    assert (held["code"], held["pending"]["kind"]) == ("PREFLIGHT_HOLD", "proposal")
    assert "The sandbox (bubblewrap) kept" in held.said
    assert held["proposals"][0]["edits"] == ["execution.network: true", 'execution.writable: ["~/.shop"]']
    assert not was_reached(database)
    assert list((world.user / ".shop").iterdir()) == []
    assert world.envelopes() == []

    world.approve(held)
    done = world.approve(world.clear("plan"))
    assert (done.state, done["task"]["attempts"]) == ("COMPLETED", 1)


@confined
def test_git_lfs_gets_its_store_and_no_more_of_gits_folder(world):
    """The filter stands in for Git LFS, whose own writes each file that Git asks about to `.git/lfs/tmp`."""
    world.setup(UNITTEST_CALC | {".gitattributes": "*.bin filter=lfs\n", "model.bin": "1"})
    world.git("config", "filter.lfs.clean", "mkdir -p $PWD/.git/lfs/tmp && cat")
    world.git("config", "filter.lfs.required", "true")
    check = criterion(f"git hash-object model.bin && ! touch .git/hooks/x 2>/dev/null && {FIXED}")
    held = world.player("impl", FIX).plan(contract(check))
    assert held["proposals"][0]["edits"] == ['execution.writable: [".git/lfs"]']
    world.approve(held)
    assert world.approve(world.clear("plan")).state == "COMPLETED"


@confined
def test_the_offer_can_be_turned_down_where_the_write_is_the_bug(world):
    (world.user / ".shop").mkdir()
    world.setup({"calc.sh": "touch ~/.shop/log\n"}).player("impl", "write('calc.sh', 'true')")
    held = world.plan(contract(criterion("sh calc.sh"), allowed_scope=["calc.sh"]))
    assert held["pending"]["kind"] == "proposal"
    world.gee("reject")
    assert world.approve(world.clear("plan")).state == "COMPLETED"


@confined
def test_a_test_that_the_sandbox_stops_is_no_known_failure_of_a_guard(world):
    (world.user / ".shop").mkdir()
    world.setup(UNITTEST_CALC | {"tests/test_log.py": WRITES})
    guard = criterion(UNITTEST, outcome="Nothing breaks", baseline="passes")
    held = world.player("impl", FIX).plan(contract(criterion(), guard))
    assert held["proposals"][0]["edits"] == ['execution.writable: ["~/.shop"]']
    world.approve(held)
    assert world.approve(world.clear("plan")).state == "COMPLETED"


@confined
def test_a_denial_that_comes_with_the_work_is_named_in_the_failure(unittest_calc):
    (unittest_calc.user / ".shop").mkdir()
    unittest_calc.player("impl", f"{FIX}; write('tests/test_log.py', {WRITES!r})")
    held = unittest_calc.build(contract(criterion(UNITTEST), retry={"max_successors": 0}))
    assert "test_writes failed, and the sandbox kept it from writing to ~/.shop" in reason(held)


@pytest.fixture
def home(tmp_path, monkeypatch):
    for folder in ("user/.shop/data", "user/.state", "user/code/shop/.git"):
        (tmp_path / folder).mkdir(parents=True)
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    return tmp_path / "user"


def denials(home, output, kind="bubblewrap", network=False, has_service=False):
    root = home / "code/shop"
    policy = SandboxPolicy(writable=(root,), read_only=(root / ".git",), hidden=(home / ".state",), network=network)
    found = DenialFinder(root, kind, policy, has_service).find(output)
    return [(denial.needs, denial.folder) for denial in found]


@pytest.mark.parametrize(
    ("line", "folder"),
    [
        ("E   OSError: [Errno 30] Read-only file system: '{}/.shop/data/a b.db'", "~/.shop/data"),
        ("Error: EROFS: read-only file system, mkdir '{}/.shop/new/deep'", "~/.shop"),
        ("/bin/sh: 1: cannot create {}/.shop/log: Read-only file system", "~/.shop"),
        ("java.io.FileNotFoundException: {}/.shop/log (Read-only file system)", "~/.shop"),
        ("Error cleaning Git LFS object: open {}/code/shop/.git/lfs/tmp/1: read-only file system", ".git/lfs"),
        ("touch: cannot touch ‘{}/.shoprc’: Read-only file system", "~/.shoprc"),
        ("touch: cannot touch '{}/code/beside': Read-only file system", None),
        ("touch: cannot touch '{}/.state/config.yaml': Read-only file system", None),
        ("touch: cannot touch '.git/hooks/pre-commit': Read-only file system", None),
        ("touch: cannot touch '/dev/.real/0a/x': Read-only file system", None),
        ("touch: cannot touch '/x': Read-only file system", None),
        ("sqlite3.OperationalError: attempt to write a readonly database", None),
    ],
)
def test_a_denied_write_names_a_folder_only_if_that_opens_nothing_of_gits_or_of_genesss(home, line, folder):
    assert denials(home, line.format(home)) == [("writable", folder)]


def test_seatbelts_error_counts_only_with_a_path_that_it_closes(home):
    line = "PermissionError: [Errno 1] Operation not permitted: '{}'"
    assert denials(home, line.format(home / ".new/log"), "seatbelt") == [("writable", "~/.new")]
    assert denials(home, line.format(home / "code/shop/log"), "seatbelt") == []
    assert denials(home, line.format(home / ".new/log")) == []


def test_seatbelt_opens_an_exception_after_it_closes_the_folder_around_it(home):
    profile = seatbelt_profile(SandboxPolicy(read_only=(home / ".shop",), exceptions=(home / ".shop/data",)))
    assert profile.index(f'(deny file-write* (subpath "{home}/.shop"))') < profile.index(f'"{home}/.shop/data"')


@pytest.mark.parametrize(
    "line",
    [
        "Error: connect ECONNREFUSED 127.0.0.1:{}",
        'connection to server at "localhost" (127.0.0.1), port {} failed: Connection refused',
        "HTTPConnectionPool(host='localhost', port={}): [Errno 111] Connection refused",
        "curl: (7) Failed to connect to localhost port {} after 0 ms: Couldn't connect to server",
    ],
)
def test_a_refused_connection_is_the_sandboxs_doing_only_if_that_port_is_open_outside(home, database, line):
    output = line.format(port_of(database))
    assert denials(home, output) == [("network", None)]
    assert denials(home, output, network=True) == []
    assert denials(home, output, "seatbelt") == []
    database.close()
    assert denials(home, output) == []


def test_an_error_that_names_no_port_is_not_blamed_on_the_sandbox_if_the_check_brings_its_own_server(home):
    assert denials(home, "<urlopen error [Errno 111] Connection refused>") == [("network", None)]
    assert denials(home, "<urlopen error [Errno 111] Connection refused>", has_service=True) == []
    assert denials(home, "gaierror: Temporary failure in name resolution", has_service=True) == [("network", None)]
