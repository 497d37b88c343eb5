"""Calls the old and the new version of each changed function, with the tests' own inputs and with inputs nearby."""

from geness.proof.behavior.comparison import compare_behavior
from geness.proof.behavior.recorder import CallRecorder

__all__ = ["CallRecorder", "compare_behavior"]
