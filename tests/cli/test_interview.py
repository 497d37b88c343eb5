import pytest

from geness.project.project_facts import facts
from geness_protocols.agreement.literal_answers import command_in, globs_in
from tests.hosts.test_profiles import DRAFTED
from tests.supervisor.drafts import ADDS, details, draft
from tests.support.terminal import Terminal
from tests.support.world import FIX, QUICK_CONTRACT

ESSENTIALS = ["add returns the sum", "calc.py", "As today", "grep -q 'a + b' calc.py", "double"]
ROLE = """
nothing = dict(questions=[], recommendations=[], facts=[], refinements=[], restatement=None)
if envelope["job"] == "audit":
    reply(**({audit} or dict(passed=True, findings=[])))
else:
    reply(**nothing | {interview})
"""


def interviewed(world, answers=ESSENTIALS):
    world.clear("brief", "fix add")
    return [world.gee("answer", f"Q-00{number}", text) for number, text in enumerate(answers, 1)][-1]


def test_with_no_model_a_korean_sentence_becomes_a_completed_task_in_a_terminal(unittest_calc):
    unittest_calc.configure(approvals={})

    terminal = Terminal(unittest_calc, "덧셈 오류 고쳐줘")
    terminal.says("").says("").says("")
    terminal.agrees("Is this what you want?", "Approve this contract?", "Approve this plan?")
    assert terminal.ends() == 0 and "Next: gee verify" in terminal.screen
    assert unittest_calc.gee("verify").exit == 1

    unittest_calc.write({"calc.py": (unittest_calc.root / "calc.py").read_text().replace("a - b", "a + b")})
    assert unittest_calc.gee("verify").state == "COMPLETED"


def test_a_terminal_asks_for_the_scope_again_after_a_bare_yes(calc):
    calc.git("rm", "-rq", "tests")  # With no folder of tests, no scope is detected.
    terminal = Terminal(calc, "brief", "fix add").says("add returns the sum").says("네")

    terminal.sees("needs the files").says("calc.py").sees("Q-003").sees("\n> ").interrupts().ends()

    ledger = calc.document(calc.gee("status"), "interview.md").read_text()
    assert "네" not in ledger and "D-002** (scope" in ledger


def test_ctrl_c_loses_nothing_and_names_what_is_left(calc):
    terminal = (
        Terminal(calc, "brief", "fix add").says("add returns the sum").sees("Q-003 What").sees("\n> ").interrupts()
    )
    assert terminal.ends() == 1 and "gee brief" in terminal.screen

    held = calc.gee("contract")
    assert (held["code"], held["interview"]["question"]["id"]) == ("INTERVIEW_OPEN", "Q-003")
    assert "add returns the sum" in calc.document(held, "interview.md").read_text()
    assert Terminal(calc, "brief").sees("Q-003 What").sees("\n> ").interrupts().ends() == 1


def test_only_a_yes_approves_at_a_terminal(calc):
    calc.configure(approvals={})
    calc.submit()

    for said in ("", "   ", "[]", "maybe"):
        assert Terminal(calc, "approve").says(said, after="[y/N] ").ends() == 1
        assert calc.gee("status").state == "SPEC_READY", said


@pytest.mark.parametrize("said", ["", "   ", "[]"])
def test_an_empty_answer_or_digest_is_refused(calc, said):
    calc.clear("brief", "fix add")

    assert [calc.gee(*words).exit for words in (("answer", "Q-001", said), ("approve", "--digest", said))] == [2, 2]


def test_with_several_tasks_a_terminal_asks_which(calc):
    calc.submit()
    calc.submit(QUICK_CONTRACT.replace("Fix add", "Another"))

    terminal = Terminal(calc, "status").says("2", after="[1-2] ")

    assert terminal.ends() == 0 and terminal.screen.count("Fix add") == 2
    assert calc.gee("status")["code"] == "TASK_CHOICE_REQUIRED"


def test_a_terminal_shows_the_exact_diff_that_it_asks_to_accept(calc):
    calc.player("impl", f"{FIX}\nwrite('notes.txt', 'a stray line\\n')").build(QUICK_CONTRACT)

    terminal = Terminal(calc, "approve").sees("+a stray line").agrees("Accept exactly these changes?")

    assert terminal.ends() == 0 and calc.gee("status").state == "COMPLETED"


def test_a_changed_decision_supersedes_the_old_one_and_voids_the_restatement(calc):
    before = interviewed(calc)

    after = calc.clear("answer", "D-001", "add returns the exact sum")

    assert calc.approve(before)["code"] == "STALE_DIGEST" and "exact sum" in after["interview"]["restatement"]
    assert "D-001** (goal, from-user, superseded)" in calc.document(after, "interview.md").read_text()


def test_a_high_finding_blocks_until_it_is_dismissed_and_then_stays_away(calc):
    finding = {"severity": "HIGH", "topic": "failure", "text": "What about floats?", "recommended": None}
    calc.player("brief", ROLE.format(interview={}, audit={"passed": True, "findings": [finding]}))

    assert interviewed(calc)["interview"]["left"] == ["F-001 failure"]
    assert calc.clear("answer", "F-001", "--dismiss")["pending"]["kind"] == "restatement"
    assert calc.clear("answer", "restatement", "Make add add.")["pending"]["kind"] == "restatement"
    assert [each["lane"] for each in calc.envelopes("brief") if each["job"] == "audit"].count("closer") == 2


def test_an_open_finding_reaches_the_screen_and_the_drafter_and_an_answered_one_becomes_a_decision(calc):
    texts = ["The check already passes.", "Is a grep enough?", "Nobody minds this."]
    findings = [{"severity": "LOW", "topic": "verification", "text": text, "recommended": None} for text in texts]
    calc.player("brief", ROLE.format(interview={}, audit={"passed": True, "findings": findings}))
    drafted = draft(ADDS | {"source_refs": ["D-001", "D-003"]})
    calc.player("contract", f"reply(proposals=[]) if envelope['job'] == 'qa' else reply(**{drafted})")
    interviewed(calc)
    calc.clear("answer", "F-002", "It is")
    waiting = calc.clear("answer", "F-003", "--dismiss")

    shown = details(calc.gee("status", "-v"))
    assert "Findings: F-001 (LOW): The check already passes." in shown and "F-003" not in shown
    calc.approve(waiting)
    assert calc.clear("contract")["pending"]["kind"] == "contract"

    prompt = calc.envelopes("contract")[0]["prompt"]
    assert texts[0] in prompt and texts[2] not in prompt
    assert "Is a grep enough? → It is" in details(calc.gee("status", "-v"))


def test_a_lane_that_fails_twice_is_a_hold(calc):
    calc.player("brief", ROLE.format(interview={}, audit="envelope['lane'] == 'contrarian' and dict(passed='so-so')"))

    answer = interviewed(calc)

    assert (answer.exit, answer["pending"], answer["task"]["blocker"]["category"]) == (1, None, "reply")


def test_a_fact_counts_only_if_its_quote_is_in_the_file(calc):
    cited = [
        {"text": f"Fact {quote}", "path": "calc.py", "quote": quote, "answers": None} for quote in ("a - b", "a ** b")
    ]
    calc.player("brief", ROLE.format(interview={"facts": cited}, audit=None))

    ledger = calc.document(calc.clear("brief", "fix add"), "interview.md").read_text()

    assert "calc.py: a - b" in ledger and "a ** b" not in ledger.replace("\\", "")


def test_the_user_adopts_a_drafts_proposals_one_by_one(calc):
    calc.player(
        "contract",
        f"""
        edits = [dict(path="goal", value_json='"Add"'), dict(path="execution.network", value_json="true")]
        if envelope["job"] == "qa":
            reply(proposals=[dict(reason="Better", edits=[edit]) for edit in edits])
        else:
            reply(**{DRAFTED})
        """,
    )
    calc.approve(interviewed(calc))

    first_adopted = calc.approve(calc.clear("contract"))
    assert (first_adopted["pending"]["subject"], first_adopted["task"]["contract_qa"]) == ("P-002", "REVISE")
    answer = calc.clear("reject")

    spec = calc.document(answer, "spec.md").read_text()
    assert answer["pending"]["kind"] == "contract" and "goal: Add\n" in spec and "network" not in spec
    assert answer["task"]["contract_qa"] == "PASS"
    faulty = spec.replace("[calc.py]", "[/etc]")
    calc.document(answer, "spec.md").write_text(faulty)
    assert calc.gee("contract")["task"]["contract_qa"] == "FAIL"
    assert all(word in calc.screen("trace") for word in ("contract: PASS", "REVISE: P-001", "contract: FAIL"))


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"pyproject.toml": "[project]\n[tool.pytest.ini_options]\n"}, "python -m pytest -q"),
        ({"package.json": '\ufeff{"scripts": {"test": "node --test"}}'}, "npm test"),
        ({"go.mod": "module example.test/calc\r\n"}, "go test ./..."),
        ({"Cargo.toml": "[package]\n"}, "cargo test"),
        ({"Makefile": "test:\n\tpytest\n", "pytest.ini": "[pytest]\n"}, "make test"),
    ],
)
def test_the_test_command_is_read_from_the_repository(tmp_path, files, command):
    for name, text in files.items():
        (tmp_path / name).write_text(text)

    assert next(fact.suggestion for fact in facts(tmp_path) if fact.suggests == "verification") == command


def test_no_command_is_recommended_that_needs_this_checkouts_own_environment(tmp_path):
    (tmp_path / ".venv/bin").mkdir(parents=True)
    (tmp_path / ".venv/bin/pytest").touch()
    (tmp_path / "pytest.ini").write_text("[pytest]\n")

    (suggestion,) = [fact.suggestion for fact in facts(tmp_path) if fact.suggests == "verification"]
    assert suggestion.endswith("-m pytest -q") and not suggestion.startswith(".venv")


@pytest.mark.parametrize(
    ("answer", "globs"),
    [
        ("src, tests and README.md", ["src", "tests", "README.md"]),
        ("src/** a.py", ["src/**", "a.py"]),
        ("`my docs` 및 src/*.{js,ts}", ["my docs", "src/*.{js,ts}"]),
        ("just the shop package please", []),
        ("src 폴더만 수정", []),
        ("src, but not package.json", []),
        ("yes", []),
        ("`no`, ok/", ["no", "ok/"]),
    ],
)
def test_only_a_list_of_paths_is_a_scope(answer, globs):
    assert globs_in(answer) == globs


def test_only_a_command_is_a_check():
    commands = ["make tests", "CI=1 npm run test", "grep -q 'the 합' a.py", "pytest -k when", "./run the-thing"]
    sentences = ["run the tests", "All tests pass", "pytest should pass", "테스트가 통과한다", "yes", "none"]

    assert list(map(command_in, commands)) == commands and not any(map(command_in, sentences))
    assert command_in("When `make test` passes") == "make test"


def test_with_no_model_prose_is_asked_again_and_the_users_own_restatement_is_the_goal(calc):
    prose = interviewed(calc, ["add works", "calc.py, but not tests/", "As today", "run the tests", "double"])
    assert prose["interview"]["left"] == ["F-001 scope", "F-002 verification"]
    calc.clear("answer", "F-001", "calc.py")
    restated = calc.clear("answer", "F-002", "python -m pytest")["interview"]["restatement"]
    assert restated == "add works, changing only calc.py, proved by python -m pytest."

    calc.approve(calc.clear("answer", "restatement", "add returns the sum of any two numbers"))

    spec = calc.document(calc.clear("contract"), "spec.md").read_text()
    assert (
        "goal: add returns the sum of any two numbers" in spec
        and "allowed_scope: [calc.py]" in spec
        and "not tests" not in spec
    )
    late = calc.gee("answer", "Q-001", "Something else")
    assert late["code"] == "WRONG_STAGE" and "gee reopen --to brief" in late.said


def test_an_open_interview_is_handed_off_with_what_was_said(calc):
    interviewed(calc, ESSENTIALS[:2])

    text = calc.clear("handoff")["text"]

    assert "IN_PROGRESS" in text and "D-002 (scope): calc.py" in text and "Open: What should happen" in text
