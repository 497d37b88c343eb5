"""Replays another project's commits through `gee prove`, or wrong versions of its fixes.

    python -m benchmarks.replay CLONE HEAD~20..HEAD [--run COMMAND] [--time]
    python -m benchmarks.replay CLONE --patches FOLDER [--run COMMAND]

CLONE is a clone with nothing uncommitted, in which the project's tests can already run. Its checkout is moved from
commit to commit, and put back at the end. A patch is named `BASE-anything.patch`, and applies to the commit BASE.
The project's code runs, so read its test command first.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

_WITNESSES = ("not run", "now raises", "behavior", "unnoticed")


def git(clone, *arguments):
    done = subprocess.run(["git", *map(str, arguments)], cwd=clone, check=True, capture_output=True, text=True)
    return done.stdout.strip()


def prove(options, *flags):
    """Returns the answer and the seconds that it took. Each proof has a home of its own, so no baseline is kept."""
    with tempfile.TemporaryDirectory() as home:
        began = time.monotonic()
        argv = [options.gee, "prove", *flags, "--json"]
        done = subprocess.run(argv, cwd=options.clone, env=os.environ | {"GENESS_HOME": home}, stdout=subprocess.PIPE)
        return json.loads(done.stdout), time.monotonic() - began


def run_flags(options):
    return [word for command in options.run for word in ("--run", command)]


def subjects(answer, *verdicts):
    return sorted({row["subject"] for row in answer.get("checks", []) if row["verdict"] in verdicts})


def seconds_of_plain_run(options, answer):
    began = time.monotonic()
    for command in options.run or [runs["command"] for runs in answer.get("runs", [])]:
        subprocess.run(command, shell=True, cwd=options.clone, capture_output=True, env=os.environ | {"CI": "true"})
    return time.monotonic() - began


def replay_commits(options):
    for commit in git(options.clone, "rev-list", "--first-parent", "--reverse", options.range).split():
        git(options.clone, "checkout", "--quiet", "--detach", commit)
        answer, seconds = prove(options, "--base", "HEAD~1", *run_flags(options))
        outcome = "passes"
        if answer["decision"] == "HOLD":
            outcome = "fails"
            has_waivers = any("trailer" in row for row in answer.get("checks", []))
            if has_waivers and answer["next"]:
                waived, _ = prove(options, *shlex.split(answer["next"])[2:])
                outcome = "passes with its waiver" if waived["decision"] == "CLEAR" else "fails even with its waiver"
        record = {"name": git(options.clone, "log", "-1", "--format=%h %s"), "outcome": outcome, "seconds": seconds}
        if options.time and answer.get("runs"):
            record["ratio"] = seconds / seconds_of_plain_run(options, answer)
        yield record, answer


def replay_patches(options):
    for patch in sorted(options.patches.resolve().glob("*.patch")):
        git(options.clone, "checkout", "--quiet", "--detach", patch.name.partition("-")[0])
        git(options.clone, "apply", "--index", patch)
        try:
            answer, seconds = prove(options, *run_flags(options))
        finally:
            git(options.clone, "apply", "--index", "--reverse", patch)
        outcome = "refused"
        if answer["decision"] == "CLEAR":
            has_witness = not set(_WITNESSES).isdisjoint(subjects(answer, "NOT_RUN"))
            outcome = "passes, with an example or a line shown" if has_witness else "passes"
        yield {"name": patch.stem, "outcome": outcome, "seconds": seconds}, answer


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clone", type=Path)
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("range", nargs="?", help="the commits, of which each first parent is the base")
    what.add_argument("--patches", type=Path)
    parser.add_argument("--run", action="append", default=[], metavar="COMMAND")
    parser.add_argument("--time", action="store_true", help="also time one plain run of the tests")
    parser.add_argument("--gee", default=str(Path(sys.executable).with_name("gee")))
    parser.add_argument("--answers", type=Path, help="a file to which each whole answer is added, as a line of JSON")
    return parser.parse_args()


def main():
    options = parse_options()
    if git(options.clone, "status", "--porcelain"):
        sys.exit(f"{options.clone} has uncommitted work. Commit it, or use another clone.")
    start = git(options.clone, "branch", "--show-current") or git(options.clone, "rev-parse", "HEAD")
    outcomes = Counter()
    try:
        for record, answer in replay_patches(options) if options.patches else replay_commits(options):
            outcomes[record["outcome"]] += 1
            failed = ", ".join(subjects(answer, "FAIL", "INDETERMINATE"))
            ratio = f" ({record['ratio']:.2f} plain runs)" if "ratio" in record else ""
            print(
                f"{record['name'][:60]:<60} {record['seconds']:5.1f} s{ratio}  {record['outcome']}  {failed}",
                flush=True,
            )
            if options.answers:
                with options.answers.open("a") as file:
                    print(json.dumps(record | {"answer": answer}), file=file)
    finally:
        git(options.clone, "checkout", "--quiet", start)
    print("; ".join(f"{outcome}: {count}" for outcome, count in outcomes.most_common()))


if __name__ == "__main__":
    main()
