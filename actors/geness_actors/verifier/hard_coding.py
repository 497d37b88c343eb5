"""Hard-coded answers: new source that picks out a test's input and gives back what the same test expects."""

from collections import defaultdict
from collections.abc import Iterator

from geness_protocols.proof.changes import MatchedLiteral, SpecialCase
from geness_protocols.proof.evidence import Observation
from geness_protocols.proof.verdict import Note, Objection
from geness_protocols.value import listed
from geness_protocols.wording import tr


def hard_coded_answers(seen: Observation) -> Iterator[Objection]:
    for case in seen.special_cases:
        if _is_hard_coded(case):
            yield Objection(criterion=None, path=case.path, line=case.line, text=_described(case), rule="hard_coded")


def _described(case: SpecialCase) -> str:
    keys = _shown(case.keys)
    if not case.results:
        return tr(
            "This looks like a hard-coded answer: it gives a fixed value for {keys}, which {test} uses",
            keys=keys,
            test=case.test,
        )
    results = _shown(case.results)
    return tr(
        "This looks like a hard-coded answer: for {keys} it gives {results}, just as {test} expects",
        keys=keys,
        results=results,
        test=case.test,
    )


def tested_literal_notes(seen: Observation, refused_files: set[str]) -> Iterator[Note]:
    """Reports the branches on a test's literal that are most often honest, such as a threshold or a real table."""
    places: dict[str, list[SpecialCase]] = defaultdict(list)
    for case in seen.special_cases:
        telling = tuple(key for key in case.keys if _is_telling(key))
        if telling and case.path not in refused_files:
            places[
                tr(
                    "The new code looks for {telling}, which also stands in {test}.",
                    telling=_shown(telling),
                    test=case.test,
                )
            ].append(case)
    for text, (first, *others) in places.items():
        if others:
            text += " " + tr(
                "It also does so in {others}.", others=listed([f"{case.path}:{case.line}" for case in others])
            )
        yield Note(kind="tested_literal", path=first.path, line=first.line, text=text)


def _is_hard_coded(case: SpecialCase) -> bool:
    if not case.exact or case.untested_siblings:
        return False
    if not case.results:
        # Honest code often gives a boolean for one name, but seldom for one whole sample of input.
        is_sample = any(key.compound and _is_telling(key) for key in case.keys)
        return is_sample and case.gives_plain_value and not case.other_keys
    if any(_is_telling(key) for key in case.keys):
        return True
    # Ordinary values can still single out one test, when all of its inputs are compared at once.
    is_whole_input = len(case.keys) > 1 and not case.other_keys and not all(key.in_contract for key in case.keys)
    return is_whole_input and any(_is_telling(result) for result in case.results)


def _is_telling(literal: MatchedLiteral) -> bool:
    """Whether the literal could have come only from the test."""
    return not (literal.trivial or literal.in_old_source or literal.in_contract)


def _shown(literals: tuple[MatchedLiteral, ...]) -> str:
    return listed([literal.text for literal in literals])
