"""Which of the contract role's suggestions become proposals for the user."""

from geness_actors.contract_qa.faults import faults
from geness_protocols.agreement.amendment import Proposal, amended
from geness_protocols.agreement.contract import Contract
from geness_protocols.replies import QaReply
from geness_protocols.task.state import Spec

_MAX_PROPOSALS = 8


def applied(contract: Contract, proposal: Proposal) -> Contract | None:
    """Returns the contract with the proposal's edits, or None if they don't leave a valid one."""
    try:
        return amended(contract, proposal.edits)
    except ValueError:
        return None


def from_review(spec: Spec, reply: QaReply) -> tuple[Proposal, ...]:
    """Keeps the suggestions that would leave a sound contract. They hold up a draft, but never a user's own text."""
    kept: list[Proposal] = []
    for suggestion in reply.proposals:
        name = f"P-{len(kept) + 1:03}"
        proposal = Proposal(id=name, reason=suggestion.reason, edits=suggestion.edits, holds=spec.drafted)
        result = applied(spec.contract, proposal)
        if result is None or result == spec.contract or faults(result, (), spec):
            continue
        if all(proposal.edits != other.edits for other in kept):
            kept.append(proposal)
    return tuple(kept[:_MAX_PROPOSALS])
