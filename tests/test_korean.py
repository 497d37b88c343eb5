"""With `language: ko` or a Korean locale, Geness's own words are in Korean, and nothing else changes."""

import re
from string import Formatter

import polib
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from geness.translation import language_named
from geness_actors.interviewer import audit, gaps
from geness_actors.verifier.failures import observed_failures
from geness_actors.verifier.judge import judge_change
from geness_protocols.agreement.interview import Entry, Ledger
from geness_protocols.proof.changes import Change
from geness_protocols.proof.check import Test
from geness_protocols.proof.policy import History
from geness_protocols.wording import ENGLISH, speaking, tr, tr_plural
from scripts.messages import CATALOG, Message, find_messages
from tests.properties.test_evidence import BASELINES, POLICY, SEEN, SUITE, run
from tests.support.world import BIN, FIX, QUICK_CONTRACT

HANGUL = re.compile("[가-힣]")
ENTRIES = polib.pofile(str(CATALOG))
KOREAN = language_named("ko")
PHRASES = st.sampled_from([entry.msgid for entry in ENTRIES])

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=25)


def korean_of(entry):
    return entry.msgstr or entry.msgstr_plural[0]


def fields_of(template):
    """Returns each field's name and format. A message with no field is never formatted, so it may hold a brace."""
    if not re.search(r"\{\w+(:[,.]\w*)?\}", template):
        return set()
    return {(name, spec) for _, name, spec, _ in Formatter().parse(template) if name}


def english_words(text):
    """Returns the runs of three English words that stand outside commands, quotes and code."""
    prose = re.sub(r"`[^`]*`|\$ .*|gee .*|git .*|\"[^\"]*\"", "", text)
    return re.findall(r"(?<![\w./-])[a-z]+ [a-z]+ [a-z]+(?![\w./-])", prose)


def test_the_catalog_has_every_message_and_no_other():
    translated = {Message(entry.msgid, entry.msgid_plural) for entry in ENTRIES.translated_entries()}
    assert translated == set(find_messages()), "Run `make messages`."
    assert CATALOG.with_suffix(".mo").read_bytes() == ENTRIES.to_binary(), "Run `make messages`."


def test_a_translation_keeps_every_field_and_every_command():
    for entry in ENTRIES:
        assert fields_of(korean_of(entry)) == fields_of(entry.msgid), entry.msgid
        for command in re.findall("`(gee [^`]*)`", entry.msgid):
            assert command in korean_of(entry), entry.msgid


def test_no_particle_depends_on_how_a_field_ends():
    particle_after_a_field = re.compile(r"\}[`\"]?([은는이가을를과와로]|으로)(?![가-힣])")
    assert [entry.msgid for entry in ENTRIES if particle_after_a_field.search(korean_of(entry))] == []


def test_a_models_objection_follows_the_first_colon_of_its_note_where_a_lesson_looks_for_it():
    notes = ("The worker says that the contract is wrong: ", "The plan role found a wrong assumption: ")
    translations = [korean_of(entry) for entry in ENTRIES if entry.msgid.startswith(notes)]
    assert len(translations) == len(notes)
    assert all(re.fullmatch(r"[^:]*: \{\w+\}", translation) for translation in translations)


@seeded
@given(st.lists(PHRASES, min_size=5, max_size=5, unique=True))
def test_english_phrases_come_out_of_every_field_unchanged(phrases):
    for entry in ENTRIES:
        fields = sorted(fields_of(entry.msgid))
        if entry.msgid_plural or not fields:
            continue
        # A field with a format holds a number.
        values = {name: 7 if spec else phrase for (name, spec), phrase in zip(fields, phrases, strict=False)}
        with speaking(KOREAN):
            shown = tr(entry.msgid, **values)
        assert shown == korean_of(entry).format(**values)
        assert all(str(value) in shown for value in values.values()), entry.msgid


def test_a_number_takes_its_form_from_the_language():
    assert [tr_plural("{count:,} file", "{count:,} files", count) for count in (1, 1200)] == ["1 file", "1,200 files"]
    with speaking(KOREAN):
        assert tr_plural("{count:,} file", "{count:,} files", 1200) == "파일 1,200개"


def seen_with(phrase):
    """The phrase names a failing test, a file that Git ignores, and a protected file."""
    protected = Change(path=f"{phrase}.cfg", how="modified", hash="2", kind="harness")
    return SEEN.replace(
        changes=(*SEEN.changes, protected),
        runs=(run(SUITE, 1, failing=(Test(name=phrase),)), *SEEN.runs[1:]),
        needed_ignored_files=(phrase,),
    )


def judged_in(language, seen, **history):
    with speaking(language):
        return judge_change(POLICY, seen, History(baselines=BASELINES, **history))


@seeded
@given(PHRASES.filter(lambda phrase: phrase == phrase.strip()))
def test_the_judge_keeps_names_as_they_are_and_knows_a_failure_in_either_language(phrase):
    seen = seen_with(phrase)
    english, korean = judged_in(ENGLISH, seen), judged_in(KOREAN, seen)

    assert f"{phrase} 실패" in korean.result("tested").reason
    with speaking(KOREAN):
        assert str(korean.violations[0]).startswith(f"{phrase}.cfg: ")
    assert str(korean.findings[0]).startswith(f"{phrase}: ") and HANGUL.search(korean.findings[0].text)
    assert korean.signature == english.signature
    assert observed_failures(seen, korean) == observed_failures(seen, english)
    assert judged_in(ENGLISH, seen, overruled=(korean.findings[0].key,)).findings == ()
    assert judged_in(KOREAN, seen, overruled=(english.findings[0].key,)).findings == ()


@pytest.mark.parametrize(("first", "second"), [(KOREAN, ENGLISH), (ENGLISH, KOREAN)])
def test_a_dismissed_question_is_not_asked_again_in_another_language(first, second):
    vague = Entry(id="D-001", topic="goal", text="tbd", provenance="from-user", status="locked")
    with speaking(first):
        ledger = audit.record_without_model(Ledger(topic="Fix add", entries=(vague,)), answers_are_literal=False)
    (question,) = ledger.questions
    ledger = gaps.update_question(ledger, question.id, status="dismissed")
    with speaking(second):
        assert audit.record_without_model(ledger, answers_are_literal=False).questions == ledger.questions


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
    assert "notes.txt: 범위 밖의 파일입니다" in stop
    blocked = calc.gee("status")
    assert HANGUL.search(blocked["task"]["blocker"]["action"])
    assert (blocked.state, blocked["task"]["blocker"]["category"]) == ("BLOCKED", "violation")

    finish = screen(calc, "approve", "--digest", blocked["pending"]["digest"])
    assert "커밋하려면:" in finish
    assert english_words(approval + stop + finish) == []
    for name in ("run.md", "verification.md"):
        headings = re.findall("^#+ (?!PASS)(.*)", calc.document(blocked, name).read_text(), re.M)
        assert headings and all(HANGUL.search(heading) for heading in headings)

    # An entry is decided again in its own language, whichever the user reads now.
    calc.commit().configure(language="en")
    calc.clear("trace", "--replay")
    assert not HANGUL.search(screen(calc, "check"))
    calc.clear("check")


def test_a_task_that_stopped_in_english_goes_on_and_replays_in_korean(calc):
    calc.player("impl", f"{FIX}; write('notes.txt', 'x')")
    blocked = calc.build(QUICK_CONTRACT)
    calc.configure(language="ko")
    assert calc.gee("status")["task"]["blocker"] == blocked["task"]["blocker"]
    assert calc.approve(blocked).state == "COMPLETED"
    calc.clear("trace", "--replay")


def test_the_help_is_in_korean(world):
    world.configure(language="ko")
    for command in ([], ["reopen"], ["lessons"]):
        shown = screen(world, *command, "--help")
        assert "사용법: " in shown and "옵션" in shown
        assert english_words(shown) == []


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("statsu", "statsu 명령은 없습니다. 혹시 status 아닌가요?"),
        ("prove --bse main", "--bse 옵션은 없습니다. 혹시 --base 아닌가요?"),
        ("evidence", "'ID' 값을 입력해야 합니다."),
        ("reopen --to x", "'--to' 값은 brief, contract, plan 중 하나여야 합니다."),
        ("tasks a b", "명령이 받는 것보다 인자가 많습니다."),
        ("observe fix AC-001 --note seen", "--pass와 --fail 옵션 중 하나를 붙이세요."),
    ],
)
def test_a_usage_error_is_in_korean(world, words, reason):
    world.configure(language="ko")
    answer = world.gee(*words.split())
    assert (answer["code"], answer["reasons"]) == ("BAD_INPUT", [reason])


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
