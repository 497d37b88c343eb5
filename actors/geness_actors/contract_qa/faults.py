"""Finds what is wrong with a contract without asking a model, whoever wrote the contract."""

import re
from collections import Counter
from collections.abc import Iterator

from geness_protocols.agreement import scope
from geness_protocols.agreement.contract import MAX_COMMAND_BYTES, Contract, Criterion, Execution, is_too_long_to_run
from geness_protocols.task.state import Spec
from geness_protocols.value import listed
from geness_protocols.wording import tr

# A command that only exits, or prints a text with nothing in it that the shell would run or look up.
_DOES_NOTHING = re.compile(r"true|:|exit \d+|(echo|printf)( [^$`|&;<>\n]*)?")


def faults(contract: Contract, absent: tuple[str, ...], earlier: Spec | None = None) -> tuple[str, ...]:
    """Returns a sentence for each fault.

    `absent` holds the relevant paths that don't exist, and `earlier` is the revision that this contract replaces.
    """
    found: list[str] = []
    if not contract.required:
        found.append(tr("No criterion is required, so nothing would have to be proved."))
    found.extend(_invalid_ids(contract))
    found.extend(_unserved_decisions(contract))
    found.extend(_criteria_without_checks(contract))
    for criterion in contract.acceptance_criteria:
        found.extend(_missing_checks(criterion))
        found.extend(_idle_acting_checks(criterion))
        found.extend(_invalid_patterns(criterion))
    found.extend(overlong_commands(contract))
    found.extend(_invalid_globs(contract.execution) or _empty_scope(contract.execution))
    found.extend(_paths_outside_the_project(contract))
    for path in absent:
        found.append(tr("context.relevant_paths names {path}, which doesn't exist.", path=path))
    if earlier:
        found.extend(_reused_ids(contract, earlier))
    return tuple(found)


def _invalid_ids(contract: Contract) -> Iterator[str]:
    counts = Counter(criterion.name for criterion in contract.acceptance_criteria)
    for name, count in counts.items():
        if count > 1:
            yield tr("{count} criteria have the id {name}.", count=count, name=name)
        # An amendment's path, such as `AC-001.outcome`, could not refer to a criterion with such an id.
        if name in Contract.model_fields or "." in name:
            yield tr("{name} can't be an id. Use one such as AC-001.", name=name)


def _unserved_decisions(contract: Contract) -> Iterator[str]:
    served: set[str] = set()
    for criterion in contract.acceptance_criteria:
        served.update(criterion.source_refs)
    for decision in contract.decisions:
        if decision.id and decision.needs_criterion and decision.id not in served:
            yield tr("No criterion serves {decision}. Add it to the source_refs of one.", decision=decision.id)


def _criteria_without_checks(contract: Contract) -> Iterator[str]:
    """A skeleton has many of these, so they share one sentence."""
    names = [criterion.name for criterion in contract.acceptance_criteria if not criterion.has_check]
    if len(names) == 1:
        yield tr("{name} has no command, artifact or manual procedure, so nothing can prove it.", name=names[0])
    elif names:
        yield tr(
            "{names} have no command, artifact or manual procedure, so nothing can prove them.", names=listed(names, 10)
        )


def _missing_checks(criterion: Criterion) -> Iterator[str]:
    acting = criterion.acting
    has_acting_check = acting.is_declared
    has_required_acting_check = has_acting_check and acting.required
    if criterion.kind == "behavior" and not (criterion.mechanical and has_required_acting_check):
        yield tr(
            "{criterion} is a behavior, so it needs both mechanical.command and a required acting check.",
            criterion=criterion.name,
        )
    elif acting.required and not has_acting_check:
        yield tr(
            "{criterion} requires an acting check, but has no acting.command or acting.procedure.",
            criterion=criterion.name,
        )


def _idle_acting_checks(criterion: Criterion) -> Iterator[str]:
    """Finds what the text alone shows. Preflight sees what an acting check really starts, and how it fares today."""
    name = criterion.name
    acting = criterion.acting
    tests = criterion.mechanical.command.split() if criterion.mechanical else None
    for command in acting.commands:
        if _DOES_NOTHING.fullmatch(command.strip()):
            yield tr(
                "{name}: the acting command `{command}` runs nothing. Have it use the real program, as users would.",
                name=name,
                command=command,
            )
        elif command.split() == tests and acting.service is None:
            yield tr(
                "{name}: the acting command only repeats the tests. Have it use the real program, as users would.",
                name=name,
            )
    if acting.page and acting.service is None:
        yield tr(
            "{name} opens a page, which needs a service. Set `service` in .geness/config.yaml, or acting.service.",
            name=name,
        )
    if acting.page and not acting.page.path.startswith("/"):
        yield tr("{name}: acting.page.path is a path of the service, so it begins with a slash.", name=name)


def _invalid_patterns(criterion: Criterion) -> Iterator[str]:
    patterns = [criterion.acting.expect.matches, *(probe.expect.matches for probe in criterion.acting.probes)]
    if criterion.mechanical:
        patterns.append(criterion.mechanical.expect.matches)
    for pattern in patterns:
        try:
            re.compile(pattern or "")
        except (re.error, OverflowError, RecursionError) as error:
            yield tr(
                "{criterion}: /{pattern}/ is not a regular expression ({error}).",
                criterion=criterion.name,
                pattern=pattern,
                error=error,
            )


def _commands(contract: Contract) -> Iterator[tuple[str, str]]:
    """Yields each command of the contract, together with the path of its field."""
    if contract.execution.prepare:
        yield "execution.prepare", contract.execution.prepare
    for criterion in contract.acceptance_criteria:
        acting = criterion.acting
        if criterion.mechanical:
            yield f"{criterion.name}.mechanical.command", criterion.mechanical.command
        if acting.command:
            yield f"{criterion.name}.acting.command", acting.command
        for probe in acting.probes:
            yield f"{criterion.name}.acting.probes", probe.command
        if acting.service:
            yield f"{criterion.name}.acting.service.start", acting.service.start
            yield f"{criterion.name}.acting.service.ready", acting.service.ready


def overlong_commands(contract: Contract) -> Iterator[str]:
    for field, command in _commands(contract):
        if is_too_long_to_run(command):
            yield (
                tr(
                    "{field} is longer than the limit of {max_command_bytes:,} bytes for a command. Put it in a"
                    " script, and run that script instead.",
                    field=field,
                    max_command_bytes=MAX_COMMAND_BYTES,
                )
            )


def _globs(execution: Execution) -> tuple[str, ...]:
    return execution.allowed_scope + execution.forbidden_scope + execution.protected_paths + execution.editable_tests


def _invalid_globs(execution: Execution) -> list[str]:
    found = []
    for pattern in _globs(execution):
        if flaw := scope.flaw(pattern):
            found.append(tr("The glob {pattern} {flaw}.", pattern=pattern[:80], flaw=flaw))
    if found:
        return found

    expanded_count = sum(scope.alternatives(pattern) for pattern in _globs(execution))
    limit = scope.MAX_GLOBS
    if expanded_count > limit:
        return [
            tr(
                "execution has more than the limit of {limit:,} globs, with braces spelled out. Name folders.",
                limit=limit,
            )
        ]
    return []


def _empty_scope(execution: Execution) -> list[str]:
    if not execution.allowed_scope:
        return [tr("execution.allowed_scope is empty. Name the files or folders that may change.")]
    patterns = [pattern for pattern in execution.allowed_scope if scope.stays_inside(pattern)]
    if patterns and all(_is_forbidden(pattern, execution) for pattern in patterns):
        return [tr("execution.forbidden_scope covers all of allowed_scope, so nothing is left to edit.")]
    return []


def _is_forbidden(pattern: str, execution: Execution) -> bool:
    """Judges a glob by one example of it. A glob with braces has no single example, so it is taken as allowed."""
    return "{" not in pattern and not execution.allows(scope.example(pattern))


def _paths_outside_the_project(contract: Contract) -> Iterator[str]:
    paths = [*_globs(contract.execution), *contract.context.relevant_paths]
    for criterion in contract.acceptance_criteria:
        paths.extend(artifact.path for artifact in criterion.artifacts)
    for path in paths:
        if not scope.stays_inside(path):
            yield tr("{path} leads out of the project. Write paths from its root.", path=path)


def _reused_ids(contract: Contract, earlier: Spec) -> Iterator[str]:
    for criterion in contract.acceptance_criteria:
        if criterion.name in earlier.retired and earlier.ids[criterion.name] != criterion.outcome:
            yield tr(
                "{criterion} was another criterion's id. Leave the id out, and it gets a new one.",
                criterion=criterion.name,
            )
