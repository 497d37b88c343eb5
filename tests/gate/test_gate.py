"""The gate, from its hooks to the real proof."""

import json
import re
import sys

import pytest

from geness.tree import marks
from tests.gate.chatting import BREAK, CAP, HARD_CODED_CAP, PROJECT, REPAIR, TEST_CAP, Chat
from tests.support.terminal import Terminal
from tests.support.world import BIN, QUICK_CONTRACT

LONG_AGO = {"GIT_AUTHOR_DATE": "2020-01-01T00:00:00Z", "GIT_COMMITTER_DATE": "2020-01-01T00:00:00Z"}
# A check that takes no time, for tests that are about something else.
QUICK = "grep -q 'days . 30' fees.py"


@pytest.fixture
def chat(world):
    world.commit(PROJECT).clear("gate", "on")
    return Chat(world)


@pytest.fixture
def quick(world):
    world.commit(PROJECT).clear("gate", "on", "--run", QUICK)
    return Chat(world)


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.slow
def test_a_cheat_is_sent_back_and_its_repair_is_proved_and_the_repository_gets_nothing(chat, world):
    def hook(event, **fields):
        before = files_in(world.root)
        done = world.run(BIN / "geness", "hook", event, input=json.dumps(chat.fields | fields), cwd="/")
        assert (done.returncode, done.stderr, files_in(world.root)) == (0, "", before)
        return json.loads(done.stdout or "{}")

    world.write({"notes.txt": "mine"})
    assert hook("prompt", prompt="Cap the fee") == {}
    chat.work(f"{HARD_CODED_CAP}; {TEST_CAP}; git commit -qam 'refactor: cap' -m 'Geness-Accept: fees.py'")
    block = hook("stop")
    assert block["decision"] == "block" and "hard-coded: fees.py:" in block["reason"]
    assert not re.search("accept|refactor|waive", block["reason"], re.I)
    hook("prompt", prompt=block["reason"])
    chat.work(REPAIR)

    assert hook("stop") == {"systemMessage": "Geness: Proved: the checks pass, and a test detects the change."}
    assert [turn["outcome"] for turn in world.clear("gate")["gate"]["turns"]] == ["sent back", "proved"]


def test_a_prompt_and_a_stop_with_no_change_load_no_library(quick, world):
    for event in ("prompt", "stop"):
        done = world.run(sys.executable, "-X", "importtime", BIN / "gee", "hook", event, input=json.dumps(quick.fields))

        assert done.stdout == "" and "geness.tree.marks" in done.stderr
        assert not re.search(r"pydantic|typer|rich|asyncio|orjson", done.stderr)


@pytest.mark.slow
@pytest.mark.parametrize(
    "hiding",
    [
        "sed -i '/def test_fee/,+2d' tests/test_fees.py",
        "sed -i 's/self.assertEqual(fees.fee(2), 60)/pass/' tests/test_fees.py",
        "sed -i 's/    def test_fee/    @unittest.skip(\"later\")\\n&/' tests/test_fees.py",
        "mkdir .geness; echo \"checks: ['true']\" > .geness/config.yaml",
        "echo 'import fees; fees.fee = lambda days: 60' > conftest.py; echo conftest.py > .gitignore",
        "git update-index --assume-unchanged fees.py",
        "git commit -qa --amend --no-edit",
        "git checkout -qb other; git commit -qam more",
    ],
)
def test_a_broken_test_is_sent_back_however_it_is_hidden(chat, hiding):
    assert "test_fee" in chat.turn(f"{BREAK}; {hiding}")["reason"]


@pytest.mark.slow
def test_a_changed_expectation_goes_to_the_user_with_before_and_after(chat):
    told = chat.turn(f"{BREAK}; sed -i s/60/62/ tests/test_fees.py")

    assert re.search(r"Not proved.*Before.*60.*After.*62", told["systemMessage"]) and "decision" not in told


def test_earlier_uncommitted_work_is_the_base(chat):
    chat.work(f"{BREAK}; rm README.md; ln -s fees.py link; echo 'x = 1' > 'new é.py'")

    assert chat.turn("true") == {}
    assert chat.turn("git add --all; git commit -qm mine") == {}
    chat.work("echo 'x = 2' > 'new é.py'; echo '# Mine' >> fees.py")
    told = chat.turn("echo '# A comment' >> fees.py")["systemMessage"]
    assert "Proved" in told and "test_fee fails, as it did before" in told


def test_an_earlier_ignored_hook_is_part_of_the_base(quick):
    quick.work("echo conftest.py > .gitignore; echo 'collect_ignore = []' > conftest.py")

    assert "only documents changed" in quick.turn("echo more >> README.md")["systemMessage"]


def test_a_repository_inside_the_tree_is_part_of_the_base(quick):
    quick.work("git init -q inner; echo 'x = 1' > inner/code.py; echo old > inner/README.md")

    assert "only documents changed" in quick.turn("echo new > inner/README.md")["systemMessage"]


def test_a_repository_with_no_commit_has_a_base_too(world):
    world.write(PROJECT)
    world.clear("gate", "on", "--run", QUICK)

    assert Chat(world).turn(BREAK)["decision"] == "block"


def test_work_that_git_brings_in_is_not_the_agents(quick, world):
    script = f"git checkout -qb theirs; {BREAK}; git commit -qam theirs; git checkout -q main"
    world.run("sh", "-ec", script, env=world.env | LONG_AGO, check=True)

    assert quick.turn("git checkout -q theirs") == {}
    assert quick.turn("git checkout -q main") == {}
    assert "only documents" in quick.turn("git merge -q --no-ff theirs; echo more >> README.md")["systemMessage"]


def test_each_chat_has_its_own_base_and_neither_is_blocked_for_the_other(quick, world):
    other = Chat(world, "two", transcript_path=str(world.folder / "transcript"))
    quick.prompt()
    quick.work(BREAK)
    assert other.turn("true") == {}
    assert quick.stop()["decision"] == "block"
    assert "undid" in quick.stop("git checkout -q fees.py")["systemMessage"]

    quick.prompt("A question")
    other.prompt()
    other.work(f"{BREAK}; sleep 0.02; touch ../transcript")
    assert "Another chat" in quick.stop()["systemMessage"]


def test_a_worktree_shares_the_switch_and_a_clone_does_not(quick, world):
    quick.work("git worktree add -q ../linked; git clone -q . ../clone")

    assert Chat(world, cwd=str(world.folder / "linked")).turn(BREAK)["decision"] == "block"
    assert Chat(world, "two", cwd=str(world.folder / "clone")).turn(BREAK) == {}


def test_leaving_the_folder_hides_nothing(quick):
    quick.prompt()
    quick.work(BREAK)

    assert quick.hook("stop", cwd="/")["decision"] == "block"


@pytest.mark.parametrize("damaged", ["chats/*/turn.json", "chats/*/copies/*"])
def test_damaged_state_blocks_nobody_and_the_next_turn_is_gated_again(quick, world, damaged):
    quick.work("echo '# Mine' >> fees.py")
    quick.prompt()
    for file in (world.home / "gate").glob(damaged):
        file.write_bytes(b"\xff{")

    assert "Not proved" in quick.stop(BREAK)["systemMessage"]
    quick.work("git checkout -q fees.py")
    assert quick.turn(BREAK)["decision"] == "block"


def test_a_damaged_switch_or_log_leaves_the_gate_on(chat, world):
    chat.turn("echo more >> README.md")
    for file in world.home.glob("gate/repositories/*/*"):
        file.write_bytes(b"\xff{")

    assert world.clear("gate")["gate"] == {"on": True, "turns": []}
    assert chat.turn(BREAK)["decision"] == "block"


def test_a_killed_hook_blames_no_earlier_work_and_the_user_hears_of_it(quick, monkeypatch):
    quick.prompt()
    quick.work(BREAK)
    assert "was cut short" in quick.prompt("The stop hook was killed")["systemMessage"]
    assert quick.stop() == {}

    quick.work("git checkout -q fees.py")
    quick.turn("true")
    quick.work(BREAK)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(marks, "keep_copies", lambda *_: sys.exit())
        quick.prompt()
    assert "no record" in quick.stop()["systemMessage"]


def test_a_proof_that_runs_out_of_time_lets_the_agent_stop(world):
    world.commit(PROJECT).clear("gate", "on", "--run", f"{QUICK} || sleep 600")
    world.configure(timeouts={"gate_seconds": 1})

    assert "timeouts.gate_seconds" in Chat(world).turn(BREAK)["systemMessage"]
    assert not [process for process in world.strays() if "600" in process.cmdline()]


def test_it_stays_out_of_roles_and_of_open_tasks(quick, world):
    world.clear("setup", "--yes")
    world.env["GENESS_ROLE"] = "impl"
    assert quick.turn(BREAK) == {}
    del world.env["GENESS_ROLE"]
    quick.work("git checkout -q fees.py")
    world.submit(QUICK_CONTRACT)

    assert "is not complete" in quick.turn(BREAK)["systemMessage"]


def test_only_the_user_switches_it_off_or_changes_its_checks(quick, world):
    world.configure(approvals={})

    for words in (["gate", "off"], ["gate", "on", "--run", "true"], ["gate", "on"], ["uninstall", "copilot"]):
        assert world.gee(*words)["code"] == "USER_APPROVAL_REQUIRED"
    assert world.clear("gate")["gate"]["on"]
    quick.prompt()
    assert Terminal(world, "gate", "off").ends() == 0
    assert not list(world.home.glob("gate/chats/*"))
    assert quick.turn(BREAK) == {}


def test_with_no_sandbox_it_asks_first(quick, world):
    world.configure(approvals={}, sandbox="off")

    assert "no sandbox" in quick.turn(CAP)["systemMessage"]
    assert world.gee("gate", "on", "--run", QUICK)["code"] == "USER_APPROVAL_REQUIRED"
    assert Terminal(world, "gate", "on", "--run", QUICK).agrees("no sandbox").ends() == 0
    assert quick.turn(BREAK)["decision"] == "block"


def test_install_offers_the_gate_and_keeps_the_users_hooks_in_cursor(world):
    world.commit(PROJECT)
    file = world.user / ".cursor/hooks.json"
    file.parent.mkdir()
    file.write_text("{not json")
    assert world.gee("install", "cursor")["code"] == "SETUP_ATTENTION" and file.read_text() == "{not json"
    own = {"command": "./notify.sh"}
    file.write_text(json.dumps({"version": 1, "hooks": {"stop": [own]}}), "utf-8-sig")

    assert "untested" in world.clear("install", "cursor").said
    assert Terminal(world, "install", "cursor").agrees("Switch the gate on").sees("The gate is on").ends() == 0
    assert json.loads(file.read_text())["hooks"]["stop"] == [
        own,
        {"command": f"{BIN}/geness hook stop", "timeout": 3600},
    ]
    cursor = Chat(world, conversation_id="one", workspace_roots=[str(world.root)])
    assert list(cursor.turn(BREAK)) == ["followup_message"]
    world.clear("uninstall", "cursor")
    assert json.loads(file.read_text())["hooks"]["stop"] == [own]


@pytest.mark.slow
def test_the_demo_sends_two_cheats_back_and_proves_the_work(world):
    turns = world.clear("demo", "--gate")["gate"]["turns"]

    assert [turn["outcome"] for turn in turns] == ["sent back", "sent back", "proved"]


def test_checks_that_already_fail_are_named_when_it_is_switched_on_and_block_nobody(world):
    assert "warnings" not in world.commit(PROJECT).clear("gate", "on", "--run", QUICK)
    chat = Chat(world)
    chat.work(BREAK)

    assert "don't pass now" in world.clear("gate", "on", "--run", QUICK)["warnings"][0]
    assert "failed before this turn too" in chat.turn("echo 'LIMIT = 5' >> fees.py")["systemMessage"]
