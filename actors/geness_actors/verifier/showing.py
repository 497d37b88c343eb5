"""What shows each criterion. Criteria often share one suite, whose pass says nothing about any one of them."""

from geness_actors.verifier.detection import detection
from geness_protocols.proof.detecting import detecting_tests, without_parameters
from geness_protocols.proof.evidence import Observation, Review
from geness_protocols.proof.policy import CriterionPolicy, History, Policy
from geness_protocols.proof.verdict import CriterionResult
from geness_protocols.value import listed
from geness_protocols.wording import tr

_SEPARATORS = ("::", " > ", ".", "/")


def with_its_tests(
    policy: Policy, result: CriterionResult, seen: Observation, history: History, review: Review
) -> CriterionResult:
    """Checks the names that the reviewer chose, and fails a criterion that nothing shows."""
    criterion = next(each for each in policy.criteria if each.id == result.id)
    judgement = review.reply.judgement_of(result.id)
    if judgement is None or not review.reply.matches_tests or criterion.is_guard:
        return result
    # A test shows a criterion whichever of the contract's commands runs it.
    candidates = detecting_tests(policy.checks, seen, history.baselines)
    tests = tuple(dict.fromkeys(test for name in judgement.tests or () for test in _meant_by(name, candidates)))
    if tests or result.verdict != "PASS" or not _rests_on_a_named_test(policy, criterion, seen, history):
        return result.replace(tests=tests)
    reason = tr("no test shows it. Add a test of this very outcome, which fails without the change")
    if judgement.tests:
        reason = tr(
            "no test shows it, since the reviewer chose {tests}, and no such test fails without the change. Add a test"
            " of this very outcome that does",
            tests=listed(judgement.tests),
        )
    return result.replace(verdict="FAIL", reason=reason, repairable=True)


def _meant_by(name: str, candidates: tuple[str, ...]) -> list[str]:
    """The end of a test's name is enough, if no other test ends in that way."""
    name = without_parameters(name.strip())
    if name in candidates:
        return [name]
    endings = tuple(separator + name for separator in _SEPARATORS)
    found = [candidate for candidate in candidates if name and candidate.endswith(endings)]
    return found if len(found) == 1 else []


def _rests_on_a_named_test(policy: Policy, criterion: CriterionPolicy, seen: Observation, history: History) -> bool:
    """Whether its checks name tests to choose from, and it has neither an observer nor another check that shows it."""
    if criterion.observer or not detecting_tests(criterion.required_checks, seen, history.baselines):
        return False
    others = [each for each in policy.criteria if each.id != criterion.id and not each.is_guard]
    shared = {check.key for each in others for check in each.checks}
    for check in criterion.required_checks:
        names_tests = check.layer == "mechanical" and detecting_tests([check], seen, history.baselines)
        if check.key not in shared and not names_tests and detection(check, seen, history):
            return False
    return True
