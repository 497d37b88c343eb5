"""The reviewer's part in a verdict. Its word can withhold a PASS, and can never grant one."""

from collections.abc import Iterable, Iterator

from geness_protocols.proof.check import CheckRun
from geness_protocols.proof.evidence import Observation, Review
from geness_protocols.proof.verdict import CriterionResult, Objection


def review_findings(review: Review) -> Iterator[Objection]:
    """Yields all that the reviewer holds against the change: its findings, its doubts and its failed probes."""
    for finding in review.reply.findings:
        yield Objection(**dict(finding))
    cited = {finding.criterion for finding in review.reply.findings}
    for judgement in review.reply.criteria:
        if not judgement.supported and judgement.criterion not in cited:
            text = judgement.reason.strip() or "unsupported"
            yield Objection(criterion=judgement.criterion, path=judgement.criterion.strip() or "?", line=0, text=text)
    yield from _failed_probes(run for run in review.probes if run.ran)


def repeated_probe_findings(seen: Observation) -> Iterator[Objection]:
    """A probe that failed in an earlier attempt runs with the checks, until it passes or the user overrules it."""
    return _failed_probes(run for run in seen.runs if run.check.layer == "review")


def _failed_probes(runs: Iterable[CheckRun]) -> Iterator[Objection]:
    for run in runs:
        if run.failure_reason:
            text = f"`{run.check.command}` {run.failure_reason}"
            yield Objection(criterion=run.check.owner, path=run.check.owner, line=0, text=text)


def unless_unreviewed(result: CriterionResult, review: Review) -> CriterionResult:
    """A criterion that the review doesn't judge has not passed."""
    if any(judgement.criterion == result.id for judgement in review.reply.criteria):
        return result
    return result.replace(verdict="INDETERMINATE", reason=f"was not reviewed: {review.lapse}", repairable=False)
