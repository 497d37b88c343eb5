"""`geness-controller`: ten tools over stdio. No argument of any of them can approve.

Each tool imports its implementation when it is called, so that the tool list doesn't wait for the whole stack.
"""

import json
from dataclasses import replace
from typing import Annotated, Any, Literal

from mcp.server.mcpserver import AcceptedElicitation, Context, Elicit, ElicitationResult, MCPServer, Resolve
from mcp.types import ToolAnnotations
from pydantic import BeforeValidator

from geness import __version__
from geness.mcp import forms

server = MCPServer(
    "geness",
    version=__version__,
    log_level="CRITICAL",
    instructions=(
        "Geness fixes a contract that the user approves, has it built, and completes it only on its own evidence."
        " `root` is the project's absolute path. `task` may be left out while only one is unfinished."
        " Each reply's `next` names the step: `gee plan` is the tool `plan`, `gee impl`, `resume` and `verify`"
        " are `run`, and `gee status --watch` is `status` with wait_seconds. HOLD is a result, not an error."
        " Say that work is done only when task.state is COMPLETED."
    ),
)
_READS = ToolAnnotations(read_only_hint=True)
_ACTS = ToolAnnotations(destructive_hint=False, open_world_hint=False)
_FORCES_A_PROMPT = {"anthropic/requiresUserInteraction": True}
# Models send null for an argument that they mean to leave out, and one text for a list of one.
Text = Annotated[str, BeforeValidator(lambda given: "" if given is None else given)]
Texts = Annotated[list[str], BeforeValidator(lambda given: [given] if isinstance(given, str) else given or [])]
Topic = Literal[
    "goal", "scope", "failure", "verification", "non_goals", "constraints", "outputs", "assumptions", "contradiction"
]


def _reply(answer: dict[str, Any]) -> str:
    return json.dumps(answer, ensure_ascii=False, separators=(",", ":")).encode(errors="replace").decode()


def _filled(result: ElicitationResult[Any]) -> dict[str, str]:
    return dict(result.data) if isinstance(result, AcceptedElicitation) and result.data else {}


@server.tool(annotations=_READS, structured_output=False)
def status(root: str, task: Text = "", wait_seconds: int = 0, show: Text = "") -> str:
    """Where a task stands. wait_seconds (up to 45) waits for news of a run.
    show: tasks, details, handoff, or an evidence id."""
    from geness.mcp import calls

    return _reply(calls.serve(root, lambda caller: calls.look(caller, task or None, wait_seconds, show)))


@server.tool(annotations=_ACTS, structured_output=False)
def setup(root: str, profile: Text = "", create: bool = False) -> str:
    """Make the project ready. Set create once the user agrees to a new .geness/ folder."""
    from geness.mcp import calls

    return _reply(calls.serve(root, lambda caller: calls.prepare(caller, profile or None, create)))


@server.tool(annotations=_ACTS, structured_output=False)
def brief(
    root: str, task: Text = "", topic: Text = "", question: Text = "", kind: Topic = "outputs", recommended: Text = ""
) -> str:
    """Start an interview on a topic, or go on with one. Or add a question of your own, with its kind."""
    from geness.mcp import calls

    return _reply(
        calls.serve(root, lambda c: calls.brief(c, task or None, topic or None, question, kind, recommended or None))
    )


@server.tool(annotations=_ACTS, structured_output=False)
def answer(
    root: str,
    ids: Texts,
    texts: Texts = [],  # noqa: B006
    task: Text = "",
    action: Literal["answer", "defer", "dismiss", "from-code", "from-research"] = "answer",
    source: Text = "",
) -> str:
    """Record the user's own answers to questions or findings. A fact needs a source: `path: literal` for from-code."""
    from geness.mcp import calls

    return _reply(
        calls.serve(root, lambda caller: calls.answer(caller, task or None, ids, texts, action, source or None))
    )


@server.tool(annotations=_ACTS, structured_output=False)
def contract(root: str, task: Text = "", text: Text = "", request: Text = "", adopt: Text = "") -> str:
    """Draft or recheck the contract.
    text: your own, as YAML. request: a small job, with no interview. adopt: a proposal's id."""
    from geness.mcp import calls

    return _reply(calls.serve(root, lambda caller: calls.contract(caller, task or None, text or None, request, adopt)))


@server.tool(annotations=_ACTS, structured_output=False)
def plan(root: str, task: Text = "") -> str:
    """Run the contract's checks on the untouched tree, and plan."""
    from geness.mcp import calls

    return _reply(calls.serve(root, lambda caller: calls.plan(caller, task or None)))


def _pending(root: str, task: Text = "") -> Any:
    from geness.mcp import calls

    return calls.question(root, task or None)


def _ask(context: Context, asked: Annotated[Any, Resolve(_pending)]) -> Elicit[Any] | None:
    return forms.form(context, asked)


@server.tool(annotations=_ACTS, meta=_FORCES_A_PROMPT, structured_output=False)
def approve(
    root: str,
    asked: Annotated[Any, Resolve(_pending)],
    form: Annotated[ElicitationResult[Any], Resolve(_ask)],
    task: Text = "",
) -> str:
    """Have Geness ask the user to decide what is pending. An approved plan then runs."""
    from geness.mcp import calls

    return _reply(calls.serve(root, lambda caller: calls.approve(caller, task or None, asked, _filled(form))))


@server.tool(annotations=_ACTS, structured_output=False)
def run(root: str, task: Text = "", action: Literal["impl", "verify", "done"] = "impl", takeover: bool = False) -> str:
    """Start or resume the loop, or verify the work as it is. It outlives this call: follow it with status."""
    from geness.mcp import calls

    return _reply(calls.serve(root, lambda caller: calls.run(caller, task or None, action, takeover)))


@server.tool(annotations=_ACTS, structured_output=False)
def control(
    root: str,
    action: Literal["pause", "cancel", "reject", "reopen", "profile", "attempts", "snapshot"],
    task: Text = "",
    value: Text = "",
) -> str:
    """Only at the user's request.
    value: the note for reject, the stage for reopen, the profile, or the number of attempts."""
    from geness.mcp import calls

    return _reply(calls.serve(root, lambda caller: calls.control(caller, task or None, action, value or None)))


def _ask_about_lesson(
    context: Context, root: str, action: str = "search", id: Text = "", text: Text = ""
) -> Elicit[Any] | None:
    from geness.mcp import calls

    reads = action in ("search", "list", "show")
    return None if reads else forms.form(context, calls.lesson_question(root, action, id, text or None))


@server.tool(annotations=_ACTS, structured_output=False)
def lessons(
    root: str,
    form: Annotated[ElicitationResult[Any], Resolve(_ask_about_lesson)],
    action: Literal["search", "list", "show", "pin", "edit", "reject", "deprecate", "supersede"] = "search",
    id: Text = "",
    text: Text = "",
) -> str:
    """What earlier failures taught. text: the query, the new rule, or the superseding id. A change asks the user."""
    from geness.mcp import calls

    channel: Literal["elicitation"] | None = "elicitation" if _filled(form).get("decision") == "approve" else None
    return _reply(
        calls.serve(root, lambda caller: calls.remember(replace(caller, channel=channel), action, id, text or None))
    )


def main() -> None:
    server.run()
