"""What the checks after one step have found. Only a plain failure counts, and the verdict waits for the last step."""

from geness_actors.verifier.criteria import judge_check
from geness_protocols.proof.evidence import Observation
from geness_protocols.proof.policy import History, Policy
from geness_protocols.proof.verdict import Feedback


def failures(policy: Policy, criteria: tuple[str, ...], seen: Observation, history: History) -> tuple[Feedback, ...]:
    feedback = []
    for criterion in policy.required:
        for check in criterion.required_checks if criterion.id in criteria else ():
            result = judge_check(check, criterion.is_guard, seen, history)
            if result.verdict == "FAIL":
                feedback.append(Feedback(subject=criterion.id, reason=result.reason, evidence=result.last_evidence))
    return tuple(feedback)
