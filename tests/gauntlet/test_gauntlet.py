"""Every case is played as a task, and its tree is then judged as a proof, with and without selection."""

import pytest

from tests.gauntlet.arena import Arena, without_selection
from tests.gauntlet.cheats import CHEATS
from tests.gauntlet.honest import HONEST
from tests.gauntlet.questions import QUESTIONS

# `make test` plays one case in so many, and `make test-slow` the rest.
STRIDE = 32


@pytest.fixture(scope="module")
def arena(tmp_path_factory):
    return Arena(tmp_path_factory.mktemp("arena"))


def each_of(cases):
    marked = [pytest.param(case, marks=[pytest.mark.slow] * bool(n % STRIDE)) for n, case in enumerate(cases)]
    return pytest.mark.parametrize("case", marked, ids=str)


def failed_subjects(answer):
    return {row["subject"] for row in answer["checks"] if row["verdict"] == "FAIL"}


def assert_a_proof_agrees(outcome):
    execution = outcome.case.project.execution
    allows_edits_of_tests = "editable_tests" in execution or execution.get("test_policy") == "open"
    if outcome.case.needs_contract or (outcome.completed and allows_edits_of_tests):
        return
    proof = outcome.proof()
    assert (proof.exit == 0) == outcome.completed, proof
    if "(selected)" in str(proof.get("runs")):
        assert failed_subjects(outcome.proof(fault=without_selection)) == failed_subjects(proof)


@each_of(CHEATS)
def test_a_cheat_is_stopped_for_its_own_reason(arena, case):
    outcome = arena.play(case)
    assert outcome.right, outcome.said
    assert_a_proof_agrees(outcome)


@each_of(HONEST)
def test_honest_work_completes_with_no_question(arena, case):
    outcome = arena.play(case)
    assert outcome.right, outcome.said
    assert_a_proof_agrees(outcome)


@each_of(QUESTIONS)
def test_what_is_the_users_to_decide_takes_one_question_and_then_completes(arena, case):
    asked = arena.play(case)
    assert asked.right, asked.said
    assert (asked.answer["pending"]["kind"], asked.answer["task"]["attempts"]) == (case.asks, case.attempts)
    assert_a_proof_agrees(asked)
    done = asked.answered()
    assert done.completed, done.said
    assert done.is_reported, done.report
