"""The commands that check a project as a whole: those in its config, and those that Geness detected."""

from geness_protocols.agreement.contract import Contract, Criterion, Mechanical, Service
from geness_protocols.proof.check import all_checks
from geness_protocols.value import Value, added_field
from geness_protocols.wording import tr


class ProjectChecks(Value):
    """`prepare` is what the `detected` commands need in a clean clone. `test` is the one that runs the test suite."""

    recorded: tuple[str, ...] = ()
    detected: tuple[str, ...] = ()
    test: str | None = None
    prepare: str | None = None
    service: Service | None = added_field(None)

    def serving(self, contract: Contract) -> Contract:
        """Returns the contract with the project's service in each criterion that needs one and has none."""
        criteria = []
        for criterion in contract.acceptance_criteria:
            acting = criterion.acting
            calls_a_port = any("GENESS_PORT" in text for text in (*acting.commands, acting.procedure or ""))
            if acting.service is None and (calls_a_port or acting.page or criterion.manual):
                criterion = criterion.replace(acting=acting.replace(service=self.service))
            criteria.append(criterion)
        return contract.replace(acceptance_criteria=tuple(criteria))

    def added_to(self, contract: Contract) -> Contract:
        """Returns the contract with a guard for each recorded check that it doesn't run already, and the service."""
        contract = self.serving(contract)
        missing = [command for command in self.not_run_by(contract) if command in self.recorded]
        if not missing:
            return contract
        guards = [_guard(command) for command in missing]
        contract = contract.replace(acceptance_criteria=(*contract.acceptance_criteria, *guards))
        needs_prepare = any(command in self.detected for command in missing)
        if needs_prepare and contract.execution.prepare is None:
            return contract.replace(execution=contract.execution.replace(prepare=self.prepare))
        return contract

    def not_run_by(self, contract: Contract) -> tuple[str, ...]:
        """Returns the project's commands that the contract leaves out."""
        run = [_tool_and_arguments(command) for command in _commands_of(contract)]
        known = dict.fromkeys((*self.recorded, *self.detected))
        return tuple(command for command in known if _tool_and_arguments(command) not in run)


def _guard(command: str) -> Criterion:
    outcome = tr("The project's check `{command}` still passes", command=command)
    return Criterion(outcome=outcome, kind="static", baseline="passes", mechanical=Mechanical(command=command))


def _commands_of(contract: Contract) -> list[str]:
    required_only = contract.replace(acceptance_criteria=contract.required)
    return [check.command for check in all_checks(required_only)]


def _tool_and_arguments(command: str) -> list[str]:
    """Drops how the tool is started and how much it prints, so that `uv run pytest` equals `python -m pytest -q`."""
    words = [word for word in command.split() if word not in ("-q", "-v", "--quiet", "--verbose")]
    if words[1:2] in (["-m"], ["exec"]) or words[:2] in (["uv", "run"], ["poetry", "run"], ["pdm", "run"]):
        words = words[2:]
    if not words:
        return []
    return [words[0].rpartition("/")[2], *words[1:]]
