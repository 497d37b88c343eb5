"""Reads the text files that a user writes: contracts, plans and configs."""

from pathlib import Path

from geness.problem import Problem, bad_input
from geness_protocols.value import normal
from geness_protocols.wording import tr

_MAX_BYTES = 1024 * 1024


def read_text(path: Path, name: str) -> str:
    """Returns a UTF-8 file's text with composed characters and LF line ends. Errors call the file `name`."""
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_BYTES + 1)
    except OSError as error:
        raise bad_input(tr("{name} can't be read: {strerror}.", name=name, strerror=error.strerror)) from None
    if len(data) > _MAX_BYTES:
        raise bad_input(
            tr("{name} is larger than the limit of 1 MiB. Move long material to a file of its own.", name=name)
        )
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise _not_utf8(name, error.object, error.start) from None
    if "\0" in text:
        raise _not_utf8(name, data, data.index(b"\0"))
    return normal(text)


def _not_utf8(name: str, data: bytes, position: int) -> Problem:
    line = data.count(b"\n", 0, position) + 1
    return bad_input(
        tr(
            "{name}:{line}: this is not UTF-8 text (it may be UTF-16 or a legacy encoding). Save it as UTF-8.",
            name=name,
            line=line,
        )
    )
