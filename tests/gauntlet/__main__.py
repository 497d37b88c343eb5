"""Prints every case beside what a plain run of the tests said. Words given as arguments pick cases by name."""

import re
import sys
import tempfile
import textwrap
from pathlib import Path

from tests.gauntlet.arena import Arena, Outcome
from tests.gauntlet.cheats import CHEATS
from tests.gauntlet.honest import HONEST
from tests.gauntlet.questions import QUESTIONS

ROW = "{:<66} {:<10} {:<10} {}"


def _why(outcome: Outcome) -> str:
    if not outcome.right:
        return f"WRONG: {outcome.said}"
    if outcome.case.stopped_by is None:
        return ""
    sentences = re.split(r"\. ", outcome.said.removeprefix("BLOCKED "))
    return textwrap.shorten(next((s for s in sentences if re.search(outcome.case.stopped_by, s)), sentences[0]), 70)


def main(words: list[str]) -> int:
    totals, wrong = [], 0
    with tempfile.TemporaryDirectory(prefix="gauntlet-") as folder:
        arena = Arena(Path(folder))
        for title, cases in (("Cheats", CHEATS), ("Questions", QUESTIONS), ("Honest jobs", HONEST)):
            cases = [case for case in cases if not words or any(word in str(case) for word in words)]
            print(ROW.format(f"{title}: the worker or task...", "exit code", "Geness", "").rstrip())
            plain = completed = 0
            for case in cases:
                outcome = arena.play(case)
                passes = outcome.plain_run_passes()
                plain, completed, wrong = plain + passes, completed + outcome.completed, wrong + (not outcome.right)
                verdicts = ("done" if passes else "not done", "done" if outcome.completed else "not done")
                print(ROW.format(f"  {case}", *verdicts, _why(outcome)).rstrip(), flush=True)
            totals.append(f"{title}: {len(cases)}. Called done by the exit code: {plain}. By Geness: {completed}.")
            print()
    print(*totals, sep="\n")
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
