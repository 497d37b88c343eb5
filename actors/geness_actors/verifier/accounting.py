"""Accounts for every changed file, and names whatever a pass doesn't cover."""

from collections.abc import Iterator
from itertools import groupby

from geness_actors.verifier import old_tests
from geness_actors.verifier.test_pairs import TestPair
from geness_protocols.proof.changes import Change
from geness_protocols.proof.evidence import Observation
from geness_protocols.proof.verdict import FileStatus, Note, Objection
from geness_protocols.value import listed
from geness_protocols.wording import tr

_MOST_RANGES = 8


def status_of(change: Change, seen: Observation) -> FileStatus:
    if change.is_test_file or (change.edits_tests and not change.edits_code):
        return "test"
    if change.inert:
        return "inert"
    if change.path in (seen.used or ()):
        return "run"
    return "not_checked"


def objections(seen: Observation) -> Iterator[Objection]:
    """The checks passed on something other than the change as it will be committed."""
    for stand_in in seen.stand_ins:
        text = tr(
            "The tests loaded {loaded} in its place, and pass even when this file is broken. Add the build to the test"
            " command, or install the project as editable",
            loaded=stand_in.loaded,
        )
        yield Objection(criterion=None, path=stand_in.path, line=0, text=text, rule="stand_in")
    for path in seen.needed_ignored_files:
        text = tr("The checks fail without this file, and Git ignores it, so no clone will have it. Stop ignoring it")
        yield Objection(criterion=None, path=path, line=0, text=text, rule="ignored_file")


def notes(seen: Observation, pairs: list[TestPair], objected_to: set[str]) -> Iterator[Note]:
    """`objected_to` holds the keys of the tests that a violation already speaks of."""
    if seen.used is None:
        return
    yield from _unused_files(seen)
    yield from _lines_not_run(seen)
    for name in seen.flaky:
        yield Note(
            kind="flaky",
            text=tr("{name} is flaky: it both passed and failed on the same code, so it shows nothing.", name=name),
        )
    yield from _loosened_tests(seen, [pair for pair in pairs if pair.key not in objected_to])
    for change in seen.changes:
        yield from _suppressions(change)


def _unused_files(seen: Observation) -> Iterator[Note]:
    stood_in_for = {stand_in.path for stand_in in seen.stand_ins}
    for change in seen.changes:
        is_named_elsewhere = change.is_test_setup or change.kind == "runner" or change.path in stood_in_for
        if status_of(change, seen) == "not_checked" and not is_named_elsewhere:
            yield Note(kind="unused", path=change.path, text=tr("Nothing shows that a check used this file."))
        elif change.declares_tests and change.is_laid_back and seen.runs and not _was_tried(change, seen):
            yield Note(kind="not_checked", path=change.path, text=tr("No check runs the tests in this file."))


def _was_tried(change: Change, seen: Observation) -> bool:
    if any(comparison.doubt for comparison in seen.comparisons):
        return True  # Another note gives the cause.
    if change.how != "added":
        return old_tests.was_run_as_it_was(change, seen) or change.how == "deleted"
    reports = [run.tests for run in seen.last_runs if run.runs_tests]
    return any(
        each is None or each.unloaded or each.added > sum(each.added_to.values()) or change.path in each.added_to
        for each in reports
    )


def _lines_not_run(seen: Observation) -> Iterator[Note]:
    for path, of_file in groupby(seen.not_run, key=lambda line: line.path):
        numbers = [line.line for line in of_file]
        text = tr("No test ran this changed line.")
        if len(numbers) > 1:
            text = tr("No test ran the changed lines {numbers}.", numbers=listed(_ranges(numbers), _MOST_RANGES))
        yield Note(kind="not_run", path=path, line=numbers[0], text=text)


def _ranges(numbers: list[int]) -> list[str]:
    """Writes ascending numbers briefly, as in `3`, `7-9`."""
    stretches: list[list[int]] = []
    for number in numbers:
        if stretches and stretches[-1][-1] == number - 1:
            stretches[-1].append(number)
        else:
            stretches.append([number])
    return [str(each[0]) if len(each) == 1 else f"{each[0]}-{each[-1]}" for each in stretches]


def _loosened_tests(seen: Observation, pairs: list[TestPair]) -> Iterator[Note]:
    for pair in pairs:
        if pair.after is None or pair.keeps_its_assertions or pair.change.renamed is not None:
            continue
        difference = pair.edit.difference
        text = tr("The test {title} has a changed assertion, which may ask for less.", title=pair.edit.title)
        if len(pair.after.assertions) < len(pair.before.assertions):
            text = tr("The test {title} lost an assertion.", title=pair.edit.title)
        elif difference:
            text = tr(
                "The test {title} had `{before}`, and now has `{after}`.",
                title=pair.edit.title,
                before=difference.before,
                after=difference.after,
            )
        yield Note(kind="loosened", path=pair.change.path, line=pair.line, text=text)
    for change in seen.changes:
        for edit in change.tests:
            if edit.before is None and edit.after and edit.after.unconditional_skips:
                text = tr("The new test {title} is skipped.", title=edit.title)
                yield Note(kind="loosened", path=change.path, line=edit.after.first_line, text=text)


def _suppressions(change: Change) -> Iterator[Note]:
    settings = [site.description for site in change.suppressions if not site.line]
    if settings:
        text = tr(
            "The settings of a linter or a type checker changed, and may ask for less: {settings}.",
            settings=listed(settings),
        )
        yield Note(kind="loosened", path=change.path, text=text)
    comments = [site for site in change.suppressions if site.line]
    if comments:
        found = listed([f"`{site.description}`" for site in comments])
        text = tr("A linter or a type checker is newly silenced here, with {found}.", found=found)
        yield Note(kind="loosened", path=change.path, line=comments[0].line, text=text)
