"""What the reviewer's reply can and can't do to each criterion, whatever it holds."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from geness_actors.contract_qa.faults import faults
from geness_actors.verifier.judge import judge_change
from geness_protocols.agreement.contract import Contract, Execution, Service
from geness_protocols.agreement.project_checks import ProjectChecks
from geness_protocols.proof.changes import Change
from geness_protocols.proof.check import Check, CheckRun, Comparison, ReportSummary, Test
from geness_protocols.proof.evidence import Observation, Review
from geness_protocols.proof.observations import is_only_a_verdict
from geness_protocols.proof.policy import CriterionPolicy, History, Policy
from geness_protocols.replies import Finding, Judgement, ReviewReply

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)

SUITE = Check(owner="tested", layer="mechanical", command="pytest")
ACTING = Check(owner="acts", layer="acting", command="app")
LINTER = Check(owner="tidy", layer="mechanical", command="lint")
POLICY = Policy(
    criteria=(
        CriterionPolicy(id="tested", checks=(SUITE,)),
        CriterionPolicy(id="acts", checks=(SUITE.replace(owner="acts"), ACTING)),
        CriterionPolicy(id="tidy", checks=(LINTER,), baseline="passes"),
    ),
    rules=(Execution(allowed_scope=("**",)),),
    needs_review=True,
)
IDS = [criterion.id for criterion in POLICY.criteria]
# The last of these is new, and passes on the old code too.
NEW_TESTS = (Test(name="a.py::test_a[1]", file="a.py"), Test(name="b.py::test_b", file="b.py"), Test(name="a.py::idle"))
ON_OLD_CODE = (NEW_TESTS[0], Test(name="b.py", file="b.py", unloaded=True))
REAL_NAMES = ("a.py::test_a", "a.py::test_a[2]", "test_b")
OTHER_NAMES = ("a.py::idle", "a.py::test_old", "b.py", "est_b", "")


def run(check, exit_code=0, **report):
    tests = ReportSummary(passed=1, **report) if check is SUITE else None
    return CheckRun(check=check, exit_code=exit_code, tests=tests, runs_tests=check is SUITE)


SEEN = Observation(
    tree="now",
    changes=(Change(path="app.py", how="modified", hash="1", kind="source", edits_code=True),),
    runs=(run(SUITE, newly_passing=NEW_TESTS), run(ACTING), run(LINTER)),
    comparisons=(Comparison(check=SUITE, old_code=run(SUITE, 1, failing=ON_OLD_CODE)),),
)
BASELINES = {each.check.key: each for each in (run(SUITE), run(ACTING, 1), run(LINTER))}


def judged(tests=None, findings=(), **history):
    criteria = [Judgement(criterion=name, supported=True, reason="", tests=tests) for name in IDS]
    review = Review(tree="now", by="command", reply=ReviewReply(criteria=criteria, findings=findings, probes=()))
    return judge_change(POLICY, SEEN, History(**{"baselines": BASELINES, "review": review} | history))


def failing(judgment):
    return {result.id for result in judgment.criteria if result.verdict != "PASS"}


@seeded
@given(st.none() | st.lists(st.sampled_from(REAL_NAMES + OTHER_NAMES), max_size=3))
def test_a_criterion_with_no_check_of_its_own_passes_only_on_a_test_that_detects_the_change(names):
    judgment = judged(names)
    is_shown = names is None or any(name in REAL_NAMES for name in names)
    assert failing(judgment) == set(judgment.undetected) == (set() if is_shown else {"tested"})
    assert (judgment.outcome == "APPROVED") == is_shown
    assert set(judgment.result("tested").tests) <= {"a.py::test_a", "b.py::test_b"}


def test_an_acting_check_that_passed_before_shows_nothing():
    assert failing(judged([], baselines=BASELINES | {ACTING.key: run(ACTING)})) == {"tested", "acts"}


FINDINGS = st.builds(
    Finding,
    criterion=st.sampled_from([*IDS, None, "unknown"]),
    path=st.just("app.py"),
    line=st.just(1),
    text=st.sampled_from(["It is slow.", "It leaks."]),
    severity=st.sampled_from(["blocking", "remark"]),
)


@seeded
@given(st.lists(FINDINGS, max_size=4))
def test_a_finding_fails_only_its_criterion_and_a_remark_fails_nothing(findings):
    blocking = [finding for finding in findings if finding.severity == "blocking"]
    judgment = judged(findings=findings)
    assert failing(judgment) == {finding.criterion for finding in blocking} & set(IDS)
    assert judgment.outcome == ("REVISE" if blocking else "APPROVED")
    assert all(any(finding.text in item.reason for item in judgment.feedback) for finding in blocking)


@pytest.mark.parametrize(
    "note", ["", "ok", "OK!", "Looks good", "it works", "TEXT", "확인됨", "이상 없음", "확인했습니다.", "👍"]
)
def test_a_mere_verdict_is_no_observation(note):
    assert is_only_a_verdict(note)


@pytest.mark.parametrize("note", ["The total is 12", "ok, the button is blue", "버튼이 파란색임", "404"])
def test_a_few_words_on_what_was_seen_are_an_observation(note):
    assert not is_only_a_verdict(note)


def with_acting(**acting):
    criterion = {"outcome": "greets", "kind": "behavior", "mechanical": "pytest -q", "acting": acting}
    return Contract(goal="Greet", acceptance_criteria=[criterion], execution={"allowed_scope": ["src"]}).numbered({})


@pytest.mark.parametrize("command", ["true", ":", "exit 0", "echo 'Hello, Ada'", "pytest  -q"])
def test_an_acting_command_that_runs_no_program_is_a_fault(command):
    assert len(faults(with_acting(command=command), ())) == 1


@pytest.mark.parametrize("command", ["echo Ada | app", 'echo "$(app)"', "pytest -q && app", "true-north"])
def test_an_acting_command_may_look_like_one(command):
    assert faults(with_acting(command=command), ()) == ()


def test_a_page_needs_a_service_which_the_project_can_supply():
    project = ProjectChecks(service=Service(start="serve", ready="ping"))
    paged = with_acting(page={"path": "/", "contains": "Hello"})
    assert (len(faults(paged, ())), faults(project.added_to(paged), ())) == (1, ())
    assert project.added_to(with_acting(command="app")) == with_acting(command="app")
