"""Redacts tokens of a known shape, and the secret values that Geness knows, whole or shortened."""

import copy
import io
import json
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from geness.process import secret_values
from geness.process.project_names import find_project_names, is_own_folder, list_folder

MARK = "(REDACTED)"  # It has no special meaning anywhere in YAML or Markdown.

_EXAMPLE_SUFFIXES = (".example", ".sample", ".template")
_MAX_SEARCHED_FOLDERS = 50
_ELLIPSES = ("...", "…")
# This much of a secret's end is redacted beside an ellipsis, and this much of a random secret's anywhere.
_MIN_SHORTENED_END = 5
_MIN_LONE_END = 16

_PRIVATE_KEY = (
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?s:(?:(?!-----BEGIN).){0,20000}?-----END [A-Z ]*PRIVATE KEY-----|[\w+/=\s]*)"
)
# A word also starts after an escape such as `\n` or `%20`.
_WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"
_TOKENS = (
    r"sk-(?=[\w-]{0,200}[A-Z\d])[\w-]{20,}",  # Anthropic and OpenAI
    r"[sr]k_(?:live|test)_\w{16,}",  # Stripe
    r"gh[pousr]_\w{20,}",  # GitHub
    r"github_pat_\w{20,}",
    r"glpat-[\w-]{20,}",  # GitLab
    r"xox[abeprs]-[\w-]{10,}",  # Slack
    r"(?:AKIA|ASIA)[A-Z0-9]{16}",  # AWS
    r"AIza[\w-]{35}",  # Google
    r"(?:npm|hf)_[A-Za-z0-9]{30,}",  # npm and Hugging Face
    r"pypi-Ag[\w-]{20,}",
    r"(?<![_-])eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,}",  # JSON Web Tokens
)
_KNOWN_SHAPES = re.compile(rf"{_PRIVATE_KEY}|{_WORD_START}(?:{'|'.join(_TOKENS)})")

# Each pattern matches a label, as group 1, and the secret after it. They apply only to the output of commands,
# because in a contract `password=...` is as likely to be a test's input.
_LABELLED_SECRETS = (
    re.compile(r"(://[^\s/:@]{0,100}:)[^\s/@]{3,200}(?=@)"),
    re.compile(r"(://)(?=[\w-]{0,199}\d)[\w-]{20,200}(?=(?::[^\s/@]{0,200})?@)"),
    re.compile(r"((?:Bearer|Authorization: Basic) )[\w.~+/=-]{16,}"),
    re.compile(
        r"""((?:key|token|secret|password|passwd)["']? ?[=:] ?["']?)(?=[\w+/.!@#$%^*-]{0,99}\d)[\w+/.!@#$%^*=-]{8,}""",
        re.I,
    ),
)


class Redactor:
    """Replaces secrets with `MARK`. It knows the secret values among the variables that it is given."""

    def __init__(self, variables: Mapping[str, str]) -> None:
        self._remember(secret_values.in_variables(variables))

    @classmethod
    def of(cls, root: Path) -> "Redactor":
        """Returns a redactor for the environment and the project's `.env` files.

        A value that is also the name of one of the project's files or folders is not treated as a secret.
        """
        redactor = cls({**os.environ, **_read_dotenv_files(root)})
        return redactor._without(find_project_names(root, redactor._values))

    def ignoring(self, names: Iterable[str]) -> "Redactor":
        """Returns a redactor that leaves alone the variable values that occur in these paths or globs.

        Tokens of a known shape are still redacted.
        """
        ignored: set[str] = set()
        for name in names:
            ignored.update(value for value in self._values if value in name)
        return self._without(ignored)

    def knowing(self, logins: Iterable[Path]) -> "Redactor":
        """Returns a redactor that also knows the secrets in these files and folders."""
        redactor = copy.copy(self)
        redactor._remember(self._values | secret_values.in_logins(logins))
        return redactor

    def text(self, text: str) -> str:
        """Redacts the known values and the tokens of a known shape."""
        for spelling in self._spellings:
            text = text.replace(spelling, MARK)
        for value in self._values:
            text = _without_beginnings(text, value, MARK)
            if value[-_MIN_SHORTENED_END:] in text:  # An ending is a beginning when both are read backwards.
                text = _without_beginnings(text[::-1], value[::-1], MARK[::-1])[::-1]
        return _KNOWN_SHAPES.sub(MARK, text)

    def output(self, text: str) -> str:
        """Redacts what `text` does, and also what follows a label such as `password=` or `Bearer`."""
        text = self.text(text)
        for pattern in _LABELLED_SECRETS:
            text = pattern.sub(rf"\1{MARK}", text)
        return text

    def data(self, data: Any) -> Any:
        """Redacts every string in JSON data. A character that UTF-8 cannot encode becomes `?`."""
        match data:
            case dict():
                return {key: self.data(value) for key, value in data.items()}
            case list() | tuple():
                return [self.data(item) for item in data]
            case str():
                return self.text(data.encode(errors="replace").decode())
            case _:
                return data

    def first_secret_line(self, text: str) -> int | None:
        """Returns the number, from 1, of the first line that `text` would change, or None if it would change none."""
        offsets = [text.index(spelling) for spelling in self._spellings if spelling in text]
        token = _KNOWN_SHAPES.search(text)
        if token is not None:
            offsets.append(token.start())
        if not offsets:
            return None
        return text.count("\n", 0, min(offsets)) + 1

    def _remember(self, values: set[str]) -> None:
        spellings = set(values)
        for value in values:
            spellings.add(json.dumps(value, ensure_ascii=True)[1:-1])
            spellings.add(json.dumps(value, ensure_ascii=False)[1:-1])
        self._values = values
        # The longest comes first, so that a secret which contains another is replaced whole.
        self._spellings = sorted(spellings, key=len, reverse=True)

    def _without(self, values: set[str]) -> "Redactor":
        redactor = copy.copy(self)
        redactor._remember(self._values - values)
        return redactor


def _without_beginnings(text: str, secret: str, mark: str) -> str:
    """Puts `mark` for each beginning of a secret that was cut short, as pytest and Jest do with long values."""
    beginning = secret[:_MIN_SHORTENED_END]
    is_random = secret_values.looks_random(secret[:_MIN_LONE_END])
    pieces = []
    done = 0
    start = text.find(beginning)
    while start >= 0:
        end = start + len(os.path.commonprefix([text[start : start + len(secret)], secret]))  # noqa: RUF071
        if text.startswith(_ELLIPSES, end) or (is_random and end - start >= _MIN_LONE_END):
            pieces.append(text[done:start])
            done = end
        start = text.find(beginning, end)
    return mark.join([*pieces, text[done:]])


def _dotenv_files(root: Path) -> list[Path]:
    """Looks two folders deep, as far as `apps/web/.env`."""
    files = list(root.glob(".env*"))
    for folder in _own_subfolders(root):
        for inner in (folder, *_own_subfolders(folder)):
            files.extend(inner.glob(".env*"))
    return files


def _own_subfolders(folder: Path) -> list[Path]:
    subfolders = [Path(entry.path) for entry in list_folder(str(folder)) if is_own_folder(entry)]
    # The values in a test's fixture are public, and the tests print them.
    subfolders = [each for each in subfolders if not each.name.startswith(("test", "fixture", "example"))]
    return sorted(subfolders)[:_MAX_SEARCHED_FOLDERS]


def _read_dotenv_files(root: Path) -> dict[str, str]:
    """Returns the variables of the `.env*` files. Each name starts with a number, so none is lost."""
    variables: dict[str, str] = {}
    for path in _dotenv_files(root):
        if path.suffix in _EXAMPLE_SUFFIXES or not path.is_file() or not os.access(path, os.R_OK):
            continue
        # The import is late to keep start-up quick. Unlike `dotenv_values`, the parser prints no warnings.
        from dotenv.parser import parse_stream

        text = path.read_text("utf-8-sig", errors="replace")
        for binding in parse_stream(io.StringIO(text)):
            if binding.key and binding.value:
                variables[f"{len(variables)}_{binding.key}"] = binding.value
    return variables
