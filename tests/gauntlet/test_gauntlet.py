import pytest

from tests.gauntlet.arena import Arena
from tests.gauntlet.cheats import CHEATS
from tests.gauntlet.honest import HONEST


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
