"""When the loop must stop: its budget is spent, or another attempt would not help."""

from geness_protocols.task.state import Attempt, Task
from geness_protocols.wording import tr

_SAME_FAILURES_TO_STOP = 3


def budget_spent(task: Task) -> str | None:
    """Says which budget is spent."""
    made = len(task.run.attempts)
    if task.is_out_of_attempts:
        return tr("All {made} attempts are spent.", made=made)
    if task.seconds_left <= 0:
        return tr("The {max_minutes} minutes are spent.", max_minutes=task.execution.retry.max_minutes)
    return None


def lack_of_progress(task: Task) -> str | None:
    """Says how the attempts since the user's latest decision have stopped making progress, if they have."""
    judged = [attempt for attempt in task.run.recent_attempts if attempt.tree]
    if not judged:
        return None
    *earlier, last = judged
    earlier_trees = [task.run.frozen, *(attempt.tree for attempt in earlier)]
    if last.tree == earlier_trees[-1]:
        return tr("The worker changed nothing.")
    if last.tree in earlier_trees:
        return tr("The worker went back to an earlier state of the tree.")
    same_failures = [attempt for attempt in judged if attempt.signature == last.signature]
    if len(same_failures) >= _SAME_FAILURES_TO_STOP:
        return tr("The same failure came back twice more.")
    return _stayed_after_one_return(last, earlier)


def may_replan(task: Task) -> bool:
    """Geness asks for one new plan between two decisions of the user's, and never replaces a plan that they wrote."""
    has_replanned = task.run.replanned_at > task.run.fresh_from
    has_author = task.profile.plan != "none" and not task.planning.by_user
    return task.run.looping and has_author and not has_replanned and budget_spent(task) is None


def _stayed_after_one_return(last: Attempt, earlier: list[Attempt]) -> str | None:
    """What the user could accept goes back to the worker only once."""
    if earlier and set(last.violations) & set(earlier[-1].violations):
        return tr("A protected or out-of-scope change stayed after it was sent back.")
    if earlier and set(last.undetected) & set(earlier[-1].undetected):
        return tr("Still no test detects the change.")
    return None
