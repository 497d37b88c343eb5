"""The event loop must stay free to notice a pause, so Git, hashing of files and sleeping belong in threads."""

import asyncio
import hashlib
import sys
import time
import traceback
from functools import partial
from pathlib import Path

import pytest

from tests.support.world import FIX, UNITTEST_CONTRACT

REVIEWER = "reply(criteria=[dict(criterion='AC-001', supported=True, reason='')], findings=[], probes=[])"
STRAYS_ONCE = f"""
{FIX}
if attempt == 1:
    append('tests/test_calc.py', '    def test_more(self):\\n        assert add(1, 1) == 2\\n')
    write('notes.txt', 'stray')
else:
    os.remove('notes.txt')
"""


def watch_the_loop(log):
    """Logs each blocking call as `loop` or `thread`, with the frames of Geness that led to it."""

    def note(kind):
        frames = [frame for frame in traceback.extract_stack() if "/geness/" in frame.filename]
        place = "loop" if asyncio._get_running_loop() else "thread"
        trail = " ".join(f"{Path(frame.filename).stem}.{frame.name}" for frame in frames[-7:])
        with log.open("a") as file:
            print(place, kind, trail, file=file)

    def watched(kind, real, applies=lambda *_: True):
        def call(*arguments, **options):
            if applies(*arguments):
                note(kind)
            return real(*arguments, **options)

        return call

    def audit(event, arguments):
        if event == "subprocess.Popen" and arguments[1][0] == "git":
            note("git")

    sys.addaudithook(audit)
    time.sleep = watched("sleep", time.sleep)
    hashlib.file_digest = watched("hash", hashlib.file_digest)
    # A hash that starts empty is about to be fed a stream.
    hashlib.sha256 = watched("hash", hashlib.sha256, lambda *data: not data)


@pytest.mark.slow
def test_nothing_that_blocks_runs_on_the_event_loop(unittest_calc):
    log = unittest_calc.folder / "blocking.log"
    unittest_calc.fault = partial(watch_the_loop, log)
    unittest_calc.configure(strength={"max_seconds": 1})
    unittest_calc.worker(STRAYS_ONCE).player("verify", REVIEWER).ready(UNITTEST_CONTRACT)

    assert "COMPLETED" in unittest_calc.screen("impl")
    unittest_calc.clear("status", "--verbose")
    unittest_calc.clear("check")
    unittest_calc.clear("prove")

    calls = sorted(set(log.read_text().splitlines()))
    assert {"thread git", "thread hash"} <= {" ".join(call.split()[:2]) for call in calls}
    assert not "\n".join(call for call in calls if call.startswith("loop"))
