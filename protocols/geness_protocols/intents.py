"""The router: which command a sentence means, in English or Korean, with no model."""

import re
import unicodedata
from typing import NamedTuple


class Intent(NamedTuple):
    """`cues` say that a sentence means it. `hints` say so only where no intent's cue does."""

    name: str
    description: str
    cues: str
    hints: str = "(?!)"


INTENTS = (
    Intent(
        "setup",
        "make this project ready",
        r"\bset ?(?:\w+ ){0,2}up\b|\binit(?:iali[sz]e)?\b|\bonboard|셋업|초기화|초기 ?설정|세팅|셋팅",
    ),
    Intent(
        "config",
        "show the profile, hosts and settings",
        r"\bconfig\w*|\bsettings?\b|\bprofiles?\b|(?<!초기)(?<!초기 )설정|프로필|프로파일",
    ),
    Intent(
        "brief",
        "start or continue an interview",
        r"\bbrief\w*|\binterview\w*|\bclarify|\bask me\b|\brequirements?\b|\bnew task\b"
        r"|인터뷰|브리프|요구 ?사항|질문|새 ?(?:작업|태스크)",
    ),
    Intent(
        "contract",
        "draft or recheck the contract",
        r"\bcontract|\bspec(?:ification)?s?\b|\bcriteria\b|계약서?|스펙|명세서?|수용 ?기준",
    ),
    Intent(
        "plan",
        "run preflight and make the plan",
        r"\b(?:re-?)?plan(?:ning)?\b|\bpreflight|\bbreak (?:\w+ ){0,2}down|계획|플랜",
    ),
    Intent(
        "impl",
        "have the worker build it",
        r"\bimpl(?:ement\w*)?\b|\bbuild(?:ing)?\b|\bcod(?:e it|ing)\b|구현|개발|코딩|빌드",
        r"\brun\b|\bexecute|\bstart\b|\bdo it\b|실행|시작",
    ),
    Intent(
        "verify",
        "check the work against the contract",
        r"\bverif\w+|\bvalidat\w+|\bprove\b|검증|검사|검수",
        r"\bcheck|\btest\w*|\bwork(?:s|ed)?\b|확인|테스트|체크|점검",
    ),
    Intent(
        "done",
        "complete a verified task",
        r"\bfinali[sz]e|\bwrap (?:\w+ ){0,2}up|\bmark (?:\w+ ){0,3}(?:done|complete)"
        r"|마무리|완료로? ?(?:처리|해|하자)|끝내",
        r"\bdone\b|\bfinish|\bcomplete\b|완료",
    ),
    Intent(
        "resume",
        "go on with a stopped task",
        r"\bresume|\bretry|\btry again|\bpick \w* ?up|\bwhere \w+ left off"
        r"|재개|재시도|다시 ?(?:시도|시작)|하던 ?(?:거|것|일|작업)",
        r"\bcontinue|\bcarry on|\bgo on\b|\bkeep going|이어|계속",
    ),
    Intent(
        "pause",
        "stop for now",
        r"\bpause|\bhold on\b|\bon hold\b|\bstop for (?:now|a \w+)|\bsuspend"
        r"|일시 ?(?:정지|중지|중단)|멈춰|멈추|보류|잠[깐시] ?중[단지]",
    ),
    Intent("reopen", "go back to the contract", r"\bre-?open|\bgo back to\b|돌아가|다시 ?열|재오픈"),
    Intent(
        "status",
        "show where the task stands",
        r"\bstatus|\bprogress|\bwhere (?:are we|am i|do we|were we)|\bhow(?:'?s| is) it going"
        r"|\bhow (?:far|are (?:we|things))|\bany (?:news|updates?)"
        r"|\bwhat(?:'?s| is) (?:next|left|going on|happening|blocking)"
        r"|\bstuck\b|\bblocked\b|\bcurrent state|\bhow much is left"
        r"|상태|현황|상황|진행 ?[률율도]|진척|어디까지|어떻게 ?(?:돼|되)|(?:얼마나|뭐가?) ?(?:됐|남|했)"
        r"|끝났|다 ?됐|막혔|막힌|어느 ?단계|뭐 ?하고 ?있|진행 ?(?:됐|중)",
    ),
    Intent(
        "tasks",
        "list the tasks",
        r"\btasks\b|\btask list|(?:작업|태스크)(?:들| ?목록| ?리스트)|(?:무슨|어떤) (?:작업|태스크)",
    ),
    Intent("lessons", "list the lessons", r"\blessons?\b|\blearn(?:ed|t)\b|교훈|레슨|배운|배웠"),
    Intent(
        "handoff", "print the task for an issue", r"\bhand[ -]?(?:\w+ ){0,2}(?:off|over)\b|인수 ?인계|인계|핸드오프"
    ),
    Intent("trace", "tell the task's story", r"\btrace\b|\bhistory\b|\bwhat happened|이력|히스토리|트레이스"),
    Intent(
        "approve",
        "approve what is pending",
        r"\bapprov\w+|\blgtm\b|\blooks good|\baccept\b|^(?:yes|ok(?:ay)?)$|승인|^(?:네|예|응|좋아요?)$",
    ),
    Intent("reject", "turn down what is pending", r"\breject|\bdecline|거절|반려"),
    Intent("cancel", "give the task up", r"\bcancel|\babort|\babandon|\bgive up|취소|포기"),
    Intent(
        "prune",
        "remove old evidence",
        r"\bprune|\b(?:clean ?up|delete|remove) (?:the )?(?:old )?(?:logs?|evidence)\b"
        r"|(?:로그|증거)[를들]? (?:좀 )?(?:정리|삭제|지워)",
    ),
)

_STOP = re.compile(r"\bstop\b|그만|중[단지]")
_NEGATED = re.compile(
    r"^(?:\w+ )?(?:don'?t|do not|never|no|not)\b|(?:\bnot|n't) (?:ready|yet|now|want|need)"
    r"|[지진] ?(?:는 )?[마말]\S*$|안 ?(?:해도|할)"
)
_DOUBTED = re.compile(r"n't\b|\b(?:dont|not|never|no|without|skip)\b|말고|[지진] ?[마말]|(?<!\S)[안못] |필요 ?없|나중")
_JOINED = re.compile(r"\b(?:and|then|or|after|before|but)\b|[가-힣]고 |아니면|다음에|후에?\b|[랑와과] ")
# "Is it approved?" asks how things stand, and orders nothing.
_ASKED = re.compile(r"^(?:is|are|was|were|has|have|did|why|when)\b|왜 |(?:[됐했났었았됬]|중이|중인)\S*$")
_WORK = re.compile(
    r"\b(?:add|fix|make|create|change|remove|delete|rename|refactor|support|update|improve|write|migrate|replace|allow"
    r"|handle|implement|build|speed|correct|bump|upgrade|optimi[sz]e|move|convert|prevent|let users|bug|broken|slow"
    r"|crash\w*|fails?|failing|wrong|errors?|typos?|(?:doesn'?t|can'?t|won'?t|isn'?t))\b"
    r"|추가|수정|고[쳐치]|만들|바[꿔꾸]|변경|삭제|제거|리팩[터토]|지원|개선|구현|개발|최적화|업데이트|붙여|옮겨|올려|없애"
    r"|[버벅]그|오류|에러|오타|안 ?(?:[돼되됨]|[나보먹]|[떠뜨])|넣어|느[려리]|깨[져지]|되게|하게|도록"
)
_WISH = re.compile(r"\b(?:want|need|should|must|would like)\b|싶|필요|좋겠")
_SMALL = re.compile(r"\btypos?\b|\bspelling\b|\bmisspel|\bone-?liner?\b|\bbump the version|오타|오탈자|맞춤법")
# What is left of a sentence without these, its cues and its verbs is the thing that it asks for.
_FILLER = re.compile(
    r"\b(?:a|an|the|this|that|it|its|my|our|me|us|we|i|you|to|for|of|on|up|out|with|and|then|or|now|please|can|could|would|"
    r"like|let'?s?|go|ahead|just|show|see|tell|know|give|get|is|are|what|how|do|some|again|first|next|current|new|task|"
    r"project|repo|work|changes?|geness|gee|draft|approved|everything|here|according|steps?|results?|[sd]|pls|plz|hey|"
    r"ok|okay|thanks|all|list|which|have|has|did|so|far|yet|from|in|into|as|time|sure|if|whether|am|using|there|was|why|"
    r"one|more|put|come|begin|any|past|second|generate|old|last|open|print|quick\w*|right|things?|be|over|about|been|were|when)\b"
    r"|(?<!\S)(?:[이그저](?:거|것|걸)|지금|현재|이제|다시|좀|한번|먼저|우선|일단|바로|제대로|내용|검토|들어가|잠[깐시]|작업|태스크|프로젝트|결과|진행|작성|보여|알려"
    r"|세[워우]|짜|뭐|어때|어떤|부탁|제발|빨리|그냥|전부|모든|아까|보[고자기]|볼|봐|써|뽑|돌려|있|잘|왜|궁금|오래된|초안|문서|해|하[자고는죠]|할|줘|주[세라실]|[됐되돼])\S*"
    r"|(?<!\S)(?:[을를이가은는도만로거것게다중]|으로|부터|대로)(?!\S)"
)
# In "approve the plan" the plan is only what the verb acts on.
_VERBS, _OBJECTS = ("approve", "reject", "reopen", "impl", "resume", "status"), ("brief", "plan", "contract")
# These verbs also describe features, so a single other word beside one leaves doubt.
_EVERYDAY = {"setup", "impl", "verify", "done", "reopen", "resume"}
_ONLY_SHOW = {"status", "tasks", "lessons", "config", "trace", "handoff"}


class Route(NamedTuple):
    """`intent` is None unless exactly one fits. `request` marks a sentence that describes new work."""

    intent: str | None
    candidates: tuple[str, ...] = ()
    matched: tuple[str, ...] = ()
    request: bool = False


def _plain(sentence: str) -> str:
    text = unicodedata.normalize("NFKC", sentence[:2000]).casefold().replace("’", "'")
    return " ".join(re.sub(r"^\s*/?gee[: ]|[?!.,~]", " ", text).split())


def _found(text: str, field: str) -> dict[str, re.Match[str]]:
    matches = {intent.name: re.search(getattr(intent, field), text) for intent in INTENTS}
    return {name: match for name, match in matches.items() if match}


def _subject(text: str) -> list[str]:
    for pattern in (*(f"{i.cues}|{i.hints}" for i in INTENTS), _WORK.pattern, _WISH.pattern, _STOP.pattern):
        text = re.sub(f"(?:{pattern})[가-힣]*", " ", text)
    return re.findall(r"\w+", _FILLER.sub(" ", text))


def _commands(text: str) -> dict[str, re.Match[str]]:
    cued, hinted = _found(text, "cues"), _found(text, "hints")
    if _JOINED.search(text.replace("go ahead and", "").replace("고 싶", "").replace("고 있", "")):
        return hinted | cued
    if (
        hinted.keys() & {"impl"}
        and cued.keys() == {"plan"}
        and re.search(r"execute|(?:대로|[을를]) 실행|run the plan$", text)
    ):
        return {"impl": hinted["impl"]}
    found = cued or hinted
    return {name: cue for name, cue in found.items() if name not in _OBJECTS or not found.keys() & _VERBS}


def _leads(cue: re.Match[str], work: re.Match[str]) -> bool:
    """Whether a command word stands where the sentence has its verb: first in English, and last in Korean."""
    if cue.start() == work.start():
        return False
    if cue[0].isascii() and work[0].isascii():
        return cue.start() < work.start() and not _subject(cue.string[: cue.start()])
    return cue.start() > work.start() and not _WORK.search(cue.string, cue.start())


def _request(text: str, work: re.Match[str], found: dict[str, re.Match[str]]) -> Route:
    small = _SMALL.search(text)
    intent = "contract" if small else "brief"
    wish = not _WORK.match(work[0])
    rivals = [name for name, cue in found.items() if name != intent and (wish or _leads(cue, work))]
    return Route(None if rivals else intent, (*rivals, intent), ((small or work)[0],), request=True)


def route(sentence: str) -> Route:
    text = _plain(sentence)
    found, subject = _commands(text), _subject(text)
    if _NEGATED.search(text):
        return Route(None, ("status", "brief"))
    if subject and (work := _WORK.search(text) or _WISH.search(text)):
        return _request(text, work, found)
    if _DOUBTED.search(text):
        return Route(None, ("status", "brief"))
    if _STOP.search(text) and not found.keys() & {"pause", "cancel"}:
        return Route(None, ("pause", "cancel", *["brief"] * bool(subject)), ("stop",), request=bool(subject))
    if found and not found.keys() & (_ONLY_SHOW - {"status"}) and (asked := _ASKED.search(text)):
        return Route("status", ("status",), (asked[0].strip(),))
    # Words that no command accounts for may describe new work: "set up CI", "dark mode in the settings".
    unexplained = len(subject) > (not found.keys() & _EVERYDAY)
    new = unexplained if found else bool(subject)
    names = tuple(dict.fromkeys([*found, *["brief"] * unexplained])) if found else ("brief", "status")
    return Route(names[0] if len(names) == 1 else None, names, tuple(cue[0] for cue in found.values()), new)
