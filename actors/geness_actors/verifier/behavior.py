"""What the comparison of a function's old and new version shows about a change."""

from geness_protocols.proof.behavior import Behavior, Pin

# Agreement on fewer inputs than this says too little.
FEWEST_INPUTS = 20


def hard_coded_pins(behavior: Behavior) -> tuple[Pin, ...]:
    """Returns the answers that the function has for a test's input alone, and for no reason but the test."""
    lone = [pin for pin in behavior.pins if not _is_one_case_of_many(pin)]
    is_list_of_tests = sum(pin.kind not in ("plain", "small") for pin in lone) > 1
    return tuple(pin for pin in lone if _is_telling(pin, is_list_of_tests))


def _is_one_case_of_many(pin: Pin) -> bool:
    """Whether it is a row of a real table, or one more option or keyword beside those that the code knows."""
    if pin.is_table_row or pin.siblings >= 2:
        return True
    return pin.siblings == 1 and (pin.is_result_plain or pin.was_refused)


def _is_telling(pin: Pin, is_list_of_tests: bool) -> bool:
    """Whether the input and its answer could have come only from a test."""
    if pin.kind == "plain":
        # Ordinary values can still single out one test, when several of its inputs are compared at once.
        return len(pin.values) > 1 and not pin.is_result_plain
    if not pin.is_result_plain:
        return True
    # Honest code often gives a boolean for one name, but seldom for a whole sample, or for just the tested names.
    if pin.kind == "number" and pin.is_only_change:
        return True
    return pin.kind == "sample" or (pin.kind != "small" and is_list_of_tests)


def is_untested(behavior: Behavior) -> bool:
    """Whether the function now returns something else, but for no input that a test uses."""
    if behavior.tested_changed or behavior.shares_tested_change or not behavior.has_all_tested:
        return False
    if behavior.is_private:
        # Its callers may never pass the few inputs on which it differs.
        return behavior.changed_results * 5 > behavior.compared
    return behavior.changed_results > 0


def newly_raises(behavior: Behavior) -> bool:
    """Whether the new version raises an exception, or doesn't finish, where the old one returned."""
    return behavior.new_exceptions > 0


def is_same(behavior: Behavior) -> bool:
    """Whether nothing differs, on enough inputs that ran the changed lines and had results to tell apart."""
    has_enough = behavior.compared >= FEWEST_INPUTS and behavior.distinct_results > 1
    return has_enough and behavior.covers_change and not behavior.changed
