"""The log, its index, and what is recalled from them."""

import json
import subprocess
import sys
import unicodedata
from pathlib import Path
from typing import get_args

import pytest
from hypothesis import Phase, given
from hypothesis import strategies as st

from geness.lessons.memory import Memory
from geness.problem import Problem
from geness.store.home import Workspace
from geness_protocols.lesson import RECALLED, Status
from tests.lessons.samples import change
from tests.properties import seeded

RULES = [
    "결제를 두 번 보내면 실패는 숨겨진다",
    "배포를 하기 전에 돈을 센다",
    "Retries must be idempotent in src/x.py",
    "결제 화면은 느리다",
]


def opened(project="p"):
    return Memory(Workspace(Path(), "label", project, "w"))


@pytest.fixture
def empty(tmp_path, monkeypatch):
    monkeypatch.setenv("GENESS_HOME", str(tmp_path))
    return opened()


@pytest.fixture
def full(empty):
    empty.append([change(rule) for rule in RULES])
    return empty


def rules(lessons):
    return [lesson["actual_rule"] for lesson in lessons]


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("결제 실패", 0),
        ("배포", 1),
        (unicodedata.normalize("NFD", "배포"), 1),
        ("돈", 1),
        ("RETRY", 2),
        ("src/x.py", 2),
    ],
)
def test_search_sees_through_particles_endings_and_spelling(full, query, best):
    assert rules(full.recall(query))[0] == RULES[best]


@pytest.mark.parametrize("query", ['a-b"', "", " ", "*", "NEAR(", "words: OR", "\0", "🎉", "ㅋㅋ", "\udcff"], ids=ascii)
def test_no_query_is_syntax(full, query):
    assert full.recall(query) == []


def test_recall_takes_the_fingerprint_and_then_only_what_is_in_scope(empty):
    far, near = change("Close the cursor", scope=("web/a.py",)), change("Commit once", scope=("db/sql/b.py",))
    empty.append([far, near])
    assert rules(empty.recall("close the cursor", ["db"])) == ["Commit once"]
    assert rules(empty.recall("commit", ["db"], [far["lesson"]["id"]])) == ["Close the cursor", "Commit once"]


@pytest.mark.parametrize(("word", "shown"), [("coupon ", 3), ("쿠폰", 1)])
def test_recall_keeps_to_its_budget(empty, word, shown):
    empty.append([change(f"{number} {word * 500}", guard="make guard") for number in range(9)])
    texts = [lesson["actual_rule"] + lesson["guard"] for lesson in empty.recall(word)]
    assert len(texts) == shown and all(390 < len(text) <= 400 for text in texts)
    assert len("".join(texts).encode()) <= 2048


def test_only_proven_lessons_are_recalled_and_a_rebuilt_index_equals_the_live_one(empty):
    projects = iter(range(1000))

    @seeded(25, phases=[Phase.generate])
    @given(st.lists(st.tuples(st.sampled_from(RULES), st.sampled_from(get_args(Status))), max_size=8))
    def check(history):
        memory, latest = opened(f"p{next(projects)}"), {}
        for rule, status in history:
            remembered = status in RECALLED or latest.get(rule, {}).get("remembered", False)
            memory.append([made := change(rule, status, remembered=remembered)])
            latest[rule] = made["lesson"]

        def view():
            names = [lesson["id"] for lesson in latest.values()]
            return [memory.where(), memory.recall("", ["calc.py"], names), *map(memory.recall, RULES)]

        live = view()
        assert {lesson["actual_rule"]: lesson for lesson in live[0]} == latest
        proven = {rule for rule, lesson in latest.items() if lesson["status"] in RECALLED}
        assert {rule for found in live[1:] for rule in rules(found)} == proven
        memory.proven.rebuild()
        memory.candidates.rebuild()
        assert view() == live

    check()


def test_a_torn_last_line_is_dropped_by_the_next_write(full):
    with full.proven.log.open("ab") as log:
        log.write(json.dumps(change("찢어진 줄"), ensure_ascii=False).encode()[:150])
    assert rules(full.where()) == RULES
    full.append([change("Next")])
    assert rules(each["lesson"] for each in full.proven.changes()) == [*RULES, "Next"]


def test_a_line_that_reached_the_log_but_not_the_index_is_found(full):
    with full.proven.log.open("a") as log:
        print(json.dumps(change("Flush before closing")), file=log)
    assert rules(full.recall("flush")) == ["Flush before closing"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda _: b"",
        lambda _: b"junk" * 999,
        lambda data: data[:5000],
        lambda data: data[:4096] + b"x" * 4096 + data[8192:],
    ],
    ids=["emptied", "overwritten", "cut", "one page"],
)
def test_a_damaged_index_rebuilds_itself(full, damage):
    index = full.proven.log.with_name("memory.sqlite3")
    index.write_bytes(damage(index.read_bytes()))
    full.append([change("Next")])
    index.write_bytes(damage(index.read_bytes()))
    assert rules(full.recall("배포")) == [RULES[1]] and rules(full.where()) == [*RULES, "Next"]


@pytest.mark.parametrize(
    ("damage", "left"),
    [
        (Path.unlink, 0),
        (lambda log: log.write_bytes(b""), 0),
        (lambda log: log.write_bytes(b"\0" * 500), 0),
        (lambda log: log.write_bytes(log.read_bytes().replace(b'"status"', b'"statue"', 1)), 3),
    ],
    ids=["deleted", "emptied", "zeroed", "one line"],
)
def test_a_damaged_log_is_never_taken_for_an_empty_one(full, damage, left):
    damage(full.proven.log)
    for use in (full.state, lambda: full.recall("배포"), lambda: full.append([change("x")]), full.proven.rebuild):
        with pytest.raises(Problem) as held:
            use()
        assert (held.value.code, held.value.next) == ("MEMORY_UNAVAILABLE", "gee lessons rebuild --salvage")
    full.proven.rebuild(salvage=True)
    assert len(full.where()) == left


WRITER = """
import json, sys
from geness.store.home import Workspace
from geness.lessons.memory import Memory

memory, first = Memory(Workspace(None, "label", "p", sys.argv[1])), json.loads(sys.argv[2])
for number in range(10):
    with memory.writing():
        (lesson,) = memory.where()
        memory.append([first | {"lesson": lesson | {"runs": [*lesson["runs"], f"{sys.argv[1]}-{number}"]}}])
"""


def test_writers_in_several_workspaces_lose_nothing(empty):
    empty.append([first := change("Shared")])
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, name, json.dumps(first)]) for name in "abcd"]
    assert [writer.wait() for writer in writers] == [0] * 4
    assert len(set(empty.where()[0]["runs"])) == 40 and len(empty.proven.changes()) == 41


def test_a_lesson_about_a_named_symbol_comes_first_and_then_one_from_the_same_type_of_task(empty):
    scopes = {"Round once": {"symbols": ("calc.py::Cart.total",)}, "Round up": {"task_types": ("fix",)}, "Round": {}}
    empty.append([change(rule, **more) for rule, more in scopes.items()])

    found = empty.recall("round the total", task_type="fix")

    assert [(lesson["actual_rule"], lesson["why"]) for lesson in found] == [
        ("Round once", "the request names calc.py::Cart.total"),
        ("Round up", "it comes from a related task of the same type (fix)"),
        ("Round", "it shares words with the request: round"),
    ]
