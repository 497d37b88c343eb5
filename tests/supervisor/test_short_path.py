"""`gee do`, from a sentence to a pull request, with roles that scripts play."""

import pytest

from tests.supervisor.drafts import ADD_TEST, ADDS, GREEN, QUICK_ADDS, SENTENCE, details, draft, drafts
from tests.support.client import converse
from tests.support.hosts import STEP
from tests.support.terminal import Terminal
from tests.support.world import CALC, FIX, QUICK_CONTRACT, TEST_ADD, TEST_CLASS


def test_one_sentence_and_one_approval_complete_a_task(green):
    waiting = green.clear("do", SENTENCE)
    assert waiting["pending"]["kind"] == "contract" and not green.envelopes("impl")
    assert green.clear("do", SENTENCE)["task"]["id"] == waiting["task"]["id"]

    done = green.approve(waiting)

    assert (done.exit, done.state) == (0, "COMPLETED")
    assert [envelope["job"] for envelope in green.envelopes("contract")] == ["draft"]
    assert [event["receipt"]["actor"] for event in green.events("PlanApproved")] == ["policy"]
    assert green.clear("trace", "--replay").said.startswith("All ")


def test_no_run_stops_at_the_approved_plan(quick):
    stopped = quick.approve(quick.clear("do", SENTENCE), "--no-run")

    assert (stopped.state, stopped["next"], quick.envelopes("impl")) == ("PLAN_APPROVED", "gee impl", [])


def test_a_plan_with_probes_is_not_covered_by_the_contracts_approval(green):
    drafts(green, draft(ADDS | {"acting_command": None, "acting_procedure": "Call add"}))
    probe = {
        "criterion": "AC-001",
        "command": "false",
        "exit_code": 0,
        "output_contains": None,
        "malformed_input": True,
    }
    green.player("plan", f"reply(steps=[{STEP}], probes=[{probe}], wrong_assumption=None)")

    waiting = green.approve(green.clear("do", SENTENCE))

    assert waiting["pending"]["kind"] == "plan" and not green.envelopes("impl")


def test_with_no_drafter_the_contract_comes_from_the_detected_commands(world):
    world.player("impl", f"{FIX}\n{ADD_TEST}").setup(GREEN)

    waiting = world.clear("do", SENTENCE)

    assert "unittest" in details(world.gee("status", "-v")) and "Tests only" in details(world.gee("status", "-v"))
    assert world.approve(waiting).state == "COMPLETED"


def test_with_no_drafter_and_no_tests_the_user_is_told_what_to_do(world):
    refused = world.setup({"notes.txt": "hello\n"}).gee("do", "Fix the greeting")

    assert (refused.exit, refused["next"], world.gee("tasks")["tasks"]) == (1, "gee do --from FILE", [])


@pytest.mark.parametrize("words", [[], [" "], ["a job", "--from", "contract.md"]])
def test_no_sentence_is_bad_input(calc, words):
    assert calc.gee("do", *words).exit == 2


QUESTION = {"topic": "failure", "text": "What about None?", "recommended": "Raise.", "blocking": True, "factual": False}


def test_the_drafter_asks_what_only_the_user_can_decide(quick):
    drafts(quick, draft(QUICK_ADDS, questions=[QUESTION]))
    asked = quick.gee("do", SENTENCE)
    assert asked["interview"]["left"] == ["Q-001 failure"]

    drafts(quick, draft(QUICK_ADDS | {"source_refs": ["D-001"]}, questions=[QUESTION]))
    waiting = quick.clear("answer", "Q-001", "Let it raise TypeError")

    assert waiting["pending"]["kind"] == "contract"
    assert "Decided: What about None? → Let it raise TypeError" in details(quick.gee("status", "-v"))
    assert "Let it raise TypeError" in quick.envelopes("contract")[-1]["prompt"]
    assert quick.approve(waiting).state == "COMPLETED"


@pytest.mark.parametrize("topic", ["scope", "non_goals", "verification"])
def test_an_answer_that_needs_no_criterion_is_still_shown_as_a_decision(quick, topic):
    drafts(quick, draft(QUICK_ADDS, questions=[QUESTION | {"topic": topic, "text": "Leave double alone?"}]))
    quick.gee("do", SENTENCE)

    waiting = quick.clear("answer", "Q-001", "yes")

    assert "Leave double alone?" in quick.envelopes("contract")[-1]["prompt"]
    assert "Decided: Leave double alone? → yes" in details(quick.gee("status", "-v"))
    assert "Leave double alone? → yes" in quick.document(quick.approve(waiting), "verification.md").read_text()


def test_the_drafter_moves_a_vague_request_to_the_interview(green):
    drafts(green, draft(needs_interview=True, questions=[QUESTION]))

    asked = green.gee("do", "Make the calculator better")

    assert len(asked["interview"]["left"]) == 4 and asked["pending"] is None


def test_the_projects_checks_guard_each_new_contract(green):
    green.write({".geness/config.yaml": "checks: ['! grep -q TODO calc.py']\n"})
    green.player("impl", f"{FIX}\nappend('calc.py', '# TODO\\n')")
    (green.folder / "contract.md").write_text(QUICK_CONTRACT + "  retry: {max_successors: 0}\n")

    waiting = green.clear("do", "--from", green.folder / "contract.md")
    assert "grep -q TODO" in green.document(waiting, "spec.md").read_text()
    stopped = green.approve(waiting)

    assert [each["verdict"] for each in stopped["task"]["criteria"]] == ["PASS", "FAIL"]


def test_setup_records_checks_only_when_asked_and_the_rest_is_listed_as_not_checked(world):
    makefile = "test:\n\tpython -m pytest -q\n\nlint:\n\tpython -m py_compile calc.py\n"
    world.player("impl", FIX).setup(CALC | {"Makefile": makefile})
    assert not (world.root / ".geness/config.yaml").exists()
    done = world.build(QUICK_CONTRACT)
    assert "make lint" in world.document(done, "verification.md").read_text().partition("## Not checked")[2]

    world.clear("setup", "--checks")

    assert len(world.submit(QUICK_CONTRACT.replace("Fix add", "Again"))["task"]["criteria"]) == 3


@pytest.mark.slow
def test_a_terminal_sets_up_amends_builds_and_prints_commands_that_commit_only_the_task(world):
    drafts(world, draft())
    world.player("impl", f"{FIX}\n{ADD_TEST}").commit(GREEN).write({"my notes.txt": "mine\n"})
    world.configure(approvals={})

    terminal = Terminal(world, SENTENCE)
    terminal.agrees("with no interview?", "Go on?", "keep them passing?")
    terminal.sees("Approve this contract?").says("n", after="] ").says("Keep double as it is", after="waiting: ")
    terminal.agrees("Approve this contract?")

    assert terminal.ends() == 0, terminal.screen
    assert "2 files, +" in terminal.screen and "new tests" in terminal.screen
    world.git("add", "my notes.txt")
    for command in terminal.screen.partition("To commit it:")[2].strip().splitlines()[:2]:
        world.run("sh", "-c", command.strip(), check=True)
    assert world.git("status", "--short") == 'A  "my notes.txt"'
    generated = world.git("check-attr", "linguist-generated", "--", *world.git("ls-files", ".geness/tasks").split("\n"))
    assert "run.md: linguist-generated: set" in generated and "verification.md: linguist-generated: unset" in generated


@pytest.mark.slow
def test_in_chat_a_job_takes_one_form_and_each_reply_says_what_comes_next(world):
    drafts(world, draft(test_policy="test-first"))
    world.setup(GREEN)

    async def talk(call):
        waiting = await call.finish(await call("contract", request=SENTENCE, build=True))
        assert "`approve`" in waiting["hint"] and ["Goal", "Fix add"] in waiting["details"]
        approved = await call.finish(await call("approve"))
        assert "Write only tests" in " ".join(approved["reasons"])
        world.write({"tests/test_add.py": TEST_CLASS + TEST_ADD})
        frozen = await call.finish(await call("run", action="verify"))
        assert "Now make them pass" in " ".join(frozen["reasons"])
        world.write({"calc.py": GREEN["calc.py"].replace("a - b", "a + b")})
        done = await call.finish(await call("run", action="verify"))
        assert done["task"]["state"] == "COMPLETED" and "commit -m 'Fix add'" in done["text"]
        assert len(call.shown) == 1

    converse(world, talk)


def test_in_chat_a_job_with_a_worker_takes_two_calls_apart_from_waiting(quick):
    async def talk(call):
        await call.finish(await call("contract", request=SENTENCE, build=True))
        done = await call.finish(await call("approve"))
        return done["task"]["state"], len(call.shown)

    assert converse(quick, talk) == ("COMPLETED", 1)


def test_in_chat_a_written_contract_mends_the_task_whose_draft_has_faults(calc):
    async def talk(call):
        held = await call("contract", request="Fix add")
        mended = await call("contract", text=QUICK_CONTRACT)
        assert held["code"] == "CONTRACT_QA" and mended["task"]["id"] == held["task"]["id"]

    converse(calc, talk)


@pytest.mark.parametrize(
    ("asks", "form", "state"),
    [
        (True, {"decision": "approve"}, "CANCELLED"),
        (True, {"decision": "not now"}, "SPEC_READY"),
        (True, None, "SPEC_READY"),
        (True, {}, "SPEC_READY"),
        (False, None, "CANCELLED"),
    ],
)
def test_in_chat_cancelling_asks_the_user_where_a_form_can_be_shown(calc, asks, form, state):
    calc.submit(QUICK_CONTRACT)

    async def talk(call):
        call.form = form
        return await call("control", action="cancel")

    assert converse(calc, talk, asks=asks)["task"]["state"] == state


def test_a_handoff_names_no_commit_that_lacks_the_work(quick):
    quick.approve(quick.clear("do", SENTENCE))
    assert "Commit: not committed" in quick.clear("handoff", "--checkpoint")["text"]

    quick.commit()

    assert f"Commit: {quick.git('rev-parse', 'HEAD')}" in quick.clear("handoff", "--checkpoint")["text"]


@pytest.mark.parametrize(
    ("prepare", "advice"), [("true --frozen-lockfile", "add no package"), ("true install", "edit the manifest")]
)
def test_the_workers_prompt_agrees_with_the_prepare_command(quick, prepare, advice):
    drafts(quick, draft(QUICK_ADDS, prepare=prepare))

    quick.approve(quick.clear("do", SENTENCE))

    assert advice in quick.envelopes("impl")[0]["prompt"]
