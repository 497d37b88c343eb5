"""With `language: ko` or a Korean locale, what a user reads in order to decide is in Korean."""

import json
import re
from string import Formatter

import polib
import pytest

from geness.translation.catalog import Catalog
from scripts.messages import CATALOG, find_messages
from tests.support.world import BIN, FIX, QUICK_CONTRACT

HANGUL = re.compile("[가-힣]")
ENTRIES = polib.pofile(str(CATALOG))
KOREAN = Catalog.load("ko")


def fields_of(template):
    return sorted({field for _, field, _, _ in Formatter().parse(template) if field})


def english_words(text):
    """Returns the runs of three English words that stand outside commands, quotes and code."""
    prose = re.sub(r"`[^`]*`|\$ .*|gee .*|git .*|\"[^\"]*\"", "", text)
    return re.findall(r"(?<![\w./-])[a-z]+ [a-z]+ [a-z]+(?![\w./-])", prose)


def test_no_message_lacks_a_translation():
    translated = {entry.msgid for entry in ENTRIES if HANGUL.search(entry.msgstr)}
    assert [message for message in find_messages() if message not in translated] == [], "Run `make messages`."


def test_the_compiled_catalog_is_the_source_and_has_no_message_that_the_code_lacks():
    assert CATALOG.with_suffix(".mo").read_bytes() == ENTRIES.to_binary(), "Run `make messages`."
    assert {entry.msgid for entry in ENTRIES} <= set(find_messages())


def test_a_translation_keeps_every_field_and_every_command():
    for entry in ENTRIES:
        if "{0}" in entry.msgid:
            assert fields_of(entry.msgstr) == fields_of(entry.msgid), entry.msgid
        for command in re.findall("`(gee [^`]*)`", entry.msgid):
            assert command in entry.msgstr, entry.msgid


def test_every_message_is_recognised_with_its_fields_filled_in():
    for entry in ENTRIES:
        if "{0}" in entry.msgid:
            numbers = [str(7000 + number) for number in range(len(fields_of(entry.msgid)))]
            shown = KOREAN.translate(entry.msgid.format(*numbers))
            assert HANGUL.search(shown), entry.msgid
            assert all(number in shown for number in numbers), entry.msgid


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        ("my docs/a.md is out of scope", "my docs/a.md: 범위 밖입니다"),
        ("a.py is protected, b.py is out of scope.", "a.py: 보호된 파일입니다, b.py: 범위 밖입니다."),
        ("1 failed, 12 passed", "1 실패, 12 통과"),
        ('exit 0, prints "a, no tests"', '종료 코드 0, "a, no tests" 출력'),
        ("All 6 attempts are spent. AC-001: test_add failed", "시도 6회를 모두 썼습니다. AC-001: test_add 실패"),
        ("The worker may edit src, tests.", "작업자가 다음을 수정할 수 있습니다: src, tests."),
        ("now skips a test: plan, tests", "이제 다음 테스트를 건너뜁니다: plan, tests"),
        ("The worker is blocked: timed out", "작업자가 막혔습니다: timed out"),
        ("Something that no catalog has.", "Something that no catalog has."),
        ("", ""),
    ],
)
def test_joined_messages_are_translated_and_their_fields_are_not(stored, shown):
    assert KOREAN.translate(stored) == shown


def screen(world, *arguments):
    return world.typed(*arguments).stdout


def test_a_whole_task_reads_in_korean_and_the_users_words_stay_as_they_are(calc):
    calc.configure(language="ko")
    calc.player("impl", f"{FIX}; write('notes.txt', 'x')")
    contract = QUICK_CONTRACT.replace("Fix add", "timed out").replace("add returns the sum", "no tests")
    (calc.folder / "contract.md").write_text(contract)

    approval = screen(calc, "do", "--from", calc.folder / "contract.md")
    assert re.search("목표 +timed out", approval)
    assert re.search("AC-001 +no tests", approval)
    assert "$ grep -q 'a + b' calc.py" in approval

    stop = screen(calc, "approve", "--digest", calc.gee("status")["pending"]["digest"])
    assert "notes.txt: 범위 밖입니다" in stop
    blocked = calc.gee("status")
    assert HANGUL.search(blocked["task"]["blocker"]["action"])
    assert (blocked.state, blocked["task"]["blocker"]["category"]) == ("BLOCKED", "violation")

    finish = screen(calc, "approve", "--digest", blocked["pending"]["digest"])
    assert "커밋하려면:" in finish
    assert english_words(approval + stop + finish) == []
    for name in ("run.md", "verification.md"):
        headings = re.findall("^#+ (?!PASS)(.*)", calc.document(blocked, name).read_text(), re.M)
        assert headings and all(HANGUL.search(heading) for heading in headings)

    # What is stored, and what the worker is told, is the same in every language.
    assert not HANGUL.search(json.dumps([envelope["feedback"] for envelope in calc.envelopes()], ensure_ascii=False))
    calc.clear("trace", "--replay")
    calc.commit().configure(language="en")
    assert not HANGUL.search(screen(calc, "check"))
    calc.clear("check")


def test_the_interview_asks_and_restates_in_korean(calc):
    calc.env["LANG"] = "ko_KR.UTF-8"
    answer = calc.gee("brief", "덧셈을 고쳐 주세요")
    replies = {"scope": "calc.py", "verification": "python -m pytest -q"}
    while question := answer["interview"]["question"]:
        assert english_words(f"{question['text']} {question['recommended']}") == []
        answer = calc.gee("answer", question["id"], replies.get(question["topic"], question["recommended"]))
    assert answer["interview"]["restatement"] == "덧셈을 고쳐 주세요."


@pytest.mark.parametrize(
    ("setting", "variables", "is_korean"),
    [
        ("auto", {"LANG": "ko_KR.UTF-8"}, True),
        ("auto", {"LANG": "ko_KR.UTF-8", "LC_ALL": "C.UTF-8"}, False),
        ("auto", {"LC_MESSAGES": "ko"}, True),
        ("auto", {"LANG": "kok_IN.UTF-8"}, False),
        ("en", {"LANG": "ko_KR.UTF-8"}, False),
    ],
)
def test_the_setting_wins_over_the_locale(world, setting, variables, is_korean):
    world.configure(language=setting)
    answer = world.gee("status", env=world.env | variables)
    assert (answer["code"], bool(HANGUL.search(answer.said))) == ("SETUP_REQUIRED", is_korean)


def test_status_in_korean_loads_no_parser_and_follows_an_edit_of_the_config(calc):
    calc.clear("config", "set", "language", "ko")
    calc.gee("status")  # The first command after an edit of the config has to parse it.
    done = calc.run(BIN / "gee", "status", env=calc.env | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert HANGUL.search(done.stdout)
    assert "ruamel" not in done.stderr and "pydantic" not in done.stderr
    calc.configure(language="en")
    assert not HANGUL.search(screen(calc, "status"))
