"""All that a contract says, as one text, in which to look for a literal."""

from geness_protocols.agreement.contract import Contract
from geness_protocols.proof.check import all_checks


def wording_of(contract: Contract) -> str:
    parts = [contract.goal, *contract.non_goals, *contract.constraints, *contract.context.verified_facts]
    parts.extend(decision.text for decision in contract.decisions)
    for criterion in contract.acceptance_criteria:
        parts.append(criterion.outcome)
        parts.append(criterion.acting.procedure or "")
    for check in all_checks(contract):
        parts.append(check.command)
        parts.extend(check.expect.contains)
    return "\n".join(parts)
