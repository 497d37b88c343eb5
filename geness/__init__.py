"""Geness: a contract that the user approves, and a "done" that rests on evidence."""

__version__ = "0.2.0"
