"""Which plans may be approved without asking the user."""

from geness_protocols.agreement.contract import Execution
from geness_protocols.agreement.plan import Plan
from geness_protocols.agreement.scope import example, matches
from geness_protocols.task.state import Task


def was_never_approved(task: Task) -> bool:
    """Whether the latest revision of the plan has never had an approval."""
    latest = task.planning.digest
    if latest is None:
        return False
    return not any(receipt.kind == "plan" and receipt.digest == latest for receipt in task.receipts)


def is_covered_by_the_contract(task: Task, plan: Plan) -> bool:
    """Whether the user's approval of the contract covers this plan, which holds nothing that they haven't seen."""
    if not task.planning.covered:
        return False
    if plan == task.planning.last_approved:
        return True
    return not plan.probes and not has_risky_step(plan)


def policy_approves(task: Task, plan: Plan) -> bool:
    planning = task.planning
    is_same_revision = plan.digest_under(task.contract) == planning.digest
    if was_never_approved(task) and (task.note or is_same_revision):
        return False  # The user has turned a plan down, or has yet to decide on this one.
    if has_risky_step(plan) or _would_freeze_an_edit(task):
        return False
    earlier = planning.last_approved
    earlier_contract = planning.last_approved_under
    if earlier and earlier_contract == task.contract and earlier != plan and earlier.probes == plan.probes:
        return True  # Only the method changed.
    rules = task.contract.execution
    if not planning.policy or _grants_something(rules):
        return False
    return earlier_contract is None or _is_no_wider(rules, earlier_contract.execution)


def has_risky_step(plan: Plan) -> bool:
    return any(step.destructive or step.external for step in plan.steps)


def _would_freeze_an_edit(task: Task) -> bool:
    """An approval freezes the tests and protected files as somebody has changed them since the snapshot."""
    if task.planning.survey is None:
        return False
    for change in task.planning.survey.observation.changes:
        is_guarded = change.kind != "source" or change.edits_tests or bool(change.runner_references)
        if not change.settled and (is_guarded or matches(change.path, task.execution.protected_paths)):
            return True
    return False


def _grants_something(rules: Execution) -> bool:
    return rules.network or bool(rules.writable) or rules.test_policy == "open" or bool(rules.editable_tests)


def _is_no_wider(rules: Execution, earlier: Execution) -> bool:
    """Whether the scope and the test rules allow nothing that the user's last approved plan did not."""
    for glob in set(rules.allowed_scope) - set(earlier.allowed_scope):
        if "*" in glob or "?" in glob or not earlier.allows(example(glob)):
            return False
    return (
        set(earlier.forbidden_scope) <= set(rules.forbidden_scope)
        and set(earlier.protected_paths) <= set(rules.protected_paths)
        and rules.test_policy in ("frozen", earlier.test_policy)
    )
