"""Tells which values in the environment, or in a file of logins, are secrets."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path

_SECRET_WORD = r"(?:api_?key|key|token|secret|password|passwd|pass|passphrase|credentials?|auth)"
_SECRET_NAME = re.compile(rf"(?:^|_){_SECRET_WORD}(?:$|_)|(?:password|token|secret|_pwd|_pw|_pat)$", re.I)
# `AUTH_URL` and `KEY_FILE` say where a secret is used or stored. Their own values are not secret.
_SETTING_NAME = re.compile(r"_(?:url|uri|host|domain|path|file|dir|sock|name|user|username|type|header)$", re.I)
# These hold values that look random and are public.
_PUBLIC_NAME = re.compile(
    r"(?:^|_)(?:id|sha\d*|commit|rev|revision|ref|branch|tag|hash|digest|checksum|version|hostname|address|old_?pwd)$"
    r"|^(?:GENESS_|npm_package_)",
    re.I,
)
_URL_PASSWORD = re.compile(r"://[^\s/:@]{0,100}:([^\s/@]{3,200})@")
_URL_USER = re.compile(r"://([\w-]{20,200})(?::[^\s/@]{0,200})?@")
_PATH = re.compile(r"(?:^|=|^-\w)[.~]{0,2}/")
_WORD = re.compile(r"[\w+/=.~-]{16,}", re.ASCII)
_URL_PART = re.compile(r"[\w~-]{16,}", re.ASCII)
_LONG_RUN = re.compile(r"[A-Za-z0-9]{13,}")
_COMMIT_ID = re.compile(r"g?[0-9a-f]{40}")
# A capital at the start of a word is no sign of chance, but every other change of a character's kind is.
_CHANGE_OF_KIND = re.compile(r"[a-z](?=[A-Z0-9])|[A-Z](?=[0-9])|[0-9](?=[A-Za-z])")
_MIN_SHARE_OF_CHANGES = 0.24

_IN_LOGIN_FILE = (
    re.compile(r"""(?:key|token|secret|password|passwd|auth)["']?(?:\s*[=:>]\s*|\s+)["']?([^\s"',<]+)""", re.I),
    re.compile(r"^(?:[^:\n]*:){4}(\S+)$", re.M),  # A line of .pgpass
    _URL_PASSWORD,
    _URL_USER,
)
_LARGEST_LOGIN_FILE = 2 << 20
_MAX_FILES_OF_A_LOGIN = 20

# Shorter values would be found in text that has nothing to do with them.
_MIN_SECRET_LENGTH = 8
_MIN_SECRET_WORD_LENGTH = 12


def in_variables(variables: Mapping[str, str]) -> set[str]:
    """Returns the values that are secret by their variable's name, by their place in a URL, or by their looks."""
    candidates: list[str] = []
    for name, value in variables.items():
        if _SECRET_NAME.search(name) and not _SETTING_NAME.search(name):
            candidates.append(value)
        elif not _PUBLIC_NAME.search(name):
            candidates.extend(_random_words(value))
        candidates.extend(_URL_PASSWORD.findall(value))
        candidates.extend(user for user in _URL_USER.findall(value) if not user.replace("_", "").isalpha())
    return {value for value in candidates if not _is_ordinary_text(value)}


def in_logins(paths: Iterable[Path]) -> set[str]:
    """Returns the passwords and tokens in these files, and in those that lie directly in these folders."""
    candidates: list[str] = []
    for path in paths:
        files = islice(path.glob("*"), _MAX_FILES_OF_A_LOGIN) if path.is_dir() else [path]
        for file in files:
            with suppress(OSError):
                if file.is_file() and file.stat().st_size <= _LARGEST_LOGIN_FILE:
                    text = file.read_text("utf-8-sig", errors="replace")
                    candidates += [value for pattern in _IN_LOGIN_FILE for value in pattern.findall(text)]
    return {value for value in candidates if not _is_ordinary_text(value)}


def looks_random(word: str) -> bool:
    """Whether a word holds a long run of characters that no person would choose, and that is no commit's id."""
    for run in _LONG_RUN.findall(word):
        has_many_changes = len(_CHANGE_OF_KIND.findall(run)) >= len(run) * _MIN_SHARE_OF_CHANGES
        if has_many_changes and not _COMMIT_ID.fullmatch(run):
            return True
    return False


def _random_words(value: str) -> Iterator[str]:
    for part in value.split():
        if "://" in part:
            yield from filter(looks_random, _URL_PART.findall(part))
        elif not _PATH.search(part) and "sha256:" not in part:
            yield from filter(looks_random, _WORD.findall(part))


def _is_ordinary_text(value: str) -> bool:
    if len(value) < _MIN_SECRET_LENGTH:
        return True
    if len(value) < _MIN_SECRET_WORD_LENGTH and value.isalpha():
        return True
    return value.startswith("/") and os.path.exists(value)
