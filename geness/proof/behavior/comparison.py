"""Compares the old and the new version of each changed function, and says what was seen."""

import asyncio
from collections import Counter
from typing import cast

from loguru import logger

from geness.proof.behavior.functions import Function
from geness.proof.behavior.inputs import choose_inputs, ranked
from geness.proof.behavior.pins import find_pins
from geness.proof.behavior.recorder import CallRecorder
from geness.proof.behavior.replay import Run, Trial, replay
from geness.proof.behavior.results import Result, is_erratic, results_of
from geness_protocols.proof.behavior import Behavior, Example, Obstacle

OUTSIDE_FUNCTIONS = "<module>"

_MOST_INPUTS = 400
_FEWEST_INPUTS = 30
_INPUTS_FOR_ALL = 12_000
_MOST_EXAMPLES = 5


async def compare_behavior(recorder: CallRecorder, run: Run | None, seconds: int) -> tuple[Behavior, ...]:
    """Returns one entry for each changed function, and one for each file that also changed outside its functions.

    `run` runs a scenario where nothing real can be written, and is None if there is no such place.
    """
    seen: dict[Function, Behavior] = {}
    if run is not None:
        try:
            trials = await asyncio.to_thread(_trials, recorder)
            await replay(trials, recorder, run, seconds)
            seen = await asyncio.to_thread(lambda: {trial.function: _behavior(trial, recorder) for trial in trials})
        except Exception:
            # The records come from the project's own process and may hold anything. The proof goes on without them.
            logger.exception("The behaviour of the changed functions could not be compared.")
    return await asyncio.to_thread(_entries, recorder, seen, has_sandbox=run is not None)


def _trials(recorder: CallRecorder) -> list[Trial]:
    called = [each for each in recorder.functions if each in recorder.calls and each in recorder.interpreters]
    most = max(_FEWEST_INPUTS, min(_MOST_INPUTS, _INPUTS_FOR_ALL // max(len(called), 1)))
    trials = []
    for function in called:
        # All that can be learnt about a new function is whether it spells out a test's input.
        if function.old_line is None and not function.literals.added:
            continue
        calls = ranked(list(recorder.calls[function].values()), function.literals)[:most]
        inputs = choose_inputs(calls, function.literals, most, seed=f"{function.path}:{function.name}")
        if function.old_line is None:
            inputs = inputs[: most // 2]
        trials.append(Trial(function, recorder.interpreters[function], calls, inputs))
    return trials


def _named(function: Function, obstacle: Obstacle | None = None) -> Behavior:
    return Behavior(
        path=function.path,
        function=function.name,
        line=function.line,
        obstacle=obstacle,
        is_private=function.is_private,
    )


def _behavior(trial: Trial, recorder: CallRecorder) -> Behavior:
    function = trial.function
    if is_erratic(trial.new) or is_erratic(trial.old):
        return _named(function, "unrepeatable")
    results = results_of(trial)
    pins = find_pins(trial, results)
    compared = [result for result in results if result.is_compared]
    if not compared:
        return _named(function, _obstacle(trial)).replace(pins=pins)

    changed = [result for result in compared if result.is_changed]
    tested = [result for result in compared if result.input.kind == "tested"]
    has_every_call = function not in recorder.lost and len(tested) == len(recorder.calls[function])
    has_unseen_change = any(each.old and each.old.detail != each.new.detail and not each.is_changed for each in tested)
    has_run_changes = _has_run_changed_lines(trial, compared) if function.is_python else has_every_call
    # A refactor has no use for a new number. It may be a limit that no input happened to reach.
    has_new_number = any(not isinstance(each, str) and abs(each) not in (0, 1, 2) for each in function.literals.added)
    return _named(function).replace(
        compared=len(compared),
        changed=len(changed),
        examples=_examples(changed),
        tested=len(tested),
        tested_changed=sum(result.is_changed for result in tested),
        has_all_tested=has_every_call and not has_unseen_change,
        changed_results=sum(result.both_return for result in changed),
        new_exceptions=sum(result.newly_fails for result in changed),
        pins=pins,
        distinct_results=len({result.new.digest for result in compared if result.new.kind == "returns"}),
        covers_change=has_run_changes and not has_new_number and (function.has_same_parameters or function.is_private),
    )


def _has_run_changed_lines(trial: Trial, compared: list[Result]) -> bool:
    expected = {line for outcome in trial.new[0].values() for line in outcome.expected_lines}
    return expected <= {line for result in compared for line in result.new.lines}


def _obstacle(trial: Trial) -> Obstacle:
    if trial.function.old_line is None:
        return "new"
    for runs in (trial.new, trial.old):
        kinds = Counter(outcome.kind for run in runs for outcome in run.values())
        if not kinds.keys() & {"returns", "raises"}:
            commonest = kinds.most_common(1)[0][0] if kinds else "hangs"
            return "limits" if commonest == "hangs" else cast(Obstacle, commonest)
    return "unrepeatable"


def _examples(changed: list[Result]) -> tuple[Example, ...]:
    """New exceptions come first, but leave room for what the tests show and for other kinds of change."""
    groups: dict[tuple[bool, bool, bool], dict[tuple[str, str], Example]] = {}
    for result in sorted(changed, key=lambda result: (len(result.input.edits) > 1, len(result.new.call))):
        order = (not result.newly_fails, result.input.kind != "tested", not result.both_return)
        example = result.example()
        groups.setdefault(order, {}).setdefault((example.old, example.new), example)
    most_of_a_kind = max(2, _MOST_EXAMPLES - len(groups) + 1) if len(groups) < 3 else 2
    examples = [example for order in sorted(groups) for example in list(groups[order].values())[:most_of_a_kind]]
    return tuple(dict.fromkeys(examples))[:_MOST_EXAMPLES]


def _entries(recorder: CallRecorder, seen: dict[Function, Behavior], has_sandbox: bool) -> tuple[Behavior, ...]:
    entries = []
    for path, change in recorder.changes.items():
        shown = [function.causes for function in change.functions if function in seen and seen[function].tested_changed]
        tested_causes = frozenset().union(*shown)
        pinned: set[tuple[tuple[str, ...], str]] = set()
        for function in change.functions:
            if not function.is_changed:
                continue
            entry = seen.get(function) or _named(function, _reason_unseen(function, recorder, has_sandbox))
            entry = _through_caller(function, entry, seen)
            # A pinned helper shows in its callers too, and is reported once.
            pins = tuple(pin for pin in entry.pins if (pin.values, pin.result) not in pinned)
            pinned.update((pin.values, pin.result) for pin in pins)
            entries.append(entry.replace(pins=pins, shares_tested_change=bool(function.causes & tested_causes)))
        if change.has_other_changes:
            entries.append(Behavior(path=path, function=OUTSIDE_FUNCTIONS, line=1, obstacle="outside_functions"))
    return tuple(entries)


def _reason_unseen(function: Function, recorder: CallRecorder, has_sandbox: bool) -> Obstacle:
    if function.old_line is None:
        return "new"
    if not has_sandbox:
        return "no_sandbox"
    if function in recorder.calls:
        return "unloadable"
    if function in recorder.lost:
        return recorder.lost[function].lost or "arguments"
    return "not_called"


def _through_caller(helper: Function, entry: Behavior, seen: dict[Function, Behavior]) -> Behavior:
    """Lets a caller stand in for a helper that couldn't be compared itself."""
    callers = [caller for caller in helper.callers if caller in seen and seen[caller].compared]
    if entry.compared or not callers:
        return entry
    caller = max(callers, key=lambda caller: (seen[caller].changed, seen[caller].covers_change))
    borrowed = seen[caller].replace(function=helper.name, line=helper.line, through=caller.name)
    if caller.is_changed and helper.old_line is None and borrowed.changed:
        return entry  # Nothing says which of the caller's differences come from this new helper.
    if caller.is_changed:  # Its own entry has the findings.
        return borrowed.replace(examples=(), pins=entry.pins, has_all_tested=False, new_exceptions=0)
    has_all_tested = len(callers) == len(helper.callers) and all(seen[each].has_all_tested for each in callers)
    return borrowed.replace(pins=entry.pins or borrowed.pins, has_all_tested=has_all_tested)
