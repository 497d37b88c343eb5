"""The reviewer's part in a verdict. Its word can withhold a PASS, and can never grant one."""

from collections.abc import Iterator

from geness_protocols.proof.check import CheckRun
from geness_protocols.proof.evidence import Observation, Review
from geness_protocols.proof.policy import Policy
from geness_protocols.proof.verdict import CriterionResult, Objection
from geness_protocols.wording import tr


def review_findings(policy: Policy, review: Review) -> Iterator[Objection]:
    """Yields all that the reviewer holds against the change: its blocking findings, doubts and failed probes."""
    blocking = [finding for finding in review.reply.findings if finding.severity == "blocking"]
    for finding in blocking:
        yield Objection(**dict(finding))
    cited = {finding.criterion for finding in blocking}
    for judgement in review.reply.criteria:
        if not judgement.supported and judgement.criterion not in cited:
            text = judgement.reason.strip() or "unsupported"
            yield Objection(criterion=judgement.criterion, path=judgement.criterion.strip() or "?", line=0, text=text)
    excused = excused_probes(policy, review)
    for run in review.probes:
        if run.ran and run.failure_reason and run.check.key not in excused:
            yield _failed_probe(run).replace(example=_on_old_code(review.on_old_code(run)))


def excused_probes(policy: Policy, review: Review) -> tuple[str, ...]:
    """Returns the keys of the probes that are aimed only at guards, and that the old code fails too."""
    guards = {criterion.id for criterion in policy.criteria if criterion.is_guard}
    demanded = {run.check.key for run in review.probes if run.check.owner not in guards}
    failed_before = [run.check.key for run in review.probes_on_old_code if run.ran and run.failure_reason]
    return tuple(key for key in failed_before if key not in demanded)


def _on_old_code(run: CheckRun | None) -> str:
    if run is None or not run.ran:
        return ""
    if run.failure_reason:
        return tr("it fails on the old code too")
    return tr("it passes on the old code, so the change broke that")


def repeated_probe_findings(seen: Observation) -> Iterator[Objection]:
    """A probe that failed in an earlier attempt runs with the checks, until it passes or the user overrules it."""
    return (_failed_probe(run) for run in seen.runs if run.check.layer == "review" and run.failure_reason)


def _failed_probe(run: CheckRun) -> Objection:
    text = f"`{run.check.command}` {run.failure_reason}"
    return Objection(criterion=run.check.owner, path=run.check.owner, line=0, text=text)


def unless_unreviewed(result: CriterionResult, review: Review) -> CriterionResult:
    """A criterion that the review doesn't judge has not passed."""
    if review.reply.judgement_of(result.id):
        return result
    return result.replace(
        verdict="INDETERMINATE", reason=tr("was not reviewed: {lapse}", lapse=tr(review.lapse)), repairable=False
    )
