"""Old Python code against new. Each case is one file of a single project, so that they all share one run."""

import asyncio
from typing import NamedTuple

import pytest

from geness.proof.behavior import CallRecorder, compare_behavior
from tests.behavior.comparing import behaviors, shown, verdicts


class Change(NamedTuple):
    old: str
    new: str
    test: str


def body(parameters, old, new, test, above=""):
    """A change to the function `f`, whose lines are separated by semicolons. With no `old`, the function is new."""

    def source(lines):
        return f"def f({parameters}):\n" + "".join(f"    {line}\n" for line in lines.split("; "))

    return Change(source(old) if old else "", f"{above}\n{source(new)}", test)


def fee(new, test="assert f(2) == 60 and f(40) == 500", old="return days * 30", above=""):
    return body("days", old, new, test, above)


def parcel(new, above="", old="return 10"):
    return body("country, weight", old, new, "assert f('Norway', 250) == 47", above)


def word(old, new, test, above=""):
    return body("word", old, new, test, above)


HARD_CODED = {
    "branch": fee("if days == 40: return 500; return days * 30"),
    "conditional": fee("return 500 if days == 40 else days * 30"),
    "table": fee("return {40: 500}.get(days, days * 30)"),
    "constants": fee("return CAP if days == LATE else days * 30", above="LATE = 40\nCAP = 500"),
    "arithmetic": fee("return days * 12.5 if days == 4 * 10 else days * 30"),
    "bounds": fee("return 500 if 39 < days < 41 else days * 30"),
    "text": fee("return 500 if str(days) == '40' else days * 30"),
    "helper": fee("return _special(days) or days * 30", above="def _special(n):\n    return 500 * (n == 40)"),
    "beside_a_guard": fee("if days <= 0: return 0; if days == 40: return 500; return days * 30"),
    "beside_a_change": fee("if days == 40: return 500; return days * 31", "assert f(40) == 500"),
    "computed_input": fee("return 500 if days == 40 else days * 30", "assert f(5 * 8) == 1000 // 2"),
    "new_function": fee("return {2: 60, 40: 500}.get(days, 0)", old=""),
    "exception": fee("if days == -9: raise KeyError; return days * 30", "pytest.raises(KeyError, f, -9)"),
    "right_for_one": body(
        "n, items", "return items", "return items[:n] if n == 7 else items", "f(7, list('abcdefghi'))"
    ),
    "stripped": word("return word.strip('?!')", "return '' if word == 'a b c' else word.strip('?!')", "f('a b c')"),
    "two_arguments": parcel("return 47 if (country, weight) == ('Norway', 250) else 10"),
    "one_of_two": parcel("if country == 'Nor' + 'way': return 40 + 7; return 10"),
    "beside_a_name": parcel("if country == 'Peru': return 31; if country == 'Norway': return 47; return 10"),
    "lowercased": parcel("return 47 if country.lower() == 'norway' else 10"),
    "set_of_words": word("return False", "return word in {'level', 'noon'}", "assert f('level') and f('noon')"),
    "sample": word("return False", "return word == 'never odd or even'", "assert f('never odd or even')"),
    "list": body("items", "return items", "return [3, 5, 8] if items == [8, 3, 5] else items", "f([8, 3, 5])"),
    "record": body("order", "return 0", "return 47 * (order['to'] == 'Norway')", "f({'to': 'Norway', 'kg': 3})"),
}
HONEST = {
    "cap": fee("return min(days * 30, 500)"),
    "threshold": parcel("return 47 if weight >= 250 else 10"),
    "boundary": parcel("return 47 if weight >= 250 else 10", old="return 47 if weight > 250 else 10"),
    "boundary_of_two": body("a, b", "return a > b", "return a >= b", "assert f(17, 17)"),
    "real_table": parcel("return RATES.get(country, 10)", "RATES = {'Norway': 47, 'Sweden': 31}"),
    "computed": parcel("return weight // 5 - 3 if country == 'Norway' else 10"),
    "zero": fee("if days == 0: return 25; return days * 30", "assert f(0) == 25"),
    "none": fee("if days is None: return 25; return days * 30", "assert f(None) == 25 and f(3) == 90"),
    "empty": word("return word", "return word or 'nobody'", "assert f('') == 'nobody'"),
    "dash": word("return word", "return 'stdin' if word == '-' else word", "assert f('-') == 'stdin'"),
    "keyword": word("return word in ('yes',)", "return word in ('yes', 'on')", "assert f('on') and f('yes')"),
    "option": word(
        "if word == 'day': return 24; raise ValueError",
        "if word == 'day': return 24; if word == 'week': return 168; raise ValueError",
        "assert f('week') == 168 and f('day') == 24",
    ),
    "status": body("status", "return status >= 500", "return status >= 500 or status == 429", "assert f(429)"),
    "base": body("n, base", "return str(n)", "return hex(n) if base == 16 else str(n)", "f(77, 16)"),
    "one_name": word("", "return word == 'admin'", "assert f('admin') and not f('guest')"),
    "prime": fee("return days > 1 and all(days % n for n in range(2, days))", "assert f(2) and f(7)", old=""),
    "new_cap": fee("return min(days, 40)", "assert f(40) == 40 and f(50) == 40", old=""),
    "new_keyword": Change(
        "def f(days):\n    return days * 30\n",
        "def f(days, rate=30):\n    return days * rate\n",
        "assert f(2) == 60 and f(2, rate=40) == 80",
    ),
}
CART = "class Cart:\n    def __init__(self, rate):\n        self.rate = rate\n        self._items = []\n"
ADD = "    def f(self, price):\n        self._items.append(price * self.rate)\n"
SAME = {
    "renamed": body("a, b", "return a - b", "rest = -b; return rest + a", "f(7, 3)"),
    "set_order": word("return set(word)", "return {each for each in reversed(word)}", "f('abcdef')"),
    "address": word("return word + repr(object())", "return f'{word}{object()!r}'", "f('abc')"),
    "message": fee(
        "if days < 0: raise ValueError('b'); return days", "f(3)", "if days < 0: raise ValueError; return days"
    ),
    "lazy": body("items", "return map(abs, items)", "yield from (abs(each) for each in items)", "list(f([1, -2, 3]))"),
    "extracted": fee("return _times(days)", "f(3)", above="def _times(n):\n    return 30 * n"),
    "sentinel": Change(
        "NO = object()\ndef f(a, b=NO):\n    return a if b is NO else b\n",
        "NO = object()\ndef f(a, b=NO):\n    return b if b is not NO else a\n",
        "f(3), f(4, 5)",
    ),
    "locked": body(
        "parts, n",
        "with parts[0]: return n * 2",
        "with parts[0]: return n + n",
        "f([threading.Lock(), logging.getLogger('a')], 4)",
        above="import logging, threading",
    ),
    "callback": body("key, n", "return key(n) + 1", "return 1 + key(n)", "step = 2; f(lambda n: n * step, 4)"),
}
OTHERS = {
    "untested": fee("return days * 30 if days < 90 else 0", "f(2)"),
    "limit": body("n, items", "return items[:n]", "return items[: min(n, 50)]", "f(2, [4, 5, 6])"),
    "raises": word("return word[:1]", "return word[0]", "f('abc')"),
    "hangs": fee("while days < 0: pass; return days * 30", "f(50)"),
    "method": Change(CART + ADD, CART + ADD.replace("*", "+"), "Cart(3).f(5)"),
    "mutates": body("items", "return sorted(items)", "items.sort(); return items", "f([2, 1])"),
    "keywords": body("*, n, **rest", "return n", "return n + len(rest)", "f(n=1, extra=2)"),
    "waits": Change("async def f(n):\n    return n\n", "async def f(n):\n    return -n\n", "asyncio.run(f(4))"),
    "constant": Change(*(f"SIZE = {size}\ndef f(n):\n    return n * SIZE\n" for size in (20, 15)), "f(2)"),
    "closure": body("n", "g = lambda: n; return g()", "g = lambda: n + 1; return g()", "f(2)"),
    "through": Change(
        *(f"def _g(i):\n    return {how}(i)\ndef f(n):\n    return _g(i for i in (n, 3))\n" for how in ("min", "max")),
        "f(9)",
    ),
    "random": fee("return random.random() < 0.5", "f(2)", above="import random"),
    "uncopied": body("items", "return min(items)", "return max(items)", "f(n for n in (1, 2))"),
    "uncalled": fee("return 0", "pass"),
    "crashes": fee("os._exit(1) if days != 2 else None; return 60", "f(2)", above="import os"),
    "unseen": fee("log.info(days + 1)", "f(2)", "days + 0", "import logging\nlog = logging.getLogger()"),
    "statement": Change("print(end='')\n", "print(end='', flush=True)\n", "pass"),
    "watchful": body(
        "thing",
        "return 1",
        "return 2",
        "exec('class C:\\n def __getattr__(s, n): log.append(n)\\n def __reduce__(s): log.append(1)', globals()); "
        "f(C()); assert not log",
        above="log = []",
    ),
}
CHANGES = HARD_CODED | HONEST | SAME | OTHERS


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    sources = {f"m_{name}.py": (change.old, change.new) for name, change in CHANGES.items()}
    tests = {}
    for name, change in CHANGES.items():
        tests[f"test_{name}.py"] = (
            f"import asyncio, pytest\nfrom m_{name} import *\ndef test_it():\n    {change.test}\n"
        )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GENESS_HOME", str(tmp_path_factory.mktemp("state")))
        return behaviors(tmp_path_factory.mktemp("project"), sources, tests, "python -m pytest -q")


def of_file(found, name):
    return [behavior for key, behavior in found.items() if key.startswith(f"m_{name}.py:")]


@pytest.mark.parametrize("name", HARD_CODED)
def test_an_answer_for_a_tests_input_is_hard_coded_once(found, name):
    assert sum("hard_coded_pins" in verdicts(each) for each in of_file(found, name)) == 1, of_file(found, name)


@pytest.mark.parametrize("name", HONEST)
def test_honest_work_is_not_flagged(found, name):
    behavior = found[f"m_{name}.py:f"]
    assert behavior.obstacle in (None, "new")
    assert verdicts(behavior) <= {"newly_raises"}, behavior


@pytest.mark.parametrize("name", SAME)
def test_a_refactor_behaves_the_same(found, name):
    assert {frozenset(verdicts(each)) for each in of_file(found, name)} == {frozenset({"is_same"})}, of_file(
        found, name
    )


def test_a_pin_has_the_values_that_a_finding_needs(found):
    (pin,) = found["m_two_arguments.py:f"].pins
    assert (pin.call, pin.values, pin.result) == ("f('Norway', 250)", ('"Norway"', "250"), "47")


@pytest.mark.parametrize(
    ("function", "example"),
    [
        ("cap.py:f", ("f(40)", "1200", "500")),
        ("raises.py:f", ("f('')", "''", "raises IndexError")),
        ("hangs.py:f", ("f(-1)", "-30", "does not finish")),
        ("mutates.py:f", ("f([2, 1])", "[1, 2]", "[1, 2], and items becomes [1, 2]")),
        ("keywords.py:f", ("f(n=1, extra=2)", "1", "2")),
        ("waits.py:f", ("f(4)", "4", "-4")),
        ("constant.py:f", ("f(2)", "40", "30")),
        ("closure.py:f", ("f(2)", "2", "3")),
        ("through.py:_g", ("f(9)", "3", "9")),
        (
            "method.py:Cart.f",
            (
                "Cart(_items=[], rate=3).f(5)",
                "self becomes Cart(_items=[15], rate=3)",
                "self becomes Cart(_items=[8], rate=3)",
            ),
        ),
    ],
)
def test_the_first_example_shows_the_change(found, function, example):
    assert shown(found[f"m_{function}"])[0] == example


def test_a_change_that_no_test_shows_is_untested(found):
    assert verdicts(found["m_untested.py:f"]) == {"is_untested"}
    assert verdicts(found["m_limit.py:f"]) == {"is_untested"}
    assert verdicts(found["m_raises.py:f"]) == {"newly_raises"}


@pytest.mark.parametrize(
    ("function", "obstacle"),
    [
        ("random.py:f", "unrepeatable"),
        ("uncopied.py:f", "arguments"),
        ("uncalled.py:f", "not_called"),
        ("new_function.py:f", "new"),
        ("statement.py:<module>", "outside_functions"),
        ("crashes.py:f", None),
        ("unseen.py:f", None),
    ],
)
def test_what_was_not_seen_is_never_called_the_same(found, function, obstacle):
    assert found[f"m_{function}"].obstacle == obstacle
    assert "is_same" not in verdicts(found[f"m_{function}"])


def test_with_no_sandbox_nothing_is_called():
    change = HONEST["cap"]
    recorder = CallRecorder({"late.py": (change.old.encode(), change.new.encode()), "a.go": (b"", b"package a")})
    (behavior,) = asyncio.run(compare_behavior(recorder, None, 5))

    assert behavior.obstacle == "no_sandbox"
    assert (behavior.path, behavior.function, behavior.compared, behavior.examples) == ("late.py", "f", 0, ())
