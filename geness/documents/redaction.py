"""Takes the secrets out of a message before it is stored. Contracts, plans, commands and paths are never rewritten."""

from typing import Any, TypeVar

from geness.problem import bad_input
from geness.process.secrets import Redactor
from geness_protocols.agreement.contract import Contract
from geness_protocols.value import Value
from geness_protocols.wording import tr

V = TypeVar("V", bound=Value)

# A contract or plan that holds a secret is refused where it is read. A rewritten path would name another file.
_VERBATIM_FIELDS = frozenset(
    """absent allowed_scope artifacts byproducts check config contract dirty edited_by_checks editable_tests empty_scope
    file files files_run followed_contract forbidden_scope forged harness house_rules manifest path plan
    project_checks relevant_paths test_folders touched undone writable""".split()
)


def redacted(value: V, redactor: Redactor) -> V:
    data = value.model_dump(mode="json")
    cleaned = _redact(data, redactor)
    if cleaned == data:
        return value
    return type(value).model_validate(cleaned)


def _redact(data: Any, redactor: Redactor) -> Any:
    if isinstance(data, list):
        return [_redact(item, redactor) for item in data]
    if not isinstance(data, dict):
        return redactor.data(data)
    cleaned = dict(data)
    for field in data.keys() - _VERBATIM_FIELDS:
        cleaned[field] = _redact(data[field], redactor)
    return cleaned


def refuse_secrets(text: str, name: str, redactor: Redactor) -> None:
    """Refuses a contract or plan that holds a secret, because it goes into the repository as it is."""
    line = redactor.first_secret_line(text)
    if line is not None:
        raise bad_input(
            tr(
                "{name}:{line}: this holds a secret. Remove it, or read it from an environment variable.",
                name=name,
                line=line,
            )
        )


def redactor_for(contract: Contract, redactor: Redactor) -> Redactor:
    """A variable's value that the contract uses as a path is a name in the project, and not a secret."""
    rules = contract.execution
    paths = [
        *rules.allowed_scope,
        *rules.forbidden_scope,
        *rules.protected_paths,
        *rules.editable_tests,
        *rules.writable,
    ]
    paths.extend(contract.context.relevant_paths)
    for criterion in contract.acceptance_criteria:
        paths.extend(artifact.path for artifact in criterion.artifacts)
    return redactor.ignoring(paths)
