"""Shows Geness's messages in the user's language.

The rules write every message in English, and it is stored in English. The journal, the digests and the workers'
prompts therefore never depend on the language, and a task that began in one language can be read in another. A message
is translated only when it is shown.
"""

from functools import cache
from typing import TYPE_CHECKING

from geness.translation.language import user_language

if TYPE_CHECKING:
    from geness.translation.catalog import Catalog


@cache
def _catalog() -> "Catalog | None":
    language = user_language()
    if language == "en":
        return None
    from geness.translation.catalog import Catalog

    return Catalog.load(language)


def forget_language() -> None:
    """Makes the next translation read the config again. A long-lived process calls this for each request."""
    _catalog.cache_clear()


def translate(message: str, *fields: object) -> str:
    """Translates a text that Geness wrote, which may be several messages joined together.

    With `fields`, the message is a template such as `Step {0}`, and the fields are put into it as they are.
    """
    catalog = _catalog()
    if fields:
        if catalog is None:
            return message.format(*fields)
        return catalog.format(message, [str(field) for field in fields])
    if catalog is None:
        return message
    return catalog.translate(message)


def translate_label(label: str) -> str:
    """Translates a label that the catalog has word for word. Any other, such as an id, is returned as it is."""
    catalog = _catalog()
    if catalog is None:
        return label
    return catalog.lookup(label)


def translate_if_built_in(text: str) -> str:
    """Translates a text that may be a user's or a model's, but only if all of it is one of Geness's own sentences."""
    catalog = _catalog()
    if catalog is None:
        return text
    return catalog.translate_sentence(text)
