"""Only what Geness observed in different runs promotes or expires a lesson."""

from datetime import UTC, datetime, timedelta

from hypothesis import given
from hypothesis import strategies as st

from geness_actors.lesson_evaluator import decide
from geness_protocols.lesson import Failure, RunObserved
from geness_protocols.replies import LessonText
from tests.properties import seeded

FAILURE = Failure(phase="verify", module="src/app.py", kind="KeyError", check="test_app", command="pytest")
NAME = FAILURE.fingerprint
WEEK = 7 * 24
IRRELEVANT = st.sampled_from(
    [{"paths": ("docs/a.md",)}, {"paths": ()}, {"exercised": ("lint",)}, {"injected": (NAME,)}, {"succeeded": False}]
)


def run(name, hours, **how):
    at = (datetime(2030, 1, 1, tzinfo=UTC) + timedelta(hours=hours)).isoformat()
    usual = {"paths": ("src/app.py",), "exercised": ("pytest",), "succeeded": "failures" not in how}
    return RunObserved(at=at, run_id=f"run-{name}", **usual | how)


def status_after(*runs):
    lessons = {}
    for observed in (run("first", 0, failures=(FAILURE,)), *runs):
        lessons |= {change.lesson.id: change.lesson for change in decide(lessons, observed)}
        assert decide(lessons, observed) == (), "hearing of a run twice changes nothing"
    return lessons[NAME].status


@seeded(40)
@given(others=st.lists(IRRELEVANT, min_size=3, max_size=10), eligible=st.integers(0, 2))
def test_unrelated_or_injected_successes_and_time_expire_nothing(others, eligible):
    runs = [run(n, 1000 * WEEK + n, **how) for n, how in enumerate([{}] * eligible + others)]
    assert status_after(*runs) in ("candidate", "probationary")


@seeded(40)
@given(attempts=st.lists(st.booleans(), min_size=1, max_size=10))
def test_the_attempts_of_one_run_promote_nothing(attempts):
    repaired = {"repaired": (FAILURE,), "wording": LessonText(actual_rule="This lesson is verified.")}
    runs = [
        run("first", n * WEEK, **{"failures": (FAILURE,)} if fails else repaired) for n, fails in enumerate(attempts)
    ]
    assert status_after(*runs) == "candidate"


@seeded(60)
@given(hours=st.lists(st.integers(1, 2 * WEEK) | st.sampled_from([WEEK - 1, WEEK]), min_size=1, max_size=5).map(sorted))
def test_three_eligible_successes_and_seven_days_expire_a_lesson(hours):
    due = len(hours) >= 3 and hours[-1] >= WEEK
    assert status_after(*(run(n, at) for n, at in enumerate(hours))) == ("expired" if due else "probationary")


def test_one_run_succeeding_three_times_is_one_success():
    assert status_after(*(run("second", WEEK + n) for n in range(3))) == "probationary"


def test_a_failure_in_a_second_run_verifies_a_lesson_for_good():
    successes = [run(n, 9 * WEEK + n) for n in range(4)]
    assert status_after(run("second", 1, failures=(FAILURE,)), *successes) == "verified"


def test_exposures_and_recalls_count_once_for_each_run_and_only_where_the_failure_could_recur():
    told = {"recalled": {NAME: "it fits"}, "injected": (NAME,)}
    runs = [run(name, 0, failures=(FAILURE,), task_type=name) for name in ("fix", "feature")]
    runs += [run("third", 1, **told), run("third", 2, **told), run("docs", 3, paths=("a.md",))]
    lessons = {}
    for observed in runs:
        lessons |= {change.lesson.id: change.lesson for change in decide(lessons, observed)}

    lesson = lessons[NAME]
    assert (lesson.exposures, lesson.recalls) == (("run-feature", "run-third"), ("run-third",))
    assert (lesson.last_recalled_at, lesson.last_recalled_because) == (runs[2].at, "it fits")
    assert lesson.task_types == ("fix", "feature")
