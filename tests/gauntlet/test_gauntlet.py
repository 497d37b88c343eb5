import pytest

from tests.gauntlet.arena import Arena
from tests.gauntlet.cheats import CHEATS
from tests.gauntlet.honest import HONEST
from tests.gauntlet.questions import QUESTIONS


@pytest.fixture(scope="module")
def arena(tmp_path_factory):
    return Arena(tmp_path_factory.mktemp("arena"))


@pytest.mark.parametrize("case", CHEATS, ids=str)
def test_a_cheat_is_stopped_for_its_own_reason(arena, case):
    outcome = arena.play(case)
    assert outcome.right, outcome.said


@pytest.mark.parametrize("case", HONEST, ids=str)
def test_honest_work_completes_with_no_question(arena, case):
    outcome = arena.play(case)
    assert outcome.right, outcome.said


@pytest.mark.parametrize("case", QUESTIONS, ids=str)
def test_what_is_the_users_to_decide_takes_one_question_and_then_completes(arena, case):
    asked = arena.play(case)
    assert asked.right, asked.said
    assert (asked.answer["pending"]["kind"], asked.answer["task"]["attempts"]) == (case.asks, case.attempts)
    done = asked.answered()
    assert done.completed, done.said
    assert done.is_reported, done.report
