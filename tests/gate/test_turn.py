"""The rules of a turn."""

from itertools import product

import pytest

from geness.gate.turn import Reply, Turn, Verdict, at_stop, goes_on

NEW = Turn("digest")


def failed(tree):
    return Verdict(tree, "not proved", "It stands.", "Mend it.")


def test_no_run_of_stops_is_blocked_more_than_twice_or_twice_for_one_tree():
    verdicts = [None, failed("a"), failed("b"), failed("c"), Verdict("d", "proved", "Proved.")]
    for stops in product(verdicts, repeat=5):
        turn, blocked = NEW, []
        for verdict in stops:
            turn, reply = at_stop(turn, verdict)
            blocked += [verdict.tree] if reply.block else []
        failing = dict.fromkeys(verdict.tree for verdict in stops if verdict and verdict.repair)
        assert blocked == list(failing)[:2]


def test_the_user_hears_once_what_stands_after_a_block():
    turn, _ = at_stop(NEW, failed("a"))
    turn, reply = at_stop(turn, failed("a"))

    assert reply == Reply(message="It stands.")
    assert at_stop(turn, failed("a"))[1] == Reply()


def test_what_the_agent_cannot_mend_or_did_not_do_goes_to_the_user():
    assert at_stop(NEW, failed("a")._replace(repair=""))[1] == Reply(message="It stands.")
    assert at_stop(NEW, failed("a"), is_own_work=False)[1] == Reply(message="It stands.")


def test_an_unchanged_tree_needs_a_word_only_after_a_block():
    assert at_stop(NEW, None)[1] == Reply()
    assert "undid" in at_stop(at_stop(NEW, failed("a"))[0], None)[1].message


@pytest.mark.parametrize(
    ("prompt", "digest", "expected"),
    [("Hook says: {block}", "other", True), ("", "other", True), ("Fix it", "digest", True), ("No", "other", False)],
)
def test_a_block_that_comes_back_as_a_prompt_starts_no_turn(prompt, digest, expected):
    turn, reply = at_stop(NEW, failed("a"))

    assert goes_on(turn, prompt.format(block=reply.block), digest) == expected
    assert not goes_on(turn._replace(is_over=True), prompt.format(block=reply.block), digest)
