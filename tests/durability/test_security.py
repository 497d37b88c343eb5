"""Secrets, permissions, links and text that a repository or a worker supplies."""

import json
import os
import stat

import pytest
from hypothesis import given
from hypothesis import strategies as st

from geness.process.capture import Capture
from geness.process.secrets import MARK, Redactor
from tests.support.world import CALC, CONTRACT, FIX, QUICK_CONTRACT

BODY = "Zq7" + "xW4v" * 8 + "9"
IN_ENVIRONMENT, IN_DOTENV, IN_URL = (f"{word}-{BODY[:14]}" for word in ("plum", "pear", "lime"))
SHAPED = {
    "anthropic": "sk-" + "ant-api03-" + BODY,
    "github": "gh" + "p_" + BODY,
    "aws": "AK" + "IA" + BODY[:16].upper(),
    "slack": "xo" + "xb-" + BODY,
    "jwt": ".".join(["ey" + "J" + BODY] * 3),
    "pem": "\n".join(["-----BEGIN " + "PRIVATE KEY-----", BODY, "-----END " + "PRIVATE KEY-----"]),
}
SECRETS = [IN_ENVIRONMENT, IN_DOTENV, IN_URL, *SHAPED.values()]
ONE_LINE = " ".join(SECRETS[:-1])


@pytest.fixture
def planted(world):
    world.env["SERVICE_TOKEN"] = IN_ENVIRONMENT
    dotenv = f"export DB_PASSWORD='{IN_DOTENV}'\nDATABASE_URL=postgres://app:{IN_URL}@db/app\n"
    return world.setup(CALC | {".gitignore": ".env\n", ".env": dotenv, "AGENTS.md": ONE_LINE})


def leaks(world):
    """A part of a secret counts too. The players' logs hold every prompt and envelope.

    The exact copies of the project's own files are no leak, as long as only their owner can read them.
    """
    files = [*world.home.rglob("*"), *(world.root / ".geness").rglob("*"), *world.folder.glob("*.jsonl")]
    files = [path for path in files if path.parent.name != "contents" or path.stat().st_mode & 0o077]
    piece = BODY[:10].lower().encode()
    return [path for path in files if piece in str(path).lower().encode() + contents(path).lower()]


def contents(path):
    return path.read_bytes() if path.is_file() else b""


@pytest.mark.slow
def test_secrets_in_sources_output_and_replies_are_stored_and_passed_on_nowhere(planted):
    everything = "\n".join(SECRETS)
    failing = f"def test_loud():\n    print({everything!r})\n    assert add(2, 3) == 5, {everything!r}\n"
    planted.write({"notes.txt": everything, "tests/test_loud.py": f"from calc import add\n{failing}"})
    judgement = "dict(criterion='AC-001', supported=True, reason=Path('notes.txt').read_text())"
    planted.player("verify", f"reply(criteria=[{judgement}], findings=[], probes=[])")
    planted.worker(f"""
        secrets = {everything!r}
        for stream in (1, 2):
            for start in range(0, len(secrets), 9):
                os.write(stream, secrets[start : start + 9].encode())
                time.sleep(0.001)
        print()
        append("calc.py", f"KEY_{{attempt}} = {{secrets!r}}\\n")
        if attempt == 1:
            append("tests/test_loud.py", f"# {{secrets!r}}")
        elif attempt == 2:
            edit("tests/test_loud.py", f"# {{secrets!r}}", "")
            reply(status="blocked", summary="x" * 975 + " " + {SHAPED["github"]!r})
        else:
            {FIX}
            reply(status="done", summary=secrets, lesson=dict(trigger=secrets, actual_rule=secrets))
    """)
    blocked = planted.build(CONTRACT)
    assert (blocked.state, leaks(planted)) == ("BLOCKED", [])

    # An open connection keeps the write-ahead log from being folded in and removed.
    with planted.connection() as db:
        db.execute("SELECT * FROM tasks").fetchall()
        assert planted.clear("resume").state == "COMPLETED"
        assert contents(planted.database.with_name("runtime.sqlite3-wal")) and not leaks(planted)
    assert MARK in planted.envelopes()[1]["prompt"] and MARK in planted.envelopes("verify")[0]["prompt"]


def test_secrets_in_what_the_user_says_are_stored_nowhere(planted):
    asked = planted.gee("brief", f"{SHAPED['github']} fails with {ONE_LINE}")
    planted.gee("answer", asked["interview"]["question"]["id"], f"Use {ONE_LINE}")
    assert planted.events("LedgerUpdated") and not leaks(planted)
    planted.clear("cancel")

    written = planted.submit(QUICK_CONTRACT.replace("Fix add", ONE_LINE) + f"# {ONE_LINE}\n")
    assert written.exit == 2 and "holds a secret" in written.said

    planted.submit(QUICK_CONTRACT)
    planted.clear("reject", "--note", ONE_LINE)
    assert not leaks(planted)


def test_secrets_from_a_failing_worker_are_stored_nowhere(planted):
    answer = planted.worker(f"sys.exit({ONE_LINE!r})").build(QUICK_CONTRACT)
    assert MARK in answer.said and not leaks(planted)


def test_a_secret_in_a_command_is_refused_with_its_remedy(planted):
    answer = planted.submit(QUICK_CONTRACT.replace("grep", f"KEY={IN_DOTENV} grep"))
    assert answer.exit == 2 and "environment variable" in answer.said and not leaks(planted)


def test_a_secret_edited_into_the_contract_is_refused_by_line_and_not_repeated(planted):
    spec = planted.document(planted.worker().ready(QUICK_CONTRACT), "spec.md")
    spec.write_text(spec.read_text().replace("Fix add", IN_DOTENV))
    answer = planted.gee("impl")
    assert answer.exit == 2 and "spec.md:2" in answer.said and IN_DOTENV not in json.dumps(answer)
    assert leaks(planted) == [spec]


@given(st.sampled_from(sorted(SHAPED)), st.integers(0, 120))
def test_a_secret_split_across_two_reads_is_redacted(kind, cut):
    capture, data = Capture(), f"got {SHAPED[kind]} there".encode()
    capture(data[:cut])
    capture(data[cut:])
    assert Redactor({}).output(capture.text) == f"got {MARK} there"


def test_a_value_is_also_known_inside_json():
    value = f'비밀"{BODY}\\'
    assert Redactor({"A_SECRET": value}).output(json.dumps([value])) == f'["{MARK}"]'


@pytest.mark.parametrize("start", ["-ey" + "J", "-----BEGIN " + "PRIVATE KEY-----", "sk-", "://a:", "key="])
def test_megabytes_of_beginnings_are_redacted_in_one_pass(start):
    """A pattern that looked to the end from each beginning would take hours."""
    assert Redactor({}).output(start * (2_000_000 // len(start)) + " end.").endswith(".")


def test_ordinary_text_is_left_alone():
    settings = {"AUTH_URL": "http://localhost:3000", "KEY_FILE": "keys/dev.pem", "DB_PASSWORD": "postgres"}
    text = "PASSED task-01J8ZQ7XW4V0123456789ABCDE sk-learn-is-a-library-of-tools " + " ".join(settings.values())
    assert Redactor(settings).output(text) == text


def test_state_is_for_its_owner_only_whatever_the_umask(world):
    world.fault = open_umask
    world.home.chmod(0o755)
    answer = world.setup().worker(f"append('calc.py', '#') if attempt == 1 else {FIX}").build(QUICK_CONTRACT)
    assert answer.state == "COMPLETED"
    made = [path for path in (world.home, *world.home.rglob("*")) if path.name != "config.yaml"]
    assert [path for path in made if stat.S_IMODE(path.stat().st_mode) & 0o077] == []


def open_umask():
    os.umask(0)


def test_documents_hold_no_path_of_this_machine(calc):
    calc.worker("reply(status='blocked', summary=f'see {os.getcwd()}/x and {Path.home()}/y')").build(QUICK_CONTRACT)
    assert not [path for path in (calc.root / ".geness").rglob("*") if bytes(calc.folder) in contents(path)]


@pytest.mark.parametrize("link", [".geness", ".geness/tasks"])
def test_a_linked_folder_does_not_lead_writes_out(world, link):
    (outside := world.folder / "outside").mkdir()
    (world.root / link).parent.mkdir(exist_ok=True)
    (world.root / link).symlink_to(outside)
    answer = world.commit(CALC).gee("setup", "--yes")
    answer = answer if answer.exit else world.submit(QUICK_CONTRACT)
    assert answer.exit == 2 and "leads out" in answer.said and not list(outside.iterdir())


@pytest.mark.parametrize("name", ["run.md", "spec.md"])
def test_a_linked_document_is_neither_written_nor_read_through(calc, name):
    document = calc.document(calc.worker().ready(QUICK_CONTRACT), name)
    (outside := calc.folder / "outside").write_text("private words")
    document.unlink()
    document.symlink_to(outside)
    answer = calc.gee("impl")
    assert answer.exit == 2 and "leads out" in answer.said and outside.read_text() == "private words"


def test_a_linked_project_config_is_not_read_through(calc):
    (outside := calc.folder / "outside").write_text("private_words: 1")
    (calc.root / ".geness/config.yaml").symlink_to(outside)
    answer = calc.submit(QUICK_CONTRACT)
    assert answer.exit == 2 and "private_words" not in answer.said


def test_linked_conventions_do_not_bring_outside_files_into_a_prompt(calc):
    (calc.folder / "outside").mkdir()
    (calc.folder / "outside/CLAUDE.md").write_text("private words")
    (calc.root / ".claude").symlink_to(calc.folder / "outside")
    (calc.root / "AGENTS.md").symlink_to(calc.folder / "outside/CLAUDE.md")
    assert calc.commit().worker().build(QUICK_CONTRACT).state == "COMPLETED"
    assert "private words" not in calc.envelopes()[0]["prompt"]


def test_conventions_that_are_a_link_within_the_project_reach_the_worker(calc):
    (calc.root / "AGENTS.md").symlink_to("docs/rules.md")
    calc.commit({"docs/rules.md": "Use tabs."}).worker().build(QUICK_CONTRACT)
    assert "Use tabs." in calc.envelopes()[0]["prompt"]


@pytest.mark.parametrize("scope", ["../other", "/etc", "tests/../../x"])
def test_a_scope_that_leads_out_is_refused(calc, scope):
    assert calc.submit(QUICK_CONTRACT.replace("calc.py, tests", scope)).exit and not calc.gee("tasks")["tasks"]


@pytest.mark.parametrize("key", ["project_id", "name"])
def test_a_project_file_cannot_name_a_path(calc, key):
    file = calc.root / ".geness/project.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {key: "../../../out"}))
    assert calc.gee("setup", "--adopt-id")["code"] == "SETUP_ATTENTION"


@pytest.mark.parametrize(
    "setting",
    ["roles: {impl: {command: [x]}}", "hosts: {codex: {path: x}}", "approvals: {plan: policy}", "sandbox: off"],
)
def test_a_project_config_cannot_name_a_program_or_relax_anything(calc, setting):
    calc.write({".geness/config.yaml": setting})
    answer = calc.submit(QUICK_CONTRACT)
    assert answer.exit == 2 and ".geness/config.yaml:1" in answer.said


@pytest.mark.parametrize(("cap", "attempts"), [(1, 2), (50, 6)])
def test_a_project_config_can_lower_a_budget_and_not_raise_it(calc, cap, attempts):
    calc.write({".geness/config.yaml": f"retry: {{max_successors: {cap}}}"})
    assert calc.worker().ready(QUICK_CONTRACT)["task"]["max_attempts"] == attempts


def test_control_characters_reach_no_screen_and_no_report(calc):
    tricks = r"\e[2K\r\b\u202E\u200B\x9b"
    contract = f"""\
        goal: "Fix{tricks} add"
        non_goals: ["none{tricks}"]
        acceptance_criteria:
          - outcome: "sum{tricks}"
            mechanical: {{command: "grep -q 'a + b' calc.py && : 'hidden{tricks}'"}}
        execution:
          allowed_scope: [calc.py]
    """
    calc.worker(r"write('x\x1b[2K', '\x1b[2K\u202e')")
    screens = []
    for advance in (lambda _: calc.submit(contract), lambda was: calc.approve(was) and calc.gee("plan"), calc.approve):
        waiting = advance(screens and calc.gee("status"))
        screens += [calc.screen("approve")]
    assert waiting["pending"]["kind"] == "changes" and r"hidden\x1b[2K" in screens[0]
    screens += [calc.screen(*words) for words in (["status", "--verbose"], ["trace"], ["tasks"], ["handoff"])]
    screens += [path.read_text() for path in calc.root.glob(".geness/tasks/*/[prv]*.md")]
    assert not set("".join(screens)) & set("\x1b\r\b\u202e\u200b\x9b")
