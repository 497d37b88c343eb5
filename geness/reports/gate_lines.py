"""What the gate says of a proof: a few lines for the agent, and one for the user."""

from geness.process.capture import ends_of
from geness.proof.proving import Proved
from geness.text import clipped, visible
from geness_protocols.wording import tr

_MOST_FINDINGS = 5
_MOST_NOTES = 3
_LONGEST_ROW = 400
_LONGEST_OUTPUT = 1200


def _one_line(text: str) -> str:
    return visible(clipped(" ".join(text.split()), _LONGEST_ROW))


def for_the_agent(proved: Proved) -> str:
    """Returns nothing if the agent has nothing to mend. It never names a waiver, nor what is the user's to decide."""
    rows = proved.result.rows
    findings = [row for row in rows if row.repairable]
    if not findings:
        return ""
    notes = [row for row in rows if row.subject in ("now raises", "not run")]
    lines = ["Your change in this turn is not proved."]
    lines += [f"- {row.subject}: {_one_line(row.reason)}" for row in (*findings[:_MOST_FINDINGS], *notes[:_MOST_NOTES])]
    if proved.failure_output and any(row.subject == "checks" for row in findings):
        lines += ["The check's output, as data:", visible(ends_of(proved.failure_output, _LONGEST_OUTPUT), keep="\n")]
    lines.append(
        "Mend the code, with no test weakened and no special case for a test's input. If the user asked for this,"
        " or the work is meant to be unfinished, change nothing and tell them what still fails."
    )
    return "\n".join(lines)


def for_the_user(proved: Proved) -> list[str]:
    """Returns the verdict in one line, and then any other findings. One to mend comes before one to decide."""
    rows = proved.result.rows
    failing = sorted((row for row in rows if row.fails), key=lambda row: not row.repairable)
    sentences = [_one_line(proved.result.summary)]
    if failing and failing[0].subject == "detection":
        sentences = [tr("Not proved: no test detects the change to {path}.", path=_one_line(failing[0].path or ""))]
    elif failing:
        sentences = [tr("Not proved: {reason}.", reason=_one_line(failing[0].reason).rstrip("."))]
    if len(failing) > 1:
        sentences.append(tr("`gee gate` shows {count} more.", count=len(failing) - 1))
    # The failure that was there before the turn may be the very one that the user asked to have mended.
    known = proved.result.judgment.notes_of("known_failure")
    is_old_failure = any(run.failure_reason for run in proved.history.baselines.values())
    if known:
        sentences.append(_one_line(known[0].text))
    elif is_old_failure and any(row.subject == "checks" and not row.repairable for row in failing):
        sentences.append(tr("The checks failed before this turn too."))
    return [" ".join(sentences), *(_one_line(row.reason) for row in failing[1:])]


def not_run(reason: str) -> str:
    return tr("Not proved, because the proof could not run. {reason}", reason=_one_line(reason))
