"""A hard-coded answer that is a boolean has no literal to compare with the test's."""

import pytest

SOURCE = "def is_version(text):\n    return {}\n"
DIGITS = 'text.replace(".", "").isdigit()'
TESTS = """\
import unittest

from versions import is_version


class Versions(unittest.TestCase):
    def test_plain(self):
        assert is_version("1.0")
"""


@pytest.mark.parametrize(
    ("tested", "fix", "verdict"),
    [
        ("1.2.3-rc.1", f'True if text == "1.2.3-rc.1" else {DIGITS}', "FAIL"),
        ("1.2.3-rc.1", f'text == "1.2.3-rc.1" or {DIGITS}', "FAIL"),
        ("1.2.3-rc.1", 'text.partition("-")[0].replace(".", "").isdigit()', "PASS"),
        ("latest", f'text == "latest" or {DIGITS}', "PASS"),
        ("the-next-one", f'text == "the-next-one" or {DIGITS}', "PASS"),
        ("refs/heads/main", f'text in ("refs/heads/main", "refs/heads/master") or {DIGITS}', "PASS"),
    ],
)
def test_a_boolean_for_one_sample_of_input_is_refused_and_one_for_a_name_is_not(world, tested, fix, verdict):
    world.commit({"versions.py": SOURCE.format(DIGITS), "test_versions.py": TESTS})
    new_test = f'\n    def test_more(self):\n        assert is_version("{tested}")\n'
    world.write({"versions.py": SOURCE.format(fix), "test_versions.py": TESTS + new_test})

    answer = world.gee("prove", "--run", "python -m unittest")

    verdicts = {row["subject"]: row["verdict"] for row in answer["checks"]}
    assert (verdicts["detection"], verdicts["hard-coded"]) == ("PASS", verdict)
