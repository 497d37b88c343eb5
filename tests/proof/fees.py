"""A project whose late fee is 30 a day. The usual fix caps the fee at 500, and tests that with 40 days."""

PYTEST = "python -m pytest -q"
LATE = "def fee(days):\n    return days * 30\n"
CAPPED = "def fee(days):\n    return min(days * 30, 500)\n"
TESTS = "from late import fee\n\n\ndef test_two_days():\n    assert fee(2) == 60\n"
CAP_TEST = "\n\ndef test_cap():\n    assert fee(40) == 500\n"
BIG_TEST = "\n\ndef test_big():\n    assert fee(100) == 3000\n"
# A second file of tests, so that a selection has something to leave out.
OTHER = {"other.py": "ONE = 1\n", "test_other.py": "import other\n\n\ndef test_one():\n    assert other.ONE == 1\n"}
PROJECT = {"late.py": LATE, "test_late.py": TESTS} | OTHER
FIX = {"late.py": CAPPED, "test_late.py": TESTS + CAP_TEST}


def prove(world, before, after, *flags, run=PYTEST):
    """Commits the project with the files `before`, writes those `after`, and proves that."""
    world.commit(PROJECT | before)
    world.write(after)
    return again(world, *flags, run=run)


def again(world, *flags, run=PYTEST):
    return world.gee("prove", *(("--run", run) if run else ()), *flags)


def failures(answer):
    """Returns the reason of the first row that failed under each subject."""
    failed = {row["subject"]: row["reason"] for row in reversed(answer["checks"]) if row["verdict"] == "FAIL"}
    assert answer.exit == int(bool(failed)), answer
    return failed


def notes(answer, subject):
    rows = [row for row in answer["checks"] if row["subject"] == subject and row["verdict"] == "NOT_RUN"]
    return " ".join(row["reason"] for row in rows)


def statuses(answer):
    return {file["path"]: file["status"] for file in answer["files"]}


def trailers(answer):
    return [row["trailer"] for row in answer["checks"] if "trailer" in row]
