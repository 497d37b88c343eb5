"""Lets a call that belongs to no task take longer than a host will wait. Repeating the call waits for the same work."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait

from geness.problem import Problem
from geness.reports.answer import Answer

_under_way: dict[Hashable, Future[Answer]] = {}
_lock = threading.Lock()


def run_or_rejoin(key: Hashable, work: Callable[[], Answer], wait_seconds: float) -> Answer:
    """`work` must not raise. Its answer is given once, and the call after that starts it anew."""
    with _lock:
        future = _under_way.get(key)
        if future is None:
            future = _under_way[key] = Future()
            threading.Thread(target=lambda: future.set_result(work()), daemon=True).start()
    wait([future], wait_seconds)
    if not future.done():
        reason = "The tests are still running. Leave the tree alone, and repeat this call to wait for them."
        return Problem("NOT_COMPLETED", reason).answer()
    with _lock:
        _under_way.pop(key, None)
    return future.result()
