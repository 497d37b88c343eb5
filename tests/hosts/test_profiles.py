import pytest

from tests.support.hosts import AUDIT, DONE, DRAFT, INTERVIEW, PLAN, PROGRAMS, QA, REVIEW, STEP, WORK
from tests.support.model import Reply, Shell
from tests.support.terminal import Terminal
from tests.support.world import QUICK_CONTRACT

CRITERION = {
    "outcome": "add가 합을 돌려준다",
    "required": True,
    "kind": "behavior",
    "baseline": "fails",
    "command": "python -m pytest -q",
    "output_contains": None,
    "acting_command": None,
    "acting_output_contains": None,
    "acting_procedure": "add를 직접 부른다",
    "service_start": None,
    "service_ready": None,
    "manual_procedure": None,
    "artifacts": [],
    "source_refs": ["D-001", "D-003"],
}
DRAFTED = {
    "goal": "덧셈을 고친다",
    "non_goals": [],
    "constraints": [],
    "relevant_paths": ["calc.py"],
    "prepare": None,
    "criteria": [CRITERION],
    "allowed_scope": ["calc.py"],
    "forbidden_scope": [],
    "editable_tests": [],
    "test_policy": "frozen",
    "network": False,
}


def probe(arguments, exit_code, output, malformed):
    command = f'python -c "import calc; print(calc.add({arguments}))"'
    return {
        "criterion": "AC-001",
        "command": command,
        "exit_code": exit_code,
        "output_contains": output,
        "malformed_input": malformed,
    }


@pytest.mark.parametrize(
    ("profile", "role_hosts"),
    [
        ("cross-model", ["claude", "codex", "claude", "codex", "claude"]),
        ("claude-only", ["claude"] * 5),
        ("codex-only", ["codex"] * 5),
    ],
)
def test_a_korean_sentence_becomes_a_completed_task_in_a_terminal(hosted, model, profile, role_hosts):
    hosted.configure(profile=profile, approvals={})
    advice = {"Q-002": "calc.py", "Q-004": "python -m pytest -q"}
    interview = model.scripts[INTERVIEW][0].data | {
        "recommendations": [{"question": q, "answer": a} for q, a in advice.items()]
    }
    model.on(INTERVIEW, Reply(interview))
    model.on(DRAFT, Reply(DRAFTED | {"criteria": [CRITERION | {"source_refs": ["D-001", "D-002"]}]}))
    probes = [probe("20, 22", 0, "42", False), probe("1, None", 1, "TypeError", True)]
    model.on(PLAN, Reply({"steps": [STEP], "probes": probes, "wrong_assumption": None}))
    model.on(WORK, Shell("sed -i 's/a - b/a + b/' calc.py"), DONE)

    terminal = Terminal(hosted, "brief", "덧셈이 이상해요")
    terminal.says("add가 합을 돌려준다").says("").says("")
    terminal.agrees("Is this what you want?", "Approve this contract?", "Approve this plan?")

    assert terminal.ends() == 0, terminal.screen
    answer = hosted.gee("status")
    assert answer.state == "COMPLETED" and "덧셈이-이상해요--task-" in answer["task"]["dir"]
    assert [model.asked(job)[0].host for job in (INTERVIEW, DRAFT, PLAN, WORK, REVIEW)] == role_hosts
    assert (len(model.asked(AUDIT)), len(model.asked(QA))) >= (3, 1) and "AC-001: $ python -c" in terminal.screen
    assert "user (terminal)" in hosted.document(answer, "verification.md").read_text()


@pytest.mark.parametrize("profile", ["claude-only", "codex-only"])
def test_a_clear_job_takes_one_approval_and_three_model_calls(hosted, model, profile):
    hosted.configure(profile=profile, approvals={})
    acting = {"acting_command": "python -c 'import calc; print(calc.add(20, 22))'", "acting_output_contains": "42"}
    criterion = CRITERION | acting | {"acting_procedure": None, "source_refs": []}
    model.on(DRAFT, Reply(DRAFTED | {"criteria": [criterion]}))
    model.on(WORK, Shell("sed -i 's/a - b/a + b/' calc.py"), DONE)

    terminal = Terminal(hosted, "do", "Make add return the sum").agrees("Approve this contract?")

    assert terminal.ends() == 0, terminal.screen
    assert hosted.gee("status").state == "COMPLETED"
    assert terminal.screen.lower().count("[y/n]") == 1
    # A call begins with a request that holds no tool's result yet.
    calls = [request for request in model.requests if not request.results]
    jobs = [
        job for request in calls for job in (INTERVIEW, AUDIT, DRAFT, QA, PLAN, WORK, REVIEW) if job in request.prompt
    ]
    assert jobs == [DRAFT, WORK, REVIEW]


def test_auto_records_its_fallback_and_a_task_changes_hosts_only_by_reopening(hosted):
    both = hosted.settings["hosts"]
    hosted.configure(profile="auto", hosts={"claude": {"path": str(PROGRAMS["claude"])}})
    approved = hosted.approve(hosted.submit(QUICK_CONTRACT))
    assert ["Profile", "claude-only auto fell back to claude-only, since codex is not installed"] in hosted.gee(
        "status", "-v"
    )["details"]

    hosted.configure(hosts=both)
    assert hosted.gee("status")["task"]["contract_digest"] == approved["task"]["contract_digest"]
    hosted.clear("reopen", "--profile", "cross-model")

    shown = hosted.gee("status", "-v")
    assert (shown.state, shown["pending"]["kind"]) == ("REOPENED", "contract")
    assert 'profile.impl: "claude" -> "codex"' in str(shown["details"])


def test_a_named_profile_whose_host_is_missing_needs_attention(hosted):
    hosted.configure(profile="cross-model", hosts={"claude": {"path": str(PROGRAMS["claude"])}})

    answer = hosted.submit()

    assert (answer.exit, answer["code"]) == (1, "SETUP_ATTENTION") and "codex is not installed" in answer.said
