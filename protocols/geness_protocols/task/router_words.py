"""The English and Korean words that the router looks for, as regular expressions over a lower-case sentence.

Korean attaches endings to a word, so most Korean patterns name only a stem.
"""

import re
from typing import NamedTuple

from geness_protocols.wording import tr_noop

_NEVER = re.compile("(?!)")


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


def _whole_words(patterns: str) -> str:
    """Returns a pattern that matches any of some patterns, given with spaces between them, as a whole word."""
    return rf"\b(?:{'|'.join(patterns.split())})\b"


def _stems(patterns: str) -> str:
    """Returns a pattern that matches any of some patterns, given with spaces between them, anywhere in a word."""
    return f"(?:{'|'.join(patterns.split())})"


class Intent(NamedTuple):
    """A command that a sentence can mean. Its `cues` are clear signs of it. Its `hints` count only if no cue does."""

    name: str
    description: str
    cues: re.Pattern[str]
    hints: re.Pattern[str] = _NEVER


_THE_WORK = r"(?:it|this|that|things|(?:the|this|that|my|our) (?:work|task|job))"
_PARTS = "(?:steps|stages|phases|(?:sub)?tasks)"

INTENTS = (
    Intent(
        "setup",
        tr_noop("make this project ready"),
        cues=_any_of(
            r"\bset ?(?:\w+ ){0,2}up\b|\binit(?:iali[sz]e)?\b|\bonboard",
            r"셋업|초기화|초기 ?설정|세팅|셋팅",
        ),
    ),
    Intent(
        "config",
        tr_noop("show the profile, hosts and settings"),
        cues=_any_of(
            r"\bconfig\w*|\bsettings?\b|\bprofiles?\b",
            r"(?<!초기)(?<!초기 )설정|프로필|프로파일",
        ),
    ),
    Intent(
        "brief",
        tr_noop("start or continue an interview"),
        cues=_any_of(
            r"\bbrief\w*|\binterview\w*|\bclarify|\bask me\b|\brequirements?\b|\bnew task\b",
            r"인터뷰|브리프|요구 ?사항|질문|새 ?(?:작업|태스크)",
        ),
    ),
    Intent(
        "contract",
        tr_noop("draft or recheck the contract"),
        cues=_any_of(
            r"\bcontract|\bspec(?:ification)?s?\b",
            r"\b(?:(?:acceptance|success|completion) )?criteri(?:a|on)\b|\bdefinition of done\b",
            r"계약서?|스펙|명세서?|(?:수용|인수|완료) ?(?:기준|조건)",
        ),
    ),
    Intent(
        "plan",
        tr_noop("run preflight and make the plan"),
        cues=_any_of(
            rf"\b(?:break|split|divide|slice|turn) {_THE_WORK} (?:up |down )?into (?:\w+ ){{0,2}}{_PARTS}",
            r"\b(?:re-?)?plan(?:ning)?\b|\bpreflight|\bbreak (?:\w+ ){0,2}down",
            r"\b(?:lay out|outline|work out) the steps\b",
            r"계획|플랜|(?:단계별?로|(?:작업|태스크)들?으?로) ?(?:나[눠누]|쪼개)",
        ),
    ),
    Intent(
        "impl",
        tr_noop("have the worker build it"),
        cues=_any_of(
            r"\bimpl(?:ement\w*)?\b|\bbuild(?:ing)?\b|\bcod(?:e it|ing)\b",
            r"구현|개발|코딩|빌드",
        ),
        hints=_any_of(r"\brun\b|\bexecute|\bstart\b|\bdo it\b", r"실행|시작"),
    ),
    Intent(
        "verify",
        tr_noop("check the work against the contract"),
        cues=_any_of(r"\bverif\w+|\bvalidat\w+|\bprove\b", r"검증|검사|검수"),
        hints=_any_of(r"\bcheck|\btest\w*|\bwork(?:s|ed)?\b", r"확인|테스트|체크|점검"),
    ),
    Intent(
        "done",
        tr_noop("complete a verified task"),
        cues=_any_of(
            r"\bfinali[sz]e|\bwrap (?:\w+ ){0,2}up|\bmark (?:\w+ ){0,3}(?:done|complete)",
            r"마무리|완료로? ?(?:처리|해|하자)|끝내",
        ),
        hints=_any_of(r"\bdone\b|\bfinish|\bcomplete\b", r"완료"),
    ),
    Intent(
        "resume",
        tr_noop("go on with a stopped task"),
        cues=_any_of(
            r"\bresume|\bretry|\btry again|\bpick \w* ?up|\bwhere \w+ left off",
            rf"\bpick (?:{_THE_WORK} )?(?:back )?up\b",
            r"재개|재시도|다시 ?(?:시도|시작)|하던 ?(?:거|것|일|작업)",
        ),
        hints=_any_of(r"\bcontinue|\bcarry on|\bgo on\b|\bkeep going", r"이어|계속"),
    ),
    Intent(
        "pause",
        tr_noop("stop for now"),
        cues=_any_of(
            r"\bpause|\bhold on\b|\bon hold\b|\bstop for (?:now|a \w+)|\bsuspend",
            r"일시 ?(?:정지|중지|중단)|멈춰|멈추|보류|잠[깐시] ?중[단지]",
        ),
    ),
    Intent(
        "reopen",
        tr_noop("go back to the contract"),
        cues=_any_of(r"\bre-?open|\bgo back to\b", r"돌아가|다시 ?열|재오픈"),
    ),
    Intent(
        "status",
        tr_noop("show where the task stands"),
        cues=_any_of(
            r"\bstatus|\bprogress|\bwhere (?:are we|am i|do we|were we)",
            r"\bhow(?:'?s| is) it going|\bhow (?:far|are (?:we|things))|\bany (?:news|updates?)",
            r"\bwhat(?:'?s| is) (?:next|left|going on|happening|blocking)",
            r"\bstuck\b|\bblocked\b|\bcurrent state|\bhow much is left",
            r"상태|현황|상황|진행 ?[률율도]|진척|어디까지|어떻게 ?(?:돼|되)",
            r"(?:얼마나|뭐가?) ?(?:됐|남|했)|끝났|다 ?됐|막혔|막힌",
            r"어느 ?단계|뭐 ?하고 ?있|진행 ?(?:됐|중)",
        ),
    ),
    Intent(
        "tasks",
        tr_noop("list the tasks"),
        cues=_any_of(
            r"\btasks\b|\btask list",
            r"(?:작업|태스크)(?:들| ?목록| ?리스트)|(?:무슨|어떤) (?:작업|태스크)",
        ),
    ),
    Intent(
        "lessons",
        tr_noop("list the lessons"),
        cues=_any_of(r"\blessons?\b|\blearn(?:ed|t)\b", r"교훈|레슨|배운|배웠"),
    ),
    Intent(
        "handoff",
        tr_noop("print the task for an issue"),
        cues=_any_of(r"\bhand[ -]?(?:\w+ ){0,2}(?:off|over)\b", r"인수 ?인계|인계|핸드오프"),
    ),
    Intent(
        "trace",
        tr_noop("tell the task's story"),
        cues=_any_of(r"\btrace\b|\bhistory\b|\bwhat happened", r"이력|히스토리|트레이스"),
    ),
    Intent(
        "approve",
        tr_noop("approve what is pending"),
        cues=_any_of(
            r"\bapprov\w+|\blgtm\b|\blooks good|\baccept\b|^(?:yes|ok(?:ay)?)$",
            r"승인|^(?:네|예|응|좋아요?)$",
        ),
    ),
    Intent(
        "reject",
        tr_noop("turn down what is pending"),
        cues=_any_of(r"\breject|\bdecline", r"거절|반려"),
    ),
    Intent(
        "cancel",
        tr_noop("give the task up"),
        cues=_any_of(r"\bcancel|\babort|\babandon|\bgive up", r"취소|포기"),
    ),
    Intent(
        "prune",
        tr_noop("remove old evidence"),
        cues=_any_of(
            r"\bprune|\b(?:clean ?up|delete|remove) (?:the )?(?:old )?(?:logs?|evidence)\b",
            r"(?:로그|증거)[를들]? (?:좀 )?(?:정리|삭제|지워)",
        ),
    ),
)

# "Stop" can mean either pause or cancel.
STOP = _any_of(r"\bstop\b", r"그만|중[단지]")

# In "continue the paused task", these words say which task is meant. They don't ask for a pause.
STOPPED_TASK = _any_of(
    r"\bwhere (?:\w+ ){1,3}(?:stopped|paused|interrupted|stuck|blocked|left it|left off)\b",
    r"\b(?:stopped|paused|interrupted|suspended|unfinished|blocked|stuck) (?:task|work|run|job|one)\b",
    r"(?:멈춘|멈췄던|멈춰 ?있[는던]|막힌|막혔던|끊긴|하다 ?만|(?:일시 ?)?(?:중단|중지|정지|보류)(?:된|한|[했됐]던))"
    r" ?(?:작업|태스크|것|거|데|곳|부분|지점)\S*",
)

# The sentence as a whole is negative, as in "don't run it yet".
NEGATED_SENTENCE = _any_of(
    r"^(?:\w+ )?(?:don'?t|do not|never|no|not)\b",
    r"(?:\bnot|n't) (?:ready|yet|now|want|need)",
    r"[지진] ?(?:는 )?[마말]\S*$|안 ?(?:해도|할)",
)

# A negative word anywhere. It is normal in a bug report, but it makes a command doubtful.
NEGATIVE_WORD = _any_of(
    r"n't\b",
    _whole_words("dont not never no without skip"),
    r"말고|[지진] ?[마말]|(?<!\S)[안못] |필요 ?없|나중",
)

CONJUNCTION = _any_of(
    _whole_words("and then or after before but"),
    r"[가-힣]고 |아니면|다음에|후에?\b|[랑와과] ",
)

# These phrases contain a conjunction, but they don't join two commands.
FALSE_CONJUNCTION = _any_of(r"go ahead and", r"고 싶|고 있")

EXECUTE_THE_PLAN = _any_of(r"execute|run the plan$", r"(?:대로|[을를]) 실행")

# "Is it approved?" asks how things stand. It is not a command to approve.
STATE_QUESTION = _any_of(
    r"^(?:is|are|was|were|has|have|did|why|when)\b",
    r"왜 |(?:[됐했났었았됬]|중이|중인)\S*$",
)

# Words that ask for a change to the code, or that report a fault in it.
WORK = _any_of(
    _whole_words(
        "add fix make create change remove delete rename refactor support update improve write migrate replace allow "
        "handle implement build speed correct bump upgrade optimi[sz]e move convert prevent"
    ),
    r"\blet users\b",
    _whole_words(r"bug broken slow crash\w* fails? failing wrong errors? typos? doesn'?t can'?t won'?t isn'?t"),
    _stems("추가 수정 고[쳐치] 만들 바[꿔꾸] 변경 삭제 제거 리팩[터토] 지원 개선 구현 개발"),
    _stems("최적화 업데이트 붙여 옮겨 올려 없애 넣어 되게 하게 도록"),
    _stems("[버벅]그 오류 에러 오타 느[려리] 깨[져지]"),
    r"안 ?[돼되됨나보먹떠뜨]",
)

WISH = _any_of(r"\b(?:want|need|should|must|would like)\b", r"싶|필요|좋겠")

# Work that is too small to need an interview.
SMALL_WORK = _any_of(
    r"\btypos?\b|\bspelling\b|\bmisspel|\bone-?liner?\b|\bbump the version",
    r"오타|오탈자|맞춤법",
)

_KOREAN_FILLER_STEMS = _stems(
    "[이그저](?:거|것|걸) 지금 현재 이제 다시 좀 한번 먼저 우선 일단 바로 제대로 내용 검토 들어가 잠[깐시] "
    "작업 태스크 프로젝트 결과 진행 작성 보여 알려 세[워우] 짜 뭐 어때 어떤 부탁 제발 빨리 그냥 전부 모든 아까 "
    "보[고자기] 볼 봐 써 뽑 돌려 있 잘 왜 궁금 오래된 초안 문서 해 하[자고는죠] 할 줘 주[세라실] [됐되돼]"
)
_KOREAN_PARTICLES = _stems("[을를이가은는도만로거것게다중] 으로 부터 대로")

# Words that say nothing about what the user wants to have built.
FILLER = _any_of(
    _whole_words(
        "a an the this that it its my our me us we i you to for of on up out with and then or now please can could "
        "would like let'?s? go ahead just show see tell know give get is are what how do some again first next "
        "current new task project repo work changes? geness gee draft approved everything here according steps? "
        "results? [sd] pls plz hey ok okay thanks all list which have has did so far yet from in into as time sure "
        "if whether am using there was why one more put come begin any past second generate old last open print "
        r"quick\w* right things? be over about been were when down"
    ),
    rf"(?<!\S){_KOREAN_FILLER_STEMS}\S*",
    rf"(?<!\S){_KOREAN_PARTICLES}(?!\S)",
)
