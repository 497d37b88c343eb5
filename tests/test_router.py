"""Sentences as people type them. They are model-written and model-labelled, and the registry was tuned on them."""

import unicodedata

import pytest

from geness_protocols.task.intents import route
from tests.support.terminal import Terminal
from tests.support.world import QUICK_CONTRACT

COMMANDS = {
    "setup": "set up this project|can you set things up here?|init|초기 설정 해줘|프로젝트 세팅 좀|셋업부터 하자",
    "config": "gee:config|show my settings|which profile am I using?|설정 보여줘|지금 프로필이 뭐야?",
    "brief": "interview me|let's clarify the requirements|continue the interview|인터뷰 시작하자|인터뷰 이어서 해줘",
    "contract": "draft the contract|write the spec please|계약서 작성해줘|스펙 만들어 주세요|명세 초안 좀 뽑아줘"
    "|write up the acceptance criteria|write down the success criteria|draft a definition of done|인수 조건 작성해줘"
    "|완료 기준 만들어줘",
    "plan": "make a plan|replan|break this down into steps|계획 세워줘|플랜 좀 짜줘|계획을 다시 세워 주세요"
    "|break the work into steps|split this task up into smaller steps|outline the steps|작업을 단계별로 나눠줘"
    "|split this into tasks|break it down into smaller tasks|작업들로 나눠줘",
    "impl": "implement it|go ahead and build it|execute the plan|run it|구현해줘"
    "|계획대로 구현 시작하자|계획대로 실행해",
    "verify": "verify|please verify my changes|check if it works|run verification"
    "|검증해 주세요|검증 좀 돌려줘|잘 되는지 확인해줘",
    "done": "wrap it up|mark the task as done|finalize|마무리하자|완료 처리해줘|이제 끝내자",
    "resume": "resume|pick up where we left off|try again|keep going|이어서 해줘|하던 거 계속해|재개해 주세요"
    "|pick up where it stopped|continue from where the worker got stuck|resume the paused task|pick it back up"
    "|멈춘 작업 이어서 해줘|중단된 작업 재개해줘|멈췄던 데부터 계속해|보류한 거 다시 시작하자|하다 만 작업 이어서 하자",
    "pause": "pause|stop for now|put it on hold|잠깐 멈춰|일시정지 해줘|잠시 중단하자",
    "reopen": "reopen the contract|go back to the plan|계약 다시 열어줘|계약으로 돌아가자",
    "status": "where are we?|how's it going|what’s left?|I want to see the status|check the status|is it done yet?"
    "|was the plan approved?|did you verify it?|any updates?|지금 상태 어때?|어디까지 했어?|진행 상황 좀 알려줘"
    "|어떻게 돼가?|다 됐나요?|검증 끝났어?|승인됐어?|뭐가 남았어|status 보여줘|상태 보고 싶어"
    "|막힌 작업 보여줘",
    "tasks": "list all my tasks|what tasks are open?|작업 목록 보여줘|무슨 작업 있어?",
    "lessons": "what have we learned?|show the lessons|배운 거 보여줘|교훈 알려줘",
    "handoff": "hand this off|write a hand-off|인수인계 문서 만들어줘",
    "trace": "what happened?|show the history|작업 이력 보여줘",
    "approve": "approve the plan|LGTM|looks good to me|계획 승인할게|네",
    "reject": "reject the plan|이 계약 반려해줘",
    "cancel": "cancel this task|give up|작업 취소해줘",
    "prune": "clean up old logs|delete the old evidence|오래된 로그 정리해줘",
}
WORK = (
    "fix the status page|add a cancel button to checkout|implement OAuth login|make the config parser faster"
    "|the login page crashes on Safari|users can't reset their password|I want dark mode|build a pricing plan page"
    "|refactor the contract model|rename verify_token to check_token|the export doesn't include headers"
    "|결제 취소 기능 추가해줘|로그인이 안 돼요|상태 페이지 고쳐줘|설정 화면에 다크 모드 넣어줘"
    "|이메일 검증 로직 수정해 주세요"
    "|검색이 너무 느려|승인 버튼이 안 보여|장바구니 기능 구현해줘|비밀번호 재설정 만들고 싶어|주문 이력 API 만들어줘"
    "|add search criteria to the filter|let users resume a paused job|중단된 작업 재개 기능 추가해줘"
)
SMALL = "fix a typo in the README|there's a typo in the docs|bump the version in pyproject|README 오타 고쳐줘"
IN_DOUBT = (
    "plan and implement it|verify then finish|approve or reject|show the status and then run it|계획 세우고 구현해줘"
    "|검증하고 마무리해|상태랑 설정 보여줘|don't run it yet|do not cancel|no need to verify|I'm not ready to implement"
    "|don't touch the login bug|아직 구현하지 마|검증 말고 계획|승인 안 할래|검증은 나중에|stop|stop the run|그만해"
    "|구현은 안 해도 돼"
    "|구현 중단해|set up CI|validate email addresses|verify the login fix|로그인 수정한 거 검증해줘|DB 초기화"
    "|dark mode in the settings screen|I need the status of the login task|hello|🎉|fix it|run the tests"
    "|split the signup form into steps|don't resume the stopped task|resume or cancel the paused task"
    "|merge the tasks|delete the history|change the settings|translate the spec|작업들 합쳐줘"
)


@pytest.mark.parametrize("intent", COMMANDS)
def test_a_command_is_understood_in_loose_words(intent):
    routes = {sentence: route(sentence) for sentence in COMMANDS[intent].split("|")}
    assert {said: found for said, found in routes.items() if found.intent != intent or found.request} == {}


@pytest.mark.parametrize(("sentences", "intent"), [(WORK, "brief"), (SMALL, "contract")], ids=["work", "small"])
def test_a_request_is_new_work_whatever_command_words_it_holds(sentences, intent):
    routes = {sentence: route(sentence) for sentence in sentences.split("|")}
    assert {said: found for said, found in routes.items() if found.intent != intent or not found.request} == {}


def test_two_intents_a_negation_or_unknown_words_get_a_question():
    routes = {sentence: route(sentence) for sentence in IN_DOUBT.split("|")}
    assert {said: found for said, found in routes.items() if found.intent or len(found.candidates) < 2} == {}


def test_decomposed_hangul_and_a_pasted_page_are_routed():
    assert route(unicodedata.normalize("NFD", "상태 보여줘")).intent == "status"
    assert route("fix the parser " + "a b " * 100_000).intent == "brief"


def test_route_only_tells_and_a_sentence_acts(calc):
    assert calc.clear("route", "fix the status page")["route"]["intent"] == "brief"
    assert not list(calc.root.glob(".geness/tasks/*"))
    doubt = calc.gee("plan and implement it")
    assert (doubt.exit, doubt["code"]) == (1, "ROUTE_CHOICE_REQUIRED")
    assert sorted(doubt["route"]["candidates"]) == ["impl", "plan"]
    Terminal(calc, "결제 취소 기능 추가해줘").sees("\n> ").interrupts().ends()
    opened = calc.gee("status")
    assert opened.state == "INTERVIEWING" and "결제-취소-기능-추가해줘" in opened["task"]["dir"]


def test_with_no_terminal_a_sentence_only_says_what_it_would_start(calc):
    calc.player("brief", "pass").player("contract", "pass")

    vague, small = calc.gee("write the PR description"), calc.gee("fix a typo in the README")

    assert (vague.exit, vague["next"]) == (1, "gee brief 'write the PR description'")
    assert (small.exit, small["next"]) == (1, "gee do 'fix a typo in the README'")
    assert calc.gee("tasks")["tasks"] == calc.envelopes("brief") == calc.envelopes("contract") == []


def test_a_small_job_gets_one_short_contract_and_no_interview(calc):
    Terminal(calc, "fix a typo in the README").says("n", after="[Y/n] ").ends()

    first = calc.gee("status")
    assert first.state == "SPEC_READY"
    assert "goal: fix a typo in the README" in calc.document(first, "spec.md").read_text()
    assert not calc.document(first, "interview.md").exists()


def test_a_sentence_never_approves_cancels_or_prunes(calc):
    waiting = calc.submit(QUICK_CONTRACT)
    for sentence, intent in [("승인할게", "approve"), ("give up", "cancel"), ("clean up old logs", "prune")]:
        refused = calc.gee(sentence)
        assert (refused.exit, refused["code"], refused["next"]) == (1, "USER_APPROVAL_REQUIRED", f"gee {intent}")
    assert calc.clear("where are we?")["pending"] == waiting["pending"]
