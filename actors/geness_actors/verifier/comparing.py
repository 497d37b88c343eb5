"""What the comparison of old and new behaviour means for a change."""

from collections.abc import Iterator

from geness_protocols.proof.evidence import Observation
from geness_protocols.proof.policy import Policy
from geness_protocols.proof.verdict import Note, Objection


def objections(policy: Policy, seen: Observation, is_detected: bool) -> Iterator[Objection]:
    yield from ()


def notes(seen: Observation, objected_to: set[tuple[str, str]]) -> Iterator[Note]:
    yield from ()


def inputs_with_same_behavior(seen: Observation) -> int:
    return 0
