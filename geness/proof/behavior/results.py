"""Sets the two versions' outcomes side by side, for the inputs on which they repeat."""

from dataclasses import dataclass

from geness.proof.behavior.inputs import Input
from geness.proof.behavior.records import Outcome, Slot
from geness.proof.behavior.replay import Outcomes, Trial
from geness_protocols.proof.behavior import Example

_LONGEST_TEXT = 60
_LONGEST_CALL = 110


@dataclass(frozen=True)
class Result:
    """`old` is None where the old version gave no answer that repeats."""

    input: Input
    edited: tuple[Slot, ...]
    new: Outcome
    old: Outcome | None

    @property
    def is_changed(self) -> bool:
        if self.old is None:
            return False
        if self.new.kind == "hangs":
            # A test's own input did finish in the test.
            return self.old.is_quick and self.old.kind == "returns" and self.input.kind != "tested"
        return self.old.digest != self.new.digest

    @property
    def is_compared(self) -> bool:
        """Whether it counts. Equal results don't, if a part of them couldn't be seen."""
        if self.old is None or any(slot.is_private for slot in self.edited):
            return False
        return self.is_changed or (self.new.has_answer and not self.new.is_partial)

    @property
    def newly_fails(self) -> bool:
        return self.is_changed and self.old is not None and self.old.kind == "returns" and self.new.kind != "returns"

    @property
    def both_return(self) -> bool:
        return self.old is not None and self.old.kind == self.new.kind == "returns"

    def example(self) -> Example:
        assert self.old is not None
        old, new = _from_first_difference(self.old.text, self.new.text)
        call = shortened(self.new.call, _LONGEST_CALL)
        if "…" in call:
            for slot, (_, value) in zip(self.edited, self.input.edits, strict=True):
                if not isinstance(value, dict | list) and f"{value!r}" not in call.replace('"', "'"):
                    call += shortened(f" with {slot.name}={value!r}")
        return Example(call=call, old=shortened(old), new=shortened(new))


def results_of(trial: Trial) -> list[Result]:
    results = []
    for index, each in enumerate(trial.inputs):
        new = _repeated(trial.new, index)
        if new is None:
            continue
        old = _repeated(trial.old, index)
        edited = tuple(trial.calls[each.call].slots[slot] for slot, _ in each.edits)
        results.append(Result(each, edited, new, old if old and old.has_answer else None))
    return results


def is_erratic(runs: list[Outcomes]) -> bool:
    """Whether so many calls gave two different answers that the others may have agreed by chance."""
    if len(runs) != 2:
        return False
    first, second = runs
    twice = [index for index in first.keys() & second.keys() if first[index].has_answer and second[index].has_answer]
    wavering = [index for index in twice if first[index].digest != second[index].digest]
    return len(wavering) * 10 > len(twice)


def _repeated(runs: list[Outcomes], index: int) -> Outcome | None:
    outcomes = [run[index] for run in runs if index in run]
    if len(outcomes) != 2:
        return None
    first, second = outcomes
    repeats = (first.kind, first.digest) == (second.kind, second.digest)
    return first if repeats and (first.has_answer or first.kind == "hangs") else None


def _from_first_difference(old: str, new: str) -> tuple[str, str]:
    """Drops the start that two long texts share, at the end of a word."""
    shared = next((index for index, (one, other) in enumerate(zip(old, new, strict=False)) if one != other), None)
    shared = min(len(old), len(new)) if shared is None else shared
    start = old.rfind(" ", 0, max(shared - 12, 0))
    if shared < _LONGEST_TEXT - 15 or start <= 0:
        return old, new
    return f"…{old[start:]}", f"…{new[start:]}"


def shortened(text: str, most: int = _LONGEST_TEXT) -> str:
    """Returns one printable line. It is cut between two words, because half of a secret would not be redacted."""
    if len(text) > most:
        words, space, _ = text[: most + 1].rpartition(" ")
        opening = text[: text.find("(") + 1][:most]
        text = f"{words if space else opening}{space}…"
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
