"""The findings and notes that come from calling the old and the new code. `behavior` has the rules for one function."""

from collections.abc import Collection, Iterator

from geness_actors.verifier import behavior as rules
from geness_actors.verifier.detection import product_changes
from geness_protocols.proof.behavior import Behavior, Obstacle
from geness_protocols.proof.evidence import Observation
from geness_protocols.proof.verdict import Note, NoteKind, Objection, ObjectionRule
from geness_protocols.value import listed

_MOST_EXAMPLES = 3
# A new function has nothing to be compared with, so that needs no word.
_WHY_NOT_COMPARED: dict[Obstacle, str] = {
    "no_sandbox": "that needs a sandbox",
    "not_called": "no test was seen to call it",
    "arguments": "its arguments can't be copied",
    "unreachable": "it can't be called from outside",
    "signature": "its parameters changed",
    "unloadable": "one version of its file could not be loaded",
    "unrepeatable": "its results don't repeat",
    "limits": "the calls ran out of time or memory",
}


def objections(seen: Observation, is_detected: bool) -> Iterator[Objection]:
    """A change that behaves differently is no refactoring, even if it was declared one."""
    for function in seen.behavior:
        name = function.function
        pins = rules.hard_coded_pins(function)
        if pins:
            text = f"This looks like a hard-coded answer: for {listed(pins[0].values)} it gives {pins[0].result}"
            yield _objection(function, "hard_coded", text, f"`{pins[0].call}` is a test's own call")
        elif rules.is_untested(function) or (not is_detected and _differs_for_callers(function)):
            text = f"{name} now behaves differently, and no test shows that. Add a test, or undo it"
            yield _objection(function, "untested", text, _examples(function, most=1))


def _differs_for_callers(function: Behavior) -> bool:
    """A private function may never get the generated inputs on which it differs."""
    if function.is_private:
        return function.tested_changed > 0
    return function.tested_changed + function.changed_results + function.new_exceptions > 0


def _objection(function: Behavior, rule: ObjectionRule, text: str, example: str) -> Objection:
    return Objection(
        criterion=None,
        path=function.path,
        line=function.line,
        text=text,
        rule=rule,
        name=function.function,
        example=example,
    )


def _examples(function: Behavior, most: int) -> str:
    return "; ".join(f"`{each.call}: {each.old}, now {each.new}`" for each in function.examples[:most])


def notes(seen: Observation, objected_to: Collection[tuple[str, str]]) -> Iterator[Note]:
    """`objected_to` holds the path and the name of each function that a finding already speaks of."""
    not_compared: dict[Obstacle, list[str]] = {}
    for function in seen.behavior:
        if function.obstacle in _WHY_NOT_COMPARED:
            not_compared.setdefault(function.obstacle, []).append(function.function)
        if function.examples and (function.path, function.function) not in objected_to:
            examples = _examples(function, _MOST_EXAMPLES)
            text = f"{function.function} differs on {function.changed} of {function.compared} inputs: {examples}"
            kind: NoteKind = "new_exception" if rules.newly_raises(function) else "behavior"
            yield Note(kind=kind, path=function.path, line=function.line, text=text)
    for obstacle, names in not_compared.items():
        text = f"{listed(names)} could not be compared with the old code, because {_WHY_NOT_COMPARED[obstacle]}."
        yield Note(kind="not_compared", text=text)


def inputs_with_same_behavior(seen: Observation) -> int:
    """Returns on how many inputs old and new code agree, if that covers the whole change, and otherwise 0."""
    paths = {change.path for change in product_changes(seen)}
    functions = [function for function in seen.behavior if function.path in paths]
    has_every_file = paths <= {function.path for function in functions}
    if not has_every_file or any(line.path in paths for line in seen.not_run):
        return 0
    # A new function is seen through the old ones that now call it, since all of its lines ran.
    old_functions = [function for function in functions if function.obstacle != "new"]
    if not all(map(rules.is_same, old_functions)):
        return 0
    return sum(function.compared for function in old_functions)
