from geness_protocols.lesson import UNPROVEN, Failure, Lesson, LessonChanged

AT = "2030-01-01T00:00:00Z"


def change(rule, status="verified", scope=("calc.py",), **more):
    """A line of the log. Lessons with the same rule are the same lesson."""
    failure = Failure(phase="verify", module="", kind=rule, check="check", command="make")
    fields = {"status": status, "scope": scope, "remembered": status not in UNPROVEN} | more
    lesson = Lesson(id=failure.fingerprint, failure=failure, actual_rule=rule, last_failed_at=AT, **fields)
    return LessonChanged(at=AT, why="a test", lesson=lesson).model_dump(mode="json")
