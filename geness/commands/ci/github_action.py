"""The two steps of the GitHub Action. Only `prepare` has the token, and only `judge` runs the project's code."""

import json
import os
import secrets
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from geness.commands.ci.branch import judge_branch
from geness.commands.ci.github_event import Event
from geness.commands.everyday.prove import ProofOptions, project_root
from geness.commands.faults import call_safely
from geness.documents.escaping import prose
from geness.problem import bad_input, clear
from geness.process import sandbox
from geness.reports.answer import Answer, CheckLineData, add_warnings, exit_code
from geness.text import visible
from geness.tree import git
from geness.tree.repository import git_top
from geness_protocols.proof.policy import Waiver
from geness_protocols.wording import tr

# What each label waives. The project's own folder stands for every file in it.
_WAIVED_BY_LABEL = {"geness:refactor": None, "geness:accept": "./"}
# A line in one of these files is a workflow command too, so no check may learn where they are.
_COMMAND_FILES = ("GITHUB_ENV", "GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STATE", "GITHUB_STEP_SUMMARY")
_SANDBOX_REPAIRS = (
    ("apt-get", "update", "-qq"),
    ("apt-get", "install", "-qq", "--yes", "bubblewrap"),
    ("sysctl", "kernel.apparmor_restrict_unprivileged_userns=0"),
)
_REPAIR_SECONDS = 300


def prepare() -> Answer:
    """Gives the next step its base and its labels, and a sandbox if it can."""
    token = os.environ.pop("TOKEN", "")
    if git.head(Path.cwd()) is None:
        raise bad_input(tr("There is no Git checkout here. Run actions/checkout first, on a runner that has Git."))
    payload = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    event = Event(Path.cwd(), payload, token)
    base = event.base(os.environ["BASE"].strip())
    answer = clear()
    labels = []
    try:
        labels = [label.lower() for label in event.labels() if label.lower() in _WAIVED_BY_LABEL]
    except OSError as error:
        add_warnings(
            answer, [tr("The labels could not be read ({error}). That needs `pull-requests: read`.", error=error)]
        )
    with open(os.environ["GITHUB_OUTPUT"], "a") as outputs:
        outputs.write(f"base={base}\nlabels={' '.join(labels)}\n")
    _repair_the_sandbox()
    return answer


def _repair_the_sandbox() -> None:
    """GitHub discards a runner of its own after the job. Anybody else's machine is not Geness's to change."""
    is_disposable = os.environ.get("RUNNER_ENVIRONMENT") == "github-hosted"
    if not is_disposable or sandbox.native_kind() != "bubblewrap" or sandbox.available():
        return
    as_root = ["sudo", "--non-interactive"] if shutil.which("sudo") else []
    for repair in _SANDBOX_REPAIRS:
        # The next step tries the sandbox, and says so if it still doesn't work.
        with suppress(OSError, subprocess.TimeoutExpired):
            subprocess.run([*as_root, *repair], stdin=subprocess.DEVNULL, timeout=_REPAIR_SECONDS)


def judge() -> Answer:
    inputs = {name: os.environ.pop(f"GENESS_INPUT_{name}") for name in ("BASE", "LABELS", "RUN", "REFACTOR", "NETWORK")}
    waivers = [
        Waiver(name=_WAIVED_BY_LABEL[label], declared_by=tr("the label {label}", label=label))
        for label in inputs["LABELS"].split()
    ]
    options = ProofOptions(
        base=git.line(Path.cwd(), "rev-parse", "--short=12", inputs["BASE"]),
        commands=[command.strip() for command in inputs["RUN"].splitlines() if command.strip()],
        refactor=inputs["REFACTOR"].lower() == "true",
        network=inputs["NETWORK"].lower() == "true",
        waivers=waivers,
    )
    root = project_root(Path.cwd())
    answer = judge_branch(root, options, "markdown")
    for line in answer.get("checks", []):
        if "path" in line:
            line["path"] = os.path.relpath(root / line["path"], git_top(root))
    error = sandbox.probe_error()
    if error:
        add_warnings(
            answer, [tr("The sandbox could not be made to work, so the checks ran unconfined: {error}", error=error)]
        )
    return answer


def annotations(answer: Answer) -> Iterator[str]:
    """Yields an error for each failure, and a notice for each note that is about a file."""
    lines = answer.get("checks", [])
    for line in lines:
        if line["verdict"] in ("FAIL", "INDETERMINATE"):
            yield _annotation("error", line)
        elif line["verdict"] == "NOT_RUN" and "path" in line:
            yield _annotation("notice", line)
    for warning in answer.get("warnings", []):
        yield _command("warning", warning, title="Geness")
    if answer["reasons"] and not lines:
        yield _command("error" if exit_code(answer) else "notice", " ".join(answer["reasons"]), title="Geness")


def _annotation(level: str, line: CheckLineData) -> str:
    message = line["reason"]
    if "trailer" in line:
        message += "\n" + tr(
            "If that is meant, end a commit message with this line: {trailer}", trailer=line["trailer"]
        )
    return _command(level, message, title=f"Geness: {line['subject']}", file=line.get("path"), line=line.get("line"))


def _command(name: str, message: str, **properties: object) -> str:
    pairs = []
    for key, value in properties.items():
        if value:
            pairs.append(f"{key}={_escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}")
    return f"::{name} {','.join(pairs)}::{_escaped(message)}"


def _escaped(text: str) -> str:
    return visible(text, keep="\n").replace("%", "%25").replace("\n", "%0A")


@contextmanager
def _commands_stopped() -> Iterator[None]:
    """The runner obeys `::name::` at the start of a line and `##[name]` anywhere, until it is told not to."""
    token = secrets.token_hex(16)
    print(f"::stop-commands::{token}", flush=True)
    try:
        yield
    finally:
        print(f"\n::{token}::", flush=True)


def _summary(answer: Answer) -> str:
    paragraphs = ["## Geness"]
    notes = answer.get("warnings", [])
    if answer.get("checks"):
        paragraphs.append(answer.get("text") or "")
    else:
        notes = [*answer["reasons"], *notes]
    return "\n\n".join([*paragraphs, *map(prose, notes)]) + "\n"


def main(step: str) -> int:
    # The runner reads the two streams separately, so only on one is a line sure to come after `stop-commands`.
    os.dup2(sys.stdout.fileno(), sys.stderr.fileno())
    summary_file = os.environ["GITHUB_STEP_SUMMARY"]
    with _commands_stopped():
        if step == "prepare":
            answer = call_safely(prepare)
        else:
            for name in _COMMAND_FILES:
                os.environ.pop(name, None)
            answer = call_safely(judge)
        if step == "judge" or exit_code(answer):
            print(_summary(answer))
            with open(summary_file, "a", encoding="utf-8") as summary:
                summary.write(_summary(answer))
    for annotation in annotations(answer):
        print(annotation)
    return exit_code(answer)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
