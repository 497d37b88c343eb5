"""Calls one version of the functions with the chosen inputs. It does so in a sealed check, and nowhere else."""

import json
import shlex
import shutil
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from geness.proof.behavior.functions import Function
from geness.proof.behavior.inputs import Input
from geness.proof.behavior.recorder import SCRIPTS, CallRecorder
from geness.proof.behavior.records import Call, Interpreter, Outcome, read_records
from geness.proof.scenario import Scenario
from geness.runners.base import Invocation
from geness_protocols.proof.check import Check

Run = Callable[[Check, Scenario], Awaitable[object]]
Version = Literal["old", "new"]
# A function's outcomes in one process, by the position of the input. A function that can't be loaded has one, at -1.
Outcomes = dict[int, Outcome]

_SECONDS_FOR_A_FUNCTION = 0.5
_SECONDS_TO_START = 5


@dataclass(eq=False)
class Trial:
    """A function, its inputs, and its outcomes in each of the processes that called it."""

    function: Function
    interpreter: Interpreter
    calls: Sequence[Call]
    inputs: Sequence[Input]
    new: list[Outcomes] = field(default_factory=list)
    old: list[Outcomes] = field(default_factory=list)


async def replay(trials: Sequence[Trial], recorder: CallRecorder, run: Run, seconds: int) -> None:
    """Fills in the outcomes.

    Each version runs in two processes that order their sets differently. The new one runs before and after the old
    one, so that a result which follows the clock doesn't repeat.
    """
    attributes = sorted({name for change in recorder.changes.values() for name in change.one_sided_attributes})
    # An empty `__init__.py` can't be told from a missing one here, and it does no harm.
    old_files = {
        path: old if old or path.endswith("__init__.py") else None for path, (old, _) in recorder.changed.items()
    }
    with_old = [trial for trial in trials if trial.function.old_line is not None]
    share = seconds / 4
    await _Round(trials, "new", [1], share, attributes).run(run, {})
    await _Round(with_old, "old", [1, 2], share, attributes).run(run, old_files)
    await _Round(trials, "new", [2], share, attributes).run(run, {})


class _Round:
    """One check, and the instrument that hands it its inputs and collects the outcomes."""

    def __init__(
        self, trials: Sequence[Trial], version: Version, seeds: list[int], seconds: float, attributes: list[str]
    ) -> None:
        self._trials = [trial for trial in trials if not trial.new or self._worth_repeating(trial)]
        self._version = version
        self._seeds = seeds
        self._seconds = seconds
        self._attributes = attributes
        self._jobs: dict[str, list[int]] = {}
        for number, trial in enumerate(self._trials):
            self._jobs.setdefault(trial.interpreter.model_dump_json(), []).append(number)

    async def run(self, run: Run, files: Mapping[str, bytes | None]) -> None:
        if not self._trials:
            return
        commands = []
        for job, numbers in enumerate(self._jobs.values()):
            trial = self._trials[numbers[0]]
            script = "geness_replay.py" if trial.function.is_python else "node/replay.cjs"
            for seed in self._seeds:
                start = f'PYTHONHASHSEED={seed} {shlex.quote(trial.interpreter.program)} "$GENESS_CALLS/{script}"'
                commands.append(f'{start} "$GENESS_CALLS/{job}.json" "$GENESS_CALLS/{job}.{seed}.records"')
        command = f"{{ {'; '.join(commands)}; }} </dev/null >/dev/null 2>&1"
        limit = round(self._seconds * len(self._seeds)) + _SECONDS_TO_START
        check = Check(owner="behavior", layer="mechanical", command=command, timeout_seconds=limit)
        await run(check, Scenario("calls", files=files, instruments=[self]))

    def attach(self, invocation: Invocation, environment: dict[str, str]) -> None:
        folder = invocation.scratch / "calls"
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(SCRIPTS / "node", folder / "node")
        for name in ("replay.py", "copies.py", "display.py"):
            shutil.copyfile(SCRIPTS / name, folder / f"geness_{name}")
        for job, numbers in enumerate(self._jobs.values()):
            settings = {
                "context": self._trials[numbers[0]].interpreter.context,
                "seconds": self._seconds * len(numbers) / len(self._trials),
                "ignored_attributes": self._attributes,
                "functions": [self._described(number) for number in numbers],
            }
            (folder / f"{job}.json").write_text(json.dumps(settings))
        environment["GENESS_CALLS"] = str(folder)

    def collect(self, invocation: Invocation) -> None:
        for seed in self._seeds:
            found: dict[int, Outcomes] = {}
            for job in range(len(self._jobs)):
                for outcome in read_records(invocation.scratch / "calls" / f"{job}.{seed}.records", Outcome):
                    found.setdefault(outcome.function, {})[outcome.input] = outcome
            for number, trial in enumerate(self._trials):
                (trial.old if self._version == "old" else trial.new).append(found.get(number, {}))

    @staticmethod
    def _worth_repeating(trial: Trial) -> set[int]:
        return {index for index, outcome in trial.new[0].items() if outcome.has_answer or outcome.kind == "hangs"}

    def _described(self, number: int) -> dict[str, Any]:
        trial = self._trials[number]
        function = trial.function
        is_first = not trial.new
        wanted = range(len(trial.inputs)) if is_first else self._worth_repeating(trial)
        inputs = []
        for index, each in enumerate(trial.inputs):
            if index in wanted:
                edits = [[trial.calls[each.call].slots[slot].route, value] for slot, value in each.edits]
                inputs.append([index, each.call, edits])
        return {
            "number": number,
            "path": function.path,
            "module": trial.calls[0].module,
            "name": function.name,
            "line": function.old_line if self._version == "old" else function.line,
            "keeps_decorators": not function.has_same_decorators,
            "changed_lines": function.changed_lines if is_first else [],
            # The first process decides how many inputs there is time for, and the others get time to follow it.
            "seconds": _SECONDS_FOR_A_FUNCTION * (1 if is_first else 2),
            "calls": [call.arguments for call in trial.calls],
            "inputs": inputs,
        }
