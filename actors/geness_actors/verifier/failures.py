"""What went wrong in an attempt, as Geness observed it, in the form that the lesson evaluator counts."""

from geness_protocols.lesson import Failure, failures_in
from geness_protocols.proof.evidence import Observation
from geness_protocols.proof.verdict import Judgment

_MAX_FAILURES = 5


def observed_failures(seen: Observation, judgment: Judgment) -> tuple[Failure, ...]:
    failures = []
    for violation in judgment.violations:
        change = violation.change
        reason = violation.english or violation.reason
        failures.append(Failure(phase="verify", module=change.path, kind=change.kind, check=reason))
    if seen.changes and judgment.outcome == "REVISE":
        sent_back = {item.subject for item in judgment.feedback}
        for run in seen.runs:
            if run.check.owner in sent_back and run.check.layer != "guard":
                failures.extend(failures_in(run))
    return tuple(dict.fromkeys(failures))[:_MAX_FAILURES]
