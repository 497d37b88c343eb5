"""Imported once, by the process that all the others are forked from."""

from tests.support.launcher import warm_up

warm_up()
