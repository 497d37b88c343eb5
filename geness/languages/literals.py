"""Turns the spelling of a number or a string into its value, for the syntax that most languages share."""

import math
import re
import sys

from geness.languages.syntax import Scalar

_MAX_NUMBER_LENGTH = 200
_ESCAPE = re.compile(
    r"\\(?:u\{(?P<braced>[0-9a-fA-F_]+)\}|(?P<hex>x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8})"
    r"|(?P<octal>[0-7]{1,3})|(?P<other>.))",
    re.DOTALL,
)
_CONTROL_CHARACTERS = {"a": "\a", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v", "\n": ""}


def number(digits: str, tag: str = "") -> Scalar | None:
    """Reads a number that has no type suffix. Returns None for one that is imaginary, infinite or extremely long."""
    digits = digits.replace("_", "").lower()
    if len(digits) > _MAX_NUMBER_LENGTH:
        return None
    try:
        if digits.isdecimal():
            return Scalar(int(digits), tag)
        if digits.startswith(("0x", "0o", "0b")):
            return Scalar(int(digits, 0), tag)
        value = float(digits)
    except ValueError:
        return None
    if not math.isfinite(value):
        return None
    return Scalar(value, tag)


def with_octal_prefix(digits: str) -> str:
    """Rewrites `017` as `0o17`, for the languages in which a leading zero means octal."""
    return re.sub(r"^0(?=[0-7_]+$)", "0o", digits)


def unescape(text: str, keeps_unknown_escapes: bool = False) -> str:
    def replace(escape: re.Match[str]) -> str:
        character = escape["other"]
        if character is None:
            return _numbered_character(escape)
        if character in _CONTROL_CHARACTERS:
            return _CONTROL_CHARACTERS[character]
        if keeps_unknown_escapes and character not in "\\'\"":
            return escape[0]
        return character

    if "\\" not in text:
        return text
    # The round trip joins surrogate pairs, and leaves no lone surrogate that could not be stored.
    encoded = _ESCAPE.sub(replace, text).encode("utf-16-le", "surrogatepass")
    return encoded.decode("utf-16-le", "backslashreplace")


def _numbered_character(escape: re.Match[str]) -> str:
    if escape["octal"]:
        return chr(int(escape["octal"], 8))
    digits = escape["braced"] or escape["hex"][1:]
    code = int("0" + digits.replace("_", ""), 16)
    if code > sys.maxunicode:
        return escape[0]
    return chr(code)
