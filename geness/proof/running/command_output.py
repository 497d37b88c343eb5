"""What the output of a check or of `execution.prepare` says about how it ended."""

import re
import tempfile
from pathlib import Path

from geness import runners
from geness.process.capture import Capture, ends_of
from geness.process.run import Ended
from geness.runners.cases import Case
from geness.store.evidence import MAX_OUTPUT
from geness.text import clipped
from geness_protocols.proof.check import Ending
from geness_protocols.value import short_digest

_SHELL_COULD_NOT_START = (126, 127)
_RUNNER_IS_ABSENT = runners.any_of(lambda runner: runner.absent)
_NOT_FOUND = re.compile(r"([\w.+-]+): (?:command )?not found|No module named ([\w.]+)|Failed to spawn: `([\w.+-]+)")
_CHANGES_EVERY_RUN = re.compile(
    r"0x[0-9a-f]+|(?:/private)?(?:/tmp|/var/tmp|/var/folders)/\S+|[\d.]+ ?m?s\b|duration_ms\W+[\d.]+|"
    r"[\d-]+[T ][\d:.]+|(?:line |:)\d+"
)
_STACK_FRAME = re.compile(r"""at \S|File ".*", line \d|\.\.\. \d+ more|[\^~]+$|Traceback \(most recent""")
_NAMES_A_CAUSE = re.compile(
    r"error\b|\berr\b|err_|exception\b|fatal|caused by|denied|read-only|not found|no such|cannot|could not|failed", re.I
)
_CAUSE_LINES = 4


def ending_of(ended: Ended, output: str, scratch: Path) -> Ending:
    service_state = scratch / "service.state"
    if service_state.is_file():
        if b"foreign" in service_state.read_bytes():
            return "service_foreign"
        return "service_failed"
    if ended.stopped:
        return "timeout"
    if ended.code in _SHELL_COULD_NOT_START:
        return "missing"
    if ended.code != 0 and _RUNNER_IS_ABSENT.search(output[-4000:]):
        return "missing"
    return "exited"


def missing_program(output: str) -> str | None:
    """Returns the program or module that the output says was not found."""
    found = _NOT_FOUND.search(output)
    if found is None:
        return None
    return found[found.lastindex or 0][:80]


def matches_in_time(pattern: str, output: str, seconds: float) -> bool | None:
    """Searches the output for a contract's regular expression. Returns None if the search takes too long."""
    import regex  # Few checks have a pattern, and unlike `re` this module can give up on one.

    try:
        return regex.search(pattern, output, regex.MULTILINE, timeout=seconds, concurrent=True) is not None
    except TimeoutError:
        return None


def service_log(scratch: Path) -> str:
    """Returns what a check's service printed, under a heading, or an empty string if there was no service."""
    log = scratch / "service.log"
    if not log.is_file():
        return ""
    capture = Capture()
    with log.open("rb") as file:
        capture(file.read(1 << 22))
    return f"\n[the service's own output]\n{ends_of(capture.text, MAX_OUTPUT)}"


def failure_signature(cases: list[Case] | None, output: str) -> str:
    """Returns a digest that is the same for the same failure, whatever its times, addresses and temporary paths."""
    failures = sorted(f"{case.name} {case.message}" for case in cases or () if case.status == "failed")
    text = "\n".join(failures) or output[-2000:]
    text = text.replace(f"{tempfile.gettempdir()}/", "/tmp/")
    return short_digest(_CHANGES_EVERY_RUN.sub("", text))


def cause_of_failure(output: str) -> str:
    """Picks the lines that say why a command failed. Tools print them before a stack trace as well as after one."""
    lines = []
    for line in output.splitlines():
        line = clipped(" ".join(line.split()), 240)
        if line and not _STACK_FRAME.match(line):
            lines.append(line)
    errors = [line for line in lines if _NAMES_A_CAUSE.search(line)]
    chosen = [*errors[:_CAUSE_LINES], *errors[-2:], *lines[-2:]]
    if not errors:
        chosen = lines[-_CAUSE_LINES:]
    return " | ".join(dict.fromkeys(chosen))
