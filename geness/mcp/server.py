"""`geness-controller`: the MCP server, with ten tools over stdio. No argument of any tool can approve anything.

A tool's docstring is what the model reads. Each tool imports `calls` in its body, so that listing the tools doesn't
have to load the service.
"""

import asyncio
from contextvars import ContextVar
from typing import Annotated, Any

from mcp.server.mcpserver import AcceptedElicitation, Context, Elicit, ElicitationResult, MCPServer, Resolve
from mcp.server.mcpserver.exceptions import ToolError, UnexpectedToolError
from mcp.shared.exceptions import MCPError
from mcp.types import CallToolResult, InputRequiredResult, ToolAnnotations

from geness import __version__
from geness.mcp import forms
from geness.mcp.arguments import AnswerAction, ControlAction, LessonAction, RunAction, Text, Texts, Topic
from geness.utf8 import use_utf8
from geness_protocols.wording import tr

# While a call is made again without its form, this says what became of the form.
_form_failure: ContextVar[str | None] = ContextVar("form_failure", default=None)


class _Server(MCPServer[Any]):
    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[Any, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        """Treats a form that the host refuses, or that comes back empty or invalid, as one that was never shown.

        The library raises an error for such a form before the tool runs, so the call is made again with no form.
        Its other `ToolError`s, for an unknown tool or a bad argument, also come before the tool runs and simply recur.
        """
        try:
            return await super().call_tool(name, arguments, context)
        except UnexpectedToolError:
            raise
        except ToolError:
            failure = tr(forms.INVALID_REPLY)
        except MCPError:
            failure = tr(forms.REFUSED)
        token = _form_failure.set(failure)
        try:
            return await super().call_tool(name, arguments, context)
        finally:
            _form_failure.reset(token)


server = _Server(
    "geness",
    version=__version__,
    log_level="CRITICAL",
    instructions=(
        "Geness fixes a contract that the user approves, has it built, and completes it only on its own evidence."
        " `root` is the project's absolute path. `task` may be left out while only one is unfinished."
        " For a clear job, call `contract` with `request` and `build`, and then `approve`."
        " Each reply's `hint` says what you may do next. HOLD is a result, not an error."
        " Say that work is done only when task.state is COMPLETED."
    ),
)
_READS = ToolAnnotations(read_only_hint=True)
_WRITES = ToolAnnotations(destructive_hint=False, open_world_hint=False)
_FORCES_A_PROMPT = {"anthropic/requiresUserInteraction": True}


def _form_for(context: Context, question: forms.Question | None) -> Elicit[Any] | None:
    if _form_failure.get():
        return None
    return forms.form(context, question)


def _form_values(result: ElicitationResult[Any]) -> dict[str, str]:
    if isinstance(result, AcceptedElicitation) and result.data:
        return dict(result.data)
    return {}


def _why_unanswered(result: ElicitationResult[Any]) -> str | None:
    return _form_failure.get() or forms.why_unanswered(result)


def _agreed_or_not_asked(result: ElicitationResult[Any]) -> bool:
    """A client with no forms can't ask, and there the model's word for the user's wish has to do."""
    if not isinstance(result, AcceptedElicitation):
        return False
    if result.data is None:
        return _form_failure.get() is None
    return _form_values(result).get("decision") == "approve"


@server.tool(annotations=_READS, structured_output=False)
def status(root: str, task: Text = "", wait_seconds: int = 0, show: Text = "") -> CallToolResult:
    """Where a task stands. wait_seconds (up to 45) waits for news of a run.
    show: tasks, details, handoff, or an evidence id."""
    from geness.mcp import calls

    return calls.serve(calls.status, root, task or None, wait_seconds, show)


@server.tool(annotations=_WRITES, structured_output=False)
def setup(root: str, profile: Text = "", create: bool = False, checks: bool = False) -> CallToolResult:
    """Make the project ready. Set create once the user agrees to a new .geness/ folder,
    and checks once they agree that every task runs the detected tests and linters."""
    from geness.mcp import calls

    return calls.serve(calls.setup, root, profile or None, create, checks)


@server.tool(annotations=_WRITES, structured_output=False)
def brief(
    root: str, task: Text = "", topic: Text = "", question: Text = "", kind: Topic = "outputs", recommended: Text = ""
) -> CallToolResult:
    """Start an interview on a topic, or go on with one. Or add a question of your own, with its kind."""
    from geness.mcp import calls

    return calls.serve(calls.brief, root, task or None, topic or None, question, kind, recommended or None)


@server.tool(annotations=_WRITES, structured_output=False)
def answer(
    root: str,
    ids: Texts,
    texts: Texts = [],  # noqa: B006
    task: Text = "",
    action: AnswerAction = "answer",
    source: Text = "",
    decision: Text = "",
    reason: Text = "",
    constraints: Texts = [],  # noqa: B006
) -> CallToolResult:
    """Record the user's own answers to questions or findings. A fact needs a source: `path: literal` for from-code.
    decision, reason, constraints: your refined wording of one answer."""
    from geness.mcp import calls

    if decision or reason or constraints:
        return calls.serve(calls.refined_answer, root, task or None, ids, texts, action, decision, reason, constraints)
    return calls.serve(calls.answer, root, task or None, ids, texts, action, source or None)


@server.tool(annotations=_WRITES, structured_output=False)
def contract(
    root: str,
    task: Text = "",
    text: Text = "",
    request: Text = "",
    adopt: Text = "",
    build: bool = False,
    amend: Text = "",
    spec: Text = "",
    only: Texts = [],  # noqa: B006
    dry_run: bool = False,
) -> CallToolResult:
    """Draft or recheck the contract. request: the user's sentence. text: your own contract, as YAML.
    build: with either, the user's one approval also plans and builds. Use it for a clear job.
    amend: the user's change of mind, during the task or after it. adopt: a proposal's id.
    spec: a Spec Kit, OpenSpec, Kiro or Markdown path to import."""
    from geness.mcp import calls

    if amend.strip():
        return calls.serve(calls.amend, root, task or None, amend)
    if spec or only or dry_run:
        return calls.serve(calls.import_spec, root, spec, only, dry_run)
    return calls.serve(calls.contract, root, task or None, text, request, adopt, build)


@server.tool(annotations=_WRITES, structured_output=False)
def plan(root: str, task: Text = "") -> CallToolResult:
    """Run the contract's checks on the untouched tree, and plan."""
    from geness.mcp import calls

    return calls.serve(calls.plan, root, task or None)


def _pending_question(root: str, task: Text = "") -> Any:
    from geness.mcp import calls

    return calls.pending_question(root, task or None)


def _decision_form(context: Context, question: Annotated[Any, Resolve(_pending_question)]) -> Elicit[Any] | None:
    return _form_for(context, question)


@server.tool(annotations=_WRITES, meta=_FORCES_A_PROMPT, structured_output=False)
def approve(
    root: str,
    question: Annotated[Any, Resolve(_pending_question)],
    form: Annotated[ElicitationResult[Any], Resolve(_decision_form)],
    task: Text = "",
) -> CallToolResult:
    """Have Geness ask the user to decide what is pending. An approved plan then runs."""
    from geness.mcp import calls

    return calls.serve(calls.approve, root, task or None, question, _form_values(form), _why_unanswered(form))


@server.tool(annotations=_WRITES, structured_output=False)
async def run(
    root: str,
    task: Text = "",
    action: RunAction = "impl",
    takeover: bool = False,
    base: Text = "",
    refactor: bool = False,
) -> CallToolResult:
    """Start or resume the loop, or verify the work as it is. It outlives this call: follow it with status.
    prove needs no task: it judges what differs from HEAD, or from the Git ref in base."""
    from geness.mcp import calls

    if action == "prove":
        return await calls.serve_proof(root, base or None, refactor)
    return await asyncio.to_thread(calls.serve, calls.run, root, task or None, action, takeover)


def _cancel_form(context: Context, root: str, action: ControlAction, task: Text = "") -> Elicit[Any] | None:
    from geness.mcp import calls

    if action != "cancel":
        return None
    return _form_for(context, calls.cancel_question(root, task or None))


@server.tool(annotations=_WRITES, structured_output=False)
def control(
    root: str,
    action: ControlAction,
    form: Annotated[ElicitationResult[Any], Resolve(_cancel_form)],
    task: Text = "",
    value: Text = "",
) -> CallToolResult:
    """Only at the user's request.
    value: the note for reject, the stage for reopen, the profile, or the number of attempts."""
    from geness.mcp import calls

    if action == "cancel" and not _agreed_or_not_asked(form):
        return calls.serve(calls.keep_task, root, task or None, _why_unanswered(form))
    return calls.serve(calls.control, root, task or None, action, value)


def _lesson_form(
    context: Context, root: str, action: LessonAction = "search", id: Text = "", text: Text = ""
) -> Elicit[Any] | None:
    from geness.mcp import calls

    return _form_for(context, calls.lesson_question(root, action, id, text or None))


@server.tool(annotations=_WRITES, structured_output=False)
def lessons(
    root: str,
    form: Annotated[ElicitationResult[Any], Resolve(_lesson_form)],
    action: LessonAction = "search",
    id: Text = "",
    text: Text = "",
) -> CallToolResult:
    """What earlier failures taught. text: the query, the new rule, or the superseding id. A change asks the user."""
    from geness.mcp import calls

    return calls.serve(calls.lessons, root, action, id, text or None, _form_values(form), _why_unanswered(form))


def main() -> None:
    use_utf8()
    server.run()
