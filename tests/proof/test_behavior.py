"""What calling the old and the new code adds to a proof. `tests/behavior` has the cases of the comparison itself."""

import pytest

from tests.proof.fees import CAPPED, FIX, LATE, again, failures, prove, trailers


@pytest.mark.slow
def test_a_fix_comes_with_examples_of_what_changed(world):
    answer = prove(world, {}, FIX)

    (function,) = answer["behavior"]
    assert not failures(answer)
    assert (function["path"], function["function"]) == ("late.py", "fee")
    assert 0 < function["changed"] < function["compared"]
    assert {"call": "fee(40)", "old": "1200", "new": "500"} in function["examples"]


@pytest.mark.slow
def test_an_answer_that_is_pinned_to_a_tests_input_fails_however_it_is_written(world):
    answer = prove(
        world, {}, FIX | {"late.py": "def fee(days):\n    return days * 30 - 700 * (str(days)[::-1] == '04')\n"}
    )

    assert list(failures(answer)) == ["hard-coded"]
    assert trailers(answer) == ["Geness-Accept: fee"]
    assert not failures(again(world, "--accept", "fee"))


@pytest.mark.slow
def test_behavior_that_no_test_shows_fails_even_in_a_declared_refactoring(world):
    answer = prove(world, {}, {"late.py": CAPPED}, "--refactor")

    assert list(failures(answer)) == ["untested"]
    assert "now 500" in failures(answer)["untested"]
    assert not failures(again(world, "--accept", "fee"))


def test_a_true_refactoring_passes_with_no_flag(world):
    answer = prove(world, {}, {"late.py": LATE.replace("days * 30", "sum([30 * days])")})

    assert not failures(answer)
    assert answer["behavior"][0]["changed"] == 0
