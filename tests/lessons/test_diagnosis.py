"""Two failures are one lesson exactly if they are the same mistake."""

import pytest

from geness.lessons.diagnosis import Diagnosis
from geness.proof.running.command_output import failure_signature
from geness_protocols.proof.behavior import Behavior
from geness_protocols.proof.changes import Change
from geness_protocols.proof.check import Check, CheckRun, Test
from geness_protocols.proof.evidence import Observation
from geness_protocols.proof.verdict import Objection

SOURCE = "class Cart:\n    def total(self):\n        pass\n\n\ndef fee(days):\n    pass\n"
TESTS = "".join(
    f"def test_{name}():\n    assert {call} == 1\n"
    for name, call in {"sum": "Cart().total()", "empty": "Cart().total()", "late": "fee(3)", "page": "get('/')"}.items()
)
RUN = CheckRun(check=Check(owner="AC-001", layer="mechanical", command="make check"), exit_code=1)


@pytest.fixture
def diagnosis(tmp_path):
    (tmp_path / "shop.py").write_text(SOURCE)
    (tmp_path / "test_shop.py").write_text(TESTS)

    def of(*changed_functions):
        behavior = tuple(Behavior(path="shop.py", function=name, line=1) for name in changed_functions)
        seen = Observation(tree="", changes=(Change(path="shop.py", how="modified"),), behavior=behavior)
        return Diagnosis(tmp_path.resolve(), seen, [], output_of=lambda output: output)

    return of


def failing(diagnosis, name, message):
    test = Test(name=f"test_shop::test_{name}", file="test_shop.py", error=message.partition(":")[0], message=message)
    return diagnosis.of_test(RUN, test)


def printing(diagnosis, output, **options):
    run = RUN.replace(evidence=output, signature=failure_signature(None, output))
    return [failure.fingerprint for failure in diagnosis.of_output(run, **options)]


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        (("sum", "KeyError: 'price'"), ("empty", "KeyError: 'price'"), True),
        (("sum", "AssertionError: assert -1 == 5"), ("empty", "AssertionError: assert 0 == 2.5"), True),
        (("sum", "AssertionError: 'a' != 'b'"), ("empty", "AssertionError: 'c' != 'd'"), True),
        (("sum", "KeyError: 'price'"), ("sum", "KeyError: 'tax'"), False),
        (("sum", "KeyError: 'price'"), ("late", "KeyError: 'price'"), False),
        (("sum", "AssertionError: assert 1 == 2"), ("sum", "TypeError: no len()"), False),
    ],
)
def test_a_tests_failure_is_known_by_its_function_and_its_error(diagnosis, first, second, same):
    both = diagnosis("Cart.total", "fee")

    assert (failing(both, *first).fingerprint == failing(both, *second).fingerprint) == same


def test_a_test_that_calls_no_changed_function_blames_one_only_if_there_is_no_other(diagnosis):
    assert failing(diagnosis("Cart.total"), "page", "KeyError: 'a'").place == "shop.py::Cart.total"
    assert failing(diagnosis("Cart.total", "fee"), "page", "KeyError: 'a'").module == "test_shop.py"


@pytest.mark.parametrize(
    "layout",
    [
        "shop.py:{line}:1: {rule}\nFound 1 error.",
        "\x1b[1m./shop.py\x1b[0m:{line}: error: {rule}",
        "{rule}\n  --> shop.py:{line}:8\n   |\n{line} | code\nFound 1 error.",
        "shop.py({line},5): error {rule}",
        "shop.py\n  {line}:7  error  {rule}\n\n1 problem",
        "{rule} at line {line}\none\ntwo\nthree\nfour\nfailed in 0.{line}s",
    ],
    ids=["flake8", "mypy", "ruff", "tsc", "eslint", "a script"],
)
def test_a_linters_failure_is_known_by_its_rule_and_not_by_its_line(diagnosis, layout):
    def ids(rule, line):
        return printing(diagnosis(), layout.format(rule=rule, line=line))

    assert ids("F401 `os` is unused", 1) == ids("F401 `os` is unused", 7) != ids("E711 use `is`", 1)
    assert ids("broke rule 101", 1) != ids("broke rule 205", 1)


def test_a_linters_finding_is_the_same_whatever_else_it_finds(diagnosis):
    (alone,) = printing(diagnosis(), "shop.py:3:1: E501 too long (130 > 120)")

    assert alone in printing(diagnosis(), "shop.py:1:1: F401 unused\nshop.py:9:1: E501 too long (125 > 120)")


def test_nothing_shows_that_two_failures_of_a_silent_guard_are_the_same(diagnosis):
    assert printing(diagnosis(), "", if_silent="run-1") != printing(diagnosis(), "", if_silent="run-2")


@pytest.mark.parametrize(
    ("path", "place"), [("shop.py", "shop.py::Cart.total"), ("../shop.py", "../shop.py"), ("a\0.py", "a\0.py")]
)
def test_a_finding_is_placed_in_its_function(diagnosis, path, place):
    assert diagnosis().of_finding(Objection(criterion=None, path=path, line=3, text="It rounds.")).place == place
