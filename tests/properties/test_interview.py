"""An interview closes only when it is ready to, and can always be made ready."""

import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from geness_protocols import replies as r
from geness_protocols.agreement.interview import BY_IMPACT, ESSENTIAL, LANES, Fact, Ledger
from geness_protocols.task import effects as e
from geness_protocols.task import messages as m
from geness_protocols.task.lifecycle import Code
from geness_protocols.task.progress import pending
from tests.properties import seeded
from tests.properties.samples import CLEAN_AUDIT, Setting, audit, gap
from tests.properties.world import World, changed

FROM_CODE = {"provenance": "from-code", "source": "setup.py: x", "source_found": True}


def begun(models=False, hosted=False):
    world = World(Setting(interview=True, models=models))
    fact = Fact(
        text="cited: pytest", path="setup.py", quote="x", suggests="verification", suggestion="detected: pytest"
    )
    world.send(m.BeginInterview(opening=world.setting.opening, facts=(fact.replace(is_sure=True),), hosted=hosted))
    return world


def reply(world, message):
    return world.send(message.replace(op=world.task.seq))


def close(world, most=60):
    for _ in range(most):
        if world.task.ledger.closed:
            return
        world.follow()
    raise AssertionError("the interview goes on")


def raise_gaps(world, *gaps):
    for each in gaps:
        world.send(m.RaiseGap(gap=each))
    return [question.id for question in world.task.ledger.questions[-len(gaps) :]]


def refinement(entry, decision):
    return r.Refined(entry=entry, decision=decision, reasoning="", constraints=(), out_of_scope=(), code_context="")


TEXTS = st.sampled_from(["Why?", "When?", "Where?", "Who?"])
SUBJECTS = st.sampled_from(
    [*(f"Q-00{n}" for n in range(1, 9)), "F-001", "F-002", "D-001", "K-001", "restatement", "nothing"]
)
GAPS = st.builds(gap, TEXTS, st.sampled_from(BY_IMPACT), st.booleans(), st.booleans())
CITED = TEXTS.map("cited: {}".format)
REPLIES = st.builds(
    r.BriefReply,
    questions=st.lists(GAPS, max_size=2),
    recommendations=st.just(()),
    facts=st.lists(st.builds(r.Citation, text=CITED, path=TEXTS, quote=TEXTS, answers=SUBJECTS), max_size=2),
    refinements=st.lists(st.builds(refinement, st.sampled_from(["D-001", "D-005", "K-001"]), TEXTS), max_size=1),
    restatement=st.none() | TEXTS,
)
AUDITS = st.builds(
    audit, st.sampled_from(LANES), st.sampled_from(["HIGH", "LOW"]), TEXTS, passed=st.booleans()
) | st.just({"closer": CLEAN_AUDIT["closer"]})
MOVES = st.one_of(
    st.builds(m.Answer, subject=SUBJECTS, text=TEXTS, relayed=st.booleans()),
    st.builds(m.Answer, subject=SUBJECTS, action=st.sampled_from(["defer", "dismiss"])),
    st.builds(lambda subject, text: m.Answer(subject=subject, text=text, **FROM_CODE), SUBJECTS, CITED),
    st.builds(m.RaiseGap, gap=GAPS),
    st.builds(m.BeginInterview, hosted=st.booleans()),
    st.tuples(REPLIES, AUDITS),
    st.tuples(REPLIES, AUDITS),
    st.sampled_from(["next", "reject", "force"]),
    st.just("next"),
    st.sampled_from([m.Pause(), m.StartRun(), m.Reopen(stage="brief")]),
)


def substance(ledger):
    """What the auditors must have seen. An answer that was recommended to the user is nothing new to them."""
    recommended = {(question.id, question.recommended) for question in ledger.questions}
    own_words = {entry.text for entry in ledger.entries if (entry.question, entry.text) not in recommended}
    return own_words, ledger.restated_by_user and ledger.restatement


def is_covered(now, audited):
    return now[0] <= audited[0] and now[1] in (False, audited[1])


def play(world, move):
    match move, world.task.awaiting:
        case "next", _ if not world.task.ledger.closed:
            world.follow()
        case "reject", _:
            world.rule(approve=False)
        case "force", _:
            world.send(m.Approve(kind="restatement", digest=world.task.ledger.digest, channel="terminal"))
        case (advice, _), e.ConsultInterviewer():
            reply(world, m.InterviewerReplied(reply=advice))
        case (_, lanes), e.AuditInterview():
            reply(world, m.InterviewAudited(lanes=lanes))
        case m.Message(), _:
            world.send(move)


def check_history(world):
    """Judges each closing by the messages that led to it."""
    audited, grave = None, set()
    for message, decision in world.journal:
        ledger = next((event.ledger for event in decision.events if getattr(event, "ledger", None)), None)
        if ledger is None:
            continue
        assert not any("cited" in entry.statement for entry in ledger.requirements), "a fact became a requirement"
        if isinstance(message, m.InterviewAudited) and ledger.audited:
            audited = substance(ledger)
            grave = {f.text for lane in message.lanes.values() for f in lane.findings if f.severity == "HIGH"}
        if ledger.closed:
            assert isinstance(message, m.Approve)
            assert not [q for q in ledger.questions if q.status == "open" and (q.blocking or q.text in grave)]
            assert {entry.topic for entry in ledger.requirements} >= set(ESSENTIAL)
            assert all(entry.status != "proposed" for entry in ledger.entries)
            assert not world.setting.models or is_covered(substance(ledger), audited), "the audit is stale"


@seeded(100)
@given(
    models=st.booleans(),
    hosted=st.booleans(),
    head_start=st.integers(0, 12),
    moves=st.lists(MOVES, min_size=8, max_size=30),
)
def test_no_order_of_messages_closes_an_interview_early_or_keeps_it_open(models, hosted, head_start, moves):
    world = begun(models, hosted)
    for move in ["next"] * head_start + moves:
        play(world, move)
    close(world)
    check_history(world)


def test_closing_on_a_stale_audit_is_noticed(monkeypatch):
    world = begun(models=True).until(e.AuditInterview)
    world.answer()
    monkeypatch.setattr(Ledger, "lanes_due", ())
    world.send(m.Answer(subject="restatement", text="Something else."))
    close(world)
    with pytest.raises(AssertionError, match="the audit is stale"):
        check_history(world)


def test_no_count_of_questions_ends_an_interview():
    world = begun()
    raise_gaps(world, *(gap(f"And {number}?") for number in range(100)))
    assert sum(question.topic == "constraints" for question in world.task.ledger.blockers) == 100


def test_what_was_detected_is_not_asked_and_becomes_a_decision_with_the_restatement():
    world = begun()
    assert [question.topic for question in world.task.ledger.blockers] == ["goal", "scope", "failure", "non_goals"]
    world.follow(4)
    assert "verification" not in [entry.topic for entry in world.task.ledger.requirements]
    world.rule()
    assert (world.task.ledger.requirements[-1].text, world.task.ledger.closed) == ("detected: pytest", True)


def test_a_no_to_the_restatement_asks_what_was_assumed():
    world = begun()
    world.follow(4)
    world.rule(approve=False)
    assert "verification" in [question.topic for question in world.task.ledger.blockers]


@pytest.mark.parametrize(
    ("subject", "text", "lanes"),
    [
        ("F-001", "Refuse it", None),
        ("F-001", "Ignore it", ("gap-hunter",)),
        ("Q-002", "lib", ("closer", "contrarian")),
        ("Q-001", "Wave instead", LANES),
        ("restatement", "Something else.", LANES),
    ],
)
def test_only_the_lanes_that_an_answer_concerns_audit_again(subject, text, lanes):
    world = begun(models=True).until(e.AuditInterview)
    finding = r.LaneFinding(severity="HIGH", topic="failure", text="No name?", recommended="Refuse it")
    found = CLEAN_AUDIT | {"gap-hunter": r.LaneReply(passed=False, findings=[finding])}
    reply(world, m.InterviewAudited(lanes=found if subject == "F-001" else CLEAN_AUDIT))

    world.send(m.Answer(subject=subject, text=text))

    assert world.task.awaiting == (lanes and e.AuditInterview(lanes=lanes))
    assert lanes or pending(world.task).kind == "restatement"


@pytest.mark.parametrize("approve", [True, False])
def test_the_closers_wording_stands_or_falls_with_the_restatement(approve):
    world = begun(models=True).until(e.AuditInterview)
    closer = r.LaneReply(passed=True, findings=(), refinements=[refinement("D-001", "Say hello")], restatement="Greet.")
    reply(world, m.InterviewAudited(lanes=CLEAN_AUDIT | {"closer": closer}))
    assert (pending(world.task).kind, world.task.ledger.restatement) == ("restatement", "Greet.")

    world.rule(approve)

    assert world.task.ledger.requirements[0].statement == ("Say hello" if approve else "Greet politely")


def test_dismissing_ends_an_audit_that_always_finds_more():
    world = begun(models=True).until(e.AuditInterview)
    reply(world, m.InterviewAudited(lanes=audit("closer", "HIGH", "Why?", "When?", passed=False)))
    for finding in world.task.ledger.blockers:
        world.send(m.Answer(subject=finding.id, action="dismiss"))
    assert pending(world.task).kind == "restatement"


def audited_twice(first, second, dismiss=False):
    world = begun(models=True).until(e.AuditInterview)
    reply(world, m.InterviewAudited(lanes=first))
    for finding in world.task.ledger.blockers if dismiss else ():
        world.send(m.Answer(subject=finding.id, action="dismiss"))
    world.send(m.Answer(subject="restatement", text="Something else."))
    reply(world, m.InterviewAudited(lanes=second))
    return [question.text for question in world.task.ledger.blockers]


def test_a_minor_finding_that_comes_back_as_high_blocks():
    assert audited_twice(audit("contrarian", "LOW", "Why?"), audit("gap-hunter", "HIGH", "Why?")) == ["Why?"]


def test_dismissed_findings_neither_return_nor_crowd_out_a_new_one():
    old = [f"Why {n}?" for n in range(5)]
    first, second = audit("contrarian", "HIGH", *old), audit("contrarian", "HIGH", *old, "When?")
    assert audited_twice(first, second, dismiss=True) == ["When?"]


def test_a_fact_only_recommends_an_answer_to_a_question_of_intent():
    world = begun()
    world.send(m.Answer(subject="Q-001", text="cited: it greets", **FROM_CODE))
    question = world.task.ledger.question("Q-001")
    assert (question.status, question.recommended) == ("open", "cited: it greets")
    assert not world.task.ledger.requirements


@seeded(30)
@given(text=st.text(" \t\n\u00a0\u200b[]{}\"'", max_size=6) | st.sampled_from(["null", " null\n"]))
def test_an_empty_answer_is_refused(text):
    world = begun()
    for subject in ("Q-001", "restatement"):
        assert world.send(m.Answer(subject=subject, text=text)).code == Code.BAD_INPUT


def test_after_three_answers_from_code_the_next_question_goes_to_the_user():
    world = begun()
    *first, fourth = raise_gaps(world, *(gap(f"Fact {n}?", "goal", factual=True) for n in range(4)))
    world.send(m.Answer(subject="Q-001", text="Greet"))
    for name in first:
        assert world.task.ledger.blockers[0].id == name
        world.send(m.Answer(subject=name, text=f"cited: {name}", **FROM_CODE))
    assert not world.task.ledger.blockers[0].factual
    another = m.Answer(subject=fourth, text="cited: more", **FROM_CODE)
    assert world.send(another).code == Code.INTERVIEW_OPEN
    world.follow()
    assert changed(world.send(another))


def test_after_three_turns_on_one_kind_of_gap_another_kind_comes_first():
    world = begun()
    raise_gaps(world, *(gap(f"Goal {n}?", "goal") for n in range(4)))
    asked = []
    for _ in range(5):
        asked.append(world.task.ledger.blockers[0].topic)
        world.follow()
    assert asked == ["goal", "goal", "goal", "scope", "goal"]


NON_ANSWERS = (
    "네|예.|넵!|ㅇㅇ|응 그래|좋아요|아니요"
    "|잘 모르겠어|저도 잘 모르겠습니다|몰라|글쎄요...|아무거나|알아서 해줘|추천대로"
    "|yes|Yes, please|Y|OK|sounds good|go ahead|no|I don’t know|not sure|no idea|you decide|whatever|?|👍"
).split("|")


@pytest.mark.parametrize("models", [False, True])
@pytest.mark.parametrize("question", ["Q-002", "Q-004"], ids=["scope", "check"])
def test_a_reply_that_names_no_scope_or_check_is_asked_again_at_once(question, models):
    world = begun(models, hosted=True)
    for text in NON_ANSWERS:
        assert world.send(m.Answer(subject=question, text=text)).code == Code.BAD_INPUT, text
    assert world.task.ledger.question(question).status == "open"
    assert not world.task.ledger.requirements


def test_asking_again_suggests_an_answer_that_is_accepted():
    world = begun()
    refusal = world.send(m.Answer(subject="Q-004", text="네"))
    _, _, question, suggestion = shlex.split(refusal.next)

    assert suggestion == "detected: pytest" and suggestion in " ".join(refusal.reasons)
    assert changed(world.send(m.Answer(subject=question, text=suggestion)))


@pytest.mark.parametrize(
    "text", ["src", "문서", "no/", "`yes`", ".", "**", "go", "it", "true", "make", "none", "결제 쪽만"]
)
def test_a_short_answer_that_may_name_something_is_kept(text):
    world = begun()
    for question in ("Q-002", "Q-004"):
        world.send(m.Answer(subject=question, text=text))
    assert [entry.text for entry in world.task.ledger.requirements] == [text, text]


def test_yes_answers_any_other_question():
    world = begun()
    (question,) = raise_gaps(world, gap("May the tests change too?", "scope"))
    for subject in (question, "Q-003"):
        assert changed(world.send(m.Answer(subject=subject, text="yes")))


def with_scope(text):
    world = begun()
    for number, answer in enumerate(["Greet", text, "As today", "pytest", "Nothing"], start=1):
        world.send(m.Answer(subject=f"Q-00{number}", text=answer))
    return world


@pytest.mark.parametrize("text", ["everything", "전부", "네, src", "only the checkout"])
def test_with_no_model_the_scope_is_asked_for_until_it_lists_paths(text):
    world = with_scope(text)
    (finding,) = world.task.ledger.blockers

    assert world.send(m.Answer(subject=finding.id, text="네")).code == Code.BAD_INPUT
    world.send(m.Answer(subject=finding.id, text="src"))
    close(world)
    world.send(m.RequestDraft())
    assert world.task.contract.execution.allowed_scope == ("src",)


@pytest.mark.parametrize("text", ["**", "."])
def test_every_file_is_a_scope_and_not_a_vague_answer(text):
    assert pending(with_scope(text).task).kind == "restatement"
