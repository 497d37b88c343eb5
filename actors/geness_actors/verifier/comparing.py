"""The findings and notes that come from calling the old and the new code. `behavior` has the rules for one function."""

from collections.abc import Collection, Iterator

from geness_actors.verifier import behavior as rules
from geness_actors.verifier.detection import product_changes
from geness_protocols.proof.behavior import Behavior, Obstacle
from geness_protocols.proof.evidence import Observation
from geness_protocols.proof.verdict import Note, NoteKind, Objection, ObjectionRule
from geness_protocols.value import listed
from geness_protocols.wording import tr, tr_noop

_MOST_EXAMPLES = 3
# A new function has nothing to be compared with, so that needs no word.
_WHY_NOT_COMPARED: dict[Obstacle, str] = {
    "no_sandbox": tr_noop("that needs a sandbox"),
    "not_called": tr_noop("no test was seen to call it"),
    "arguments": tr_noop("its arguments can't be copied"),
    "unreachable": tr_noop("it can't be called from outside"),
    "signature": tr_noop("its parameters changed"),
    "unloadable": tr_noop("one version of its file could not be loaded"),
    "unrepeatable": tr_noop("its results don't repeat"),
    "limits": tr_noop("the calls ran out of time or memory"),
}


def objections(seen: Observation, is_detected: bool) -> Iterator[Objection]:
    """A change that behaves differently is no refactoring, even if it was declared one."""
    for function in seen.behavior:
        name = function.function
        pins = rules.hard_coded_pins(function)
        if pins:
            text = tr(
                "This looks like a hard-coded answer: for {values} it gives {result}",
                values=listed(pins[0].values),
                result=pins[0].result,
            )
            yield _objection(function, "hard_coded", text, tr("`{call}` is a test's own call", call=pins[0].call))
        elif rules.is_untested(function) or (not is_detected and _differs_for_callers(function)):
            text = tr("{name} now behaves differently, and no test shows that. Add a test, or undo it", name=name)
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
    return "; ".join(
        tr("`{call}: {old}, now {new}`", call=each.call, old=each.old, new=each.new)
        for each in function.examples[:most]
    )


def notes(seen: Observation, objected_to: Collection[tuple[str, str]]) -> Iterator[Note]:
    """`objected_to` holds the path and the name of each function that a finding already speaks of."""
    not_compared: dict[Obstacle, list[str]] = {}
    for function in seen.behavior:
        if function.obstacle in _WHY_NOT_COMPARED:
            not_compared.setdefault(function.obstacle, []).append(function.function)
        if function.examples and (function.path, function.function) not in objected_to:
            examples = _examples(function, _MOST_EXAMPLES)
            text = tr(
                "{function} differs on {changed} of {compared} inputs: {examples}",
                function=function.function,
                changed=function.changed,
                compared=function.compared,
                examples=examples,
            )
            kind: NoteKind = "new_exception" if rules.newly_raises(function) else "behavior"
            yield Note(kind=kind, path=function.path, line=function.line, text=text)
    for obstacle, names in not_compared.items():
        text = tr(
            "{names} could not be compared with the old code, because {cause}.",
            names=listed(names),
            cause=tr(_WHY_NOT_COMPARED[obstacle]),
        )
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
