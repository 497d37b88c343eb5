"""Imports Geness's scripts when a check's Python starts. A copy of this file lies beside them, as `sitecustomize`."""

import os
import sys
from importlib.machinery import PathFinder


def _start() -> None:
    own_folder = os.path.dirname(__file__)
    for name in sorted(os.listdir(own_folder)):
        if name.startswith("geness_") and name.endswith(".py"):
            __import__(name[: -len(".py")])

    # This file hides the `sitecustomize` of the Python or the project, which must still run.
    sys.path[:] = [folder for folder in sys.path if folder != own_folder]
    if PathFinder.find_spec("sitecustomize") is not None:
        del sys.modules["sitecustomize"]
        __import__("sitecustomize")


if __name__ == "sitecustomize":
    _start()
