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
        "plan", "run preflight and make the plan", r"\b(?:re-?)?plan(?:ning)?\b|\bpreflight|\bbreak \w+ down|계획|플랜"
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
        r"\bfinali[sz]e|\bwrap \w* ?up|\bmark \w* ?(?:as )?(?:done|complete)|마무리|완료 ?(?:처리|해|하자)|끝내",
        r"\bdone\b|\bfinish|\bcomplete\b|완료",
    ),
    Intent(
        "resume",
        "go on with a stopped task",
        r"\bresume|\bretry|\btry again|\bpick \w* ?up|\bwhere \w+ left off"
        r"|재개|재시도|다시 ?(?:시도|시작)|하던 ?(?:거|것|일)",
        r"\bcontinue|\bcarry on|\bgo on\b|\bkeep going|이어|계속",
    ),
    Intent(
        "pause", "stop for now", r"\bpause|\bhold on\b|\bsuspend|일시 ?(?:정지|중지|중단)|멈춰|멈추|잠[깐시] ?중[단지]"
    ),
    Intent("reopen", "go back to the contract", r"\bre-?open|다시 ?열|재오픈"),
    Intent(
        "status",
        "show where the task stands",
        r"\bstatus|\bprogress|\bwhere (?:are we|am i|do we|were we)|\bhow(?:'?s| is) it going"
        r"|\bhow far|\bwhat(?:'?s| is) (?:next|left|going on|happening)|\b(?:is it|are we|are you) (?:done|finished)"
        r"|상태|현황|상황|진행 ?[률율도]|진척|어디까지|어떻게 ?(?:돼|되)|얼마나 ?(?:됐|남|했)|끝났|다 ?됐",
    ),
    Intent(
        "tasks",
        "list the tasks",
        r"\b(?:list|all|my|show|which|what)\b.* tasks\b|^tasks$|\btask list|(?:작업|태스크)들? ?(?:목록|리스트)",
    ),
    Intent("lessons", "list the lessons", r"\blessons?\b|\blearn(?:ed|t)\b|교훈|레슨|배운"),
    Intent("handoff", "print the task for an issue", r"\bhand ?(?:\w+ )?(?:off|over)\b|인수 ?인계|인계|핸드오프"),
    Intent("trace", "tell the task's story", r"\btrace\b|\bhistory\b|\bwhat happened|이력|히스토리|트레이스"),
    Intent(
        "approve",
        "approve what is pending",
        r"\bapprov\w+|\blgtm\b|\blooks good|\baccept\b|^(?:yes|ok(?:ay)?)$|승인|^(?:네|예|응|좋아요?)$",
    ),
    Intent("reject", "turn down what is pending", r"\breject|\bdecline|거절|반려"),
    Intent("cancel", "give the task up", r"\bcancel|\babort|\babandon|\bgive up|취소|포기"),
    Intent(
        "prune", "remove old evidence", r"\bprune|\bclean ?up\b.*\b(?:logs?|evidence)|(?:로그|증거).*(?:정리|삭제|지워)"
    ),
)

_STOP = re.compile(r"^(?:please )?stop\b|^그만|^중[단지]")
_NEGATED = re.compile(r"\b(?:don'?t|do not|never)\b|하지 ?[마말]")
_WORK = re.compile(
    r"\b(?:add|fix|make|create|change|remove|delete|rename|refactor|support|update|improve|write|migrate|replace|allow"
    r"|handle|implement|build|speed|correct|bump|want|need|should|must|bug|broken|crash\w*|fails?|failing|wrong|error)\b"
    r"|추가|수정|고[쳐치]|만들|바[꿔꾸]|변경|삭제|제거|리팩[터토]|지원|개선|구현|개발"
    r"|[버벅]그|오류|에러|안 ?[돼되됨]|넣어|싶|되게|하게|도록"
)
_SMALL = re.compile(r"\btypos?\b|\bspelling\b|\bmisspel|\bone-?liner?\b|\bbump the version|오타|오탈자|맞춤법")
# What is left of a sentence without these, its cues and its verbs is the thing that it asks for.
_FILLER = re.compile(
    r"\b(?:a|an|the|this|that|it|its|my|our|me|us|we|i|you|to|for|of|on|up|out|with|and|then|or|now|please|can|could|would|"
    r"like|let'?s?|go|ahead|just|show|see|tell|know|give|get|is|are|what|how|do|some|again|first|next|current|new|task|"
    r"project|repo|work|changes?|geness|gee|draft|approved|everything|here|according|steps?|result|results|[sd])\b"
    r"|(?:이|그|저)(?:거|것|걸)\S*|(?:지금|현재|이제|다시|좀|한번|먼저|우선|작업|태스크|프로젝트|결과|진행|작성|보여|알려|세워|짜)\S*"
    r"|(?<!\S)(?:[을를이가은는도만로]|으로|부터|대로|하?고|해\S*|하\S*|할\S*|줘\S*|주\S*|어\S*)(?!\S)"
)


class Route(NamedTuple):
    """`intent` is None unless exactly one fits. `request` marks a sentence that describes new work."""

    intent: str | None
    candidates: tuple[str, ...] = ()
    matched: tuple[str, ...] = ()
    request: bool = False


def _found(text: str, field: str) -> dict[str, str]:
    matches = {intent.name: re.search(getattr(intent, field), text) for intent in INTENTS}
    return {name: match[0] for name, match in matches.items() if match}


def _subject(text: str) -> list[str]:
    for pattern in (
        *(f"(?:{intent.cues}|{intent.hints})[가-힣]*" for intent in INTENTS),
        f"(?:{_WORK.pattern})[가-힣]*",
    ):
        text = re.sub(pattern, " ", text)
    return re.findall(r"\w+", _FILLER.sub(" ", text))


def route(sentence: str) -> Route:
    text = " ".join(
        re.sub(r"^\s*/?gee[: ]|[?!.,~]", " ", unicodedata.normalize("NFKC", sentence[:2000]).casefold()).split()
    )
    text = text.replace("’", "'")
    cued, work = _found(text, "cues"), _WORK.search(text)
    if work and _subject(text):
        small = _SMALL.search(text)
        intent = "contract" if small else "brief"
        return Route(intent, (intent,), ((small or work)[0],), request=True)
    if not cued and _STOP.search(text):
        return Route(None, ("pause", "cancel"), ("stop",))
    found = cued or _found(text, "hints")
    for verb in [name for name in found if name in ("approve", "reject", "reopen", "impl", "status")]:
        if len(found) > 1 and not re.search(r"\b(?:and|then|or)\b|[하우]고|그리고|아니면", text):
            found = {name: cue for name, cue in found.items() if name == verb or name not in ("plan", "contract")}
    if not found or _NEGATED.search(text):
        return Route(None, ("brief", "status"))
    return Route(next(iter(found)) if len(found) == 1 else None, tuple(found), tuple(found.values()))
