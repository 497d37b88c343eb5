"""Redaction: secrets of a known shape, and the values of secret-named variables."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

MARK = "(REDACTED)"  # It can stand anywhere in YAML or Markdown.

_NAME = r"(?:api_?key|key|token|secret|password|passwd|pass|passphrase|credentials?|auth)"
_SECRET_NAME = re.compile(rf"(?:^|_){_NAME}(?:$|_)|(?:password|token|secret)$", re.I)
# `AUTH_URL` and `KEY_FILE` say where a secret is used or lies, and are none themselves.
_ABOUT_A_SECRET = re.compile(r"_(?:url|uri|host|domain|path|file|dir|sock|name|user|username|type|header)$", re.I)
_URL_PASSWORD = re.compile(r"://[^\s/:@]{0,100}:([^\s/@]{3,200})@")
_SHAPES = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?s:(?:(?!-----BEGIN).){0,20000}?-----END [A-Z ]*PRIVATE KEY-----|[\w+/=\s]*)"
    # At the start of a word, which an escape such as `\n` or `%20` may stand before.
    r"|(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"
    r"(?:sk-(?=[\w-]{0,200}[A-Z\d])[\w-]{20,}|[sr]k_(?:live|test)_\w{16,}|gh[pousr]_\w{20,}"
    r"|github_pat_\w{20,}|glpat-[\w-]{20,}|xox[abeprs]-[\w-]{10,}|(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{35}"
    r"|(?:npm|hf)_[A-Za-z0-9]{30,}|pypi-Ag[\w-]{20,}|(?<![_-])eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,})"
)
# In output only: in a contract, `password=...` is as likely to be a test's input.
_IN_CONTEXT = (
    re.compile(r"(://[^\s/:@]{0,100}:)[^\s/@]{3,200}(?=@)"),
    re.compile(r"((?:Bearer|Authorization: Basic) )[\w.~+/=-]{16,}"),
    re.compile(
        r"""((?:key|token|secret|password|passwd)["']? ?[=:] ?["']?)(?=[\w+/.!@#$%^*-]{0,99}\d)[\w+/.!@#$%^*=-]{8,}""",
        re.I,
    ),
)
_DOTENV_LINE = re.compile(r"""^(?:export )?(\w+) *= *["']?(.*?)["']?(?: +#.*)?\s*$""", re.M)


def _worth_hiding(name: str, value: str) -> bool:
    """A short value or a plain word would be found in text that has nothing to do with it."""
    plain = len(value) < 8 or (len(value) < 12 and value.isalpha()) or (value[0] == "/" and os.path.exists(value))
    return bool(_SECRET_NAME.search(name)) and not _ABOUT_A_SECRET.search(name) and not plain


class Redactor:
    def __init__(self, variables: Mapping[str, str]) -> None:
        passwords = [("password", found) for value in variables.values() for found in _URL_PASSWORD.findall(value)]
        values = {value for name, value in (*variables.items(), *passwords) if _worth_hiding(name, value)}
        values |= {json.dumps(value, ensure_ascii=plain)[1:-1] for value in values for plain in (True, False)}
        self._values = sorted(values, key=len, reverse=True)

    @classmethod
    def of(cls, root: Path) -> "Redactor":
        """Knows the environment and the project's `.env` files."""
        variables = dict(os.environ)
        for path in root.glob(".env*"):
            if path.is_file() and os.access(path, os.R_OK) and path.suffix not in (".example", ".sample", ".template"):
                pairs = _DOTENV_LINE.findall(path.read_text("utf-8-sig", errors="replace"))
                variables |= {f"{path.name}_{name}": value for name, value in pairs}
        return cls(variables)

    def text(self, text: str) -> str:
        for value in self._values:
            text = text.replace(value, MARK)
        return _SHAPES.sub(MARK, text)

    def output(self, text: str) -> str:
        text = self.text(text)
        for pattern in _IN_CONTEXT:
            text = pattern.sub(rf"\1{MARK}", text)
        return text

    def data(self, data: Any) -> Any:
        """Every string of some JSON data. Bytes that were never text become `?`."""
        if isinstance(data, dict):
            return {key: self.data(value) for key, value in data.items()}
        if isinstance(data, list | tuple):
            return [self.data(item) for item in data]
        return self.text(data.encode(errors="replace").decode()) if isinstance(data, str) else data
