"""Tells what a person saw from a mere verdict, which is no evidence."""

import re

from geness_protocols.value import normal
from geness_protocols.wording import tr, tr_noop

NOT_AN_OBSERVATION = tr_noop('Say what you saw, such as "the total reads 12.50". A bare "ok" shows nothing.')

_VERDICT_WORDS = frozenset(
    """ok okay k fine good great nice right correct yes y no n pass passes passed fail fails failed bad wrong broken
    done work works worked working look looks looked lgtm check checked confirm confirmed verified tested seen text
    it its s is was all as to me i expected everything doesn t not""".split()
)
_KOREAN_VERDICT = re.compile(
    r"(확인|정상|완료|통과|실패|성공|동작|작동|이상|문제|없음|없습니다|없어요|좋음|좋아요|좋습니다|모두|잘|안|네|예|응|오케이|ㅇ|ㅋ"
    r"|됨|함|임|돼요|됩니다|합니다|입니다|했음|했어요|했습니다|됐음|되었음|되었습니다)+"
)


def is_only_a_verdict(note: str) -> bool:
    """Whether a note such as "ok", "looks good" or "확인됨" has no word on what was seen."""
    words = re.findall(r"[^\W_]+", normal(note).lower())
    return all(word in _VERDICT_WORDS or _KOREAN_VERDICT.fullmatch(word) for word in words)


def observer_name(observer: str | None) -> str | None:
    """A contract's default observer is part of its digest, so it is translated only where it is shown."""
    return tr("the user") if observer == "the user" else observer
