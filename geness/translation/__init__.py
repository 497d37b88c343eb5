"""Loads the gettext catalog of the user's language, for `geness_protocols.wording` to use."""

import os
from functools import cache, cached_property
from typing import TYPE_CHECKING

from geness.translation.language import user_language
from geness_protocols import wording

if TYPE_CHECKING:
    from gettext import NullTranslations

LOCALE_FOLDER = os.path.join(os.path.dirname(__file__), "locale")
DOMAIN = "geness"


class _Translated(wording.Language):
    """It reads its catalog for the first message, so a hook that says nothing doesn't pay for it."""

    def __init__(self, code: str) -> None:
        self.code = code

    @cached_property
    def _catalog(self) -> "NullTranslations":
        from gettext import translation

        return translation(DOMAIN, LOCALE_FOLDER, [self.code], fallback=True)

    def gettext(self, message: str) -> str:
        return self._catalog.gettext(message)

    def ngettext(self, singular: str, plural: str, count: int) -> str:
        return self._catalog.ngettext(singular, plural, count)


@cache
def language_named(code: str) -> wording.Language:
    return wording.ENGLISH if code == "en" else _Translated(code)


def use_users_language() -> None:
    """Each entry point calls this. A long-lived process does so for each request, since the config may change."""
    wording.install(language_named(user_language()))
