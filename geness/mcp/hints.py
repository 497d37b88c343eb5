"""Tells a model what it may do next, in terms of the tools. An answer's `next` is a command for a terminal."""

from geness.reports.answer import Answer, is_error
from geness.reports.next_step import TaskCommand, command_of

_HINTS = {
    TaskCommand.BRIEF: "Call `brief`.",
    TaskCommand.CONTRACT: "Call `contract`, with `text` if the reasons name faults to mend.",
    TaskCommand.PLAN: "Call `plan`, once any cause in the reasons is removed.",
    TaskCommand.APPROVE: "Call `approve`, which asks the user. Change no file meanwhile.",
    TaskCommand.OBSERVE: "Call `approve`, which asks the user what they saw.",
    TaskCommand.IMPL: "Call `run`.",
    TaskCommand.VERIFY: "Do the work yourself, as the reasons say. Then call `run` with action verify.",
    TaskCommand.RESUME: "Tell the user the reasons. Call `run` once the cause is removed.",
    TaskCommand.REOPEN: "Tell the user the reasons. If they agree, call `control` with action reopen.",
    TaskCommand.STATUS: "Leave the tree alone, and call `status` with wait_seconds 45.",
}


def hint_for(answer: Answer) -> str | None:
    task = answer.get("task")
    interview = answer.get("interview")
    if answer["code"] == "SETUP_REQUIRED":
        return "Ask the user, then call `setup` with create."
    if is_error(answer) or task is None:
        return None
    if task["state"] == "COMPLETED":
        return "It is done. Geness has committed nothing. For a further wish, call `contract` with amend."
    if answer["code"] == "USER_APPROVAL_REQUIRED":
        return "Only the user can decide. If no form reached them, give them the command in `next`, and wait."
    if interview and interview["question"] and not task["running"]:
        return "Put the question to the user, and record their words with `answer`."
    command = command_of(answer["next"])
    if command is None:
        return None
    return _HINTS.get(command)
