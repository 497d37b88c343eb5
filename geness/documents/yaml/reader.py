"""Reads a user's YAML into a model. Every error names the file and the line."""

import re
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from geness.documents.yaml.front_matter import split_document
from geness.documents.yaml.parser import InvalidYaml, KeyPath, parse_yaml
from geness.documents.yaml.validation_errors import explain_validation_error
from geness.problem import bad_input
from geness.store.migrations import refuse_newer

Model = TypeVar("Model", bound=BaseModel)

_VERSION_NUMBER = re.compile("[0-9]{1,9}")
_MAX_REPORTED_MISTAKES = 5


@dataclass
class YamlDocument:
    """A YAML mapping from the file `name`, in which `offset` lines come before the YAML."""

    name: str
    offset: int
    data: dict[str, Any]
    lines: dict[KeyPath, int]

    @classmethod
    def of_yaml(cls, text: str, name: str, offset: int = 0) -> "YamlDocument":
        """Parses a text that is all YAML, such as a config file."""
        try:
            parsed = parse_yaml(text)
        except InvalidYaml as error:
            raise bad_input(f"{name}:{offset + error.line + 1}: {error.cause}.") from None
        version = str(parsed.data.get("schema_version"))
        if _VERSION_NUMBER.fullmatch(version):
            refuse_newer(name, version)
        return cls(name, offset, parsed.data, parsed.lines)

    @classmethod
    def of_document(cls, text: str, name: str) -> "YamlDocument":
        """Parses the YAML of a contract or plan, which may have prose around it."""
        parts = split_document(text, name)
        return cls.of_yaml(parts.yaml, name, parts.lines_before_yaml)

    def model(self, kind: type[Model], ignored: tuple[str, ...] = (), **defaults: Any) -> Model:
        """Validates the data, without the `ignored` keys. The `defaults` stand in for missing or empty values."""
        values = {key: value for key, value in self.data.items() if key not in ignored}
        for key, default in defaults.items():
            if values.get(key) is None:
                values[key] = default
        try:
            return kind.model_validate(values)
        except ValidationError as error:
            raise bad_input(*self._reasons(kind, error)) from None

    def _reasons(self, kind: type[BaseModel], error: ValidationError) -> list[str]:
        reasons = []
        for mistake in explain_validation_error(kind, error):
            reason = f"{self.name}:{self._line_number(mistake.path)}: {mistake.message}"
            if reason not in reasons:
                reasons.append(reason)
        return reasons[:_MAX_REPORTED_MISTAKES]

    def _line_number(self, path: KeyPath) -> int:
        """Returns the line of a key in the file or, if the key is missing, the line of the nearest key above it."""
        while path and path not in self.lines:
            path = path[:-1]
        return self.offset + self.lines.get(path, 0) + 1
