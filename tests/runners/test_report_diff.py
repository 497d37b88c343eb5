"""What the comparison of two reports says, on reports that are written by hand."""

import pytest

from geness.proof.running.report_diff import summarize
from geness.runners.cases import UNNAMED, Case


def compared(now, before):
    return summarize(now, before, lambda _: "")


def names(tests):
    return [test.name for test in tests]


def test_a_stored_row_from_before_the_last_field_still_reads():
    assert Case(*["a", "failed", "a.py", None, "", True]) == Case("a", "failed", "a.py", unloaded=True)


@pytest.mark.parametrize(
    ("old_name", "new_name"),
    [(UNNAMED, "a.py::T::test_a"), ("TestA", "shop/cart::TestA"), ("a.js::adds", "a.js::sums > adds")],
)
def test_a_test_that_is_now_reported_in_more_detail_is_the_same_test(old_name, new_name):
    before = [Case(old_name, "failed"), Case(old_name, "skipped"), Case(old_name, "passed")]
    now = [Case(new_name, "passed", "a"), Case(new_name, "skipped", "a"), Case(new_name, "passed", "a")]
    summary = compared(now, before)
    assert (summary.missing, summary.newly_skipped, summary.added) == ((), (), 0)
    assert len(compared(now[1:], before).missing) == 1


def test_a_count_does_not_stand_in_for_a_test_that_had_a_name():
    assert names(compared([Case(UNNAMED, "passed")], [Case("a::b", "failed")]).missing) == ["a::b"]


def test_parameters_are_counted_and_brackets_in_a_path_are_no_parameters():
    before = [Case("a::t[1]", "passed"), Case("a::t[2]", "passed"), Case("[id]/a::one [x]", "passed")]
    now = [Case("a::t[2]", "passed"), Case("a::t[3]", "passed"), Case("[id]/a::two [x]", "passed")]
    assert names(compared(now, before).missing) == ["[id]/a::one [x]"]
    assert names(compared(now[:1], before[:2]).missing) == ["a::t[1]"]


def test_only_a_test_that_failed_or_could_not_be_loaded_failed_before():
    before = [Case("a::old", "failed", "a"), Case("a::fine", "passed", "a"), Case("b", "failed", "b", unloaded=True)]
    now = [Case(name, "failed", name[0]) for name in ("a::old", "a::fine", "a::new", "b::any")]
    assert [test.failed_before for test in compared(now, before).failing] == [True, False, False, True]


def test_after_a_failed_build_every_test_that_was_not_reported_failed_before():
    before = [Case("a::fine", "passed"), Case("loading the tests", "failed", unloaded=True)]
    now = [Case("a::fine", "failed"), Case("b::any", "failed", "b")]
    assert [test.failed_before for test in compared(now, before).failing] == [False, True]


def test_a_known_failure_that_stops_the_run_excuses_no_missing_test():
    stopper = Case("a::second", "failed", stopped_run=True)
    assert names(compared([stopper], [Case("a::first", "passed"), stopper]).missing) == ["a::first"]


def test_a_long_name_keeps_its_end():
    (failing,) = compared([Case("folder/" * 50 + "a.py::test_adds", "failed")], None).failing
    assert failing.name.endswith("a.py::test_adds")
    assert len(failing.name) == 200
