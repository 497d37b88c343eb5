"""Marks the messages that users read, and words them in the current language.

A message's id is its English text, with named fields. It is translated where it is made, and its fields are put in
afterwards, so a path or a user's words are never translated. The shell installs the language, and this module has no
I/O. Whatever is compared or hashed has to be worded under `speaking(ENGLISH)`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class Language:
    """English, which needs no catalog. The shell has a subclass for the other languages."""

    code = "en"

    def gettext(self, message: str) -> str:
        return message

    def ngettext(self, singular: str, plural: str, count: int) -> str:
        return singular if count == 1 else plural


ENGLISH = Language()

_installed = ENGLISH
_override: ContextVar[Language | None] = ContextVar("language", default=None)


def install(language: Language) -> None:
    """Sets the language of the whole process."""
    global _installed
    _installed = language


def current_language() -> Language:
    return _override.get() or _installed


@contextmanager
def speaking(language: Language) -> Iterator[None]:
    """Changes the language within a block, and for no other thread or task."""
    token = _override.set(language)
    try:
        yield
    finally:
        _override.reset(token)


def tr(message: str, /, **fields: object) -> str:
    """Translates a message, and then fills in its fields: `tr("Step {step} failed", step=step)`."""
    if not message:
        return message  # To gettext, the empty id means the catalog's header.
    template = current_language().gettext(message)
    return template.format(**fields) if fields else template


def tr_plural(singular: str, plural: str, count: int) -> str:
    """Translates a message whose form depends on its one field, `count`."""
    return current_language().ngettext(singular, plural, count).format(count=count)


def tr_noop(message: str) -> str:
    """Marks a constant or a label for the catalog. It stays English until it is given to `tr`."""
    return message
