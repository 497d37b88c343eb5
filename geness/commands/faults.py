"""Turns any exception into an answer, so that a user never sees a traceback."""

import errno
from collections.abc import Callable
from typing import ParamSpec

from geness.problem import Problem
from geness.reports.answer import Answer
from geness.store.home import home
from geness.translation import use_users_language
from geness_protocols.wording import tr, tr_noop

P = ParamSpec("P")

# The keys are the beginnings of the names that the operating system and SQLite give to their errors.
_REMEDIES = {
    ("ENOSPC", "EDQUOT", "EFBIG", "SQLITE_FULL", "SQLITE_IOERR"): (
        tr_noop("The disk may be full. Free some space for {home} and the project, then run `gee resume`.")
    ),
    ("EACCES", "EPERM", "EROFS", "SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_PERM"): (
        tr_noop("Geness must write there. Fix the permissions, or set GENESS_HOME (now {home}) elsewhere.")
    ),
    ("ETIMEDOUT", "SQLITE_BUSY"): (
        tr_noop("Another Geness process is stopped in the middle of a write. Continue or end it, then try again.")
    ),
    ("ENOLCK", "SQLITE_PROTOCOL"): tr_noop("Locks don't work under {home}. Put GENESS_HOME on a local disk."),
}


def _error_name(fault: Exception) -> str:
    if isinstance(fault, OSError):
        return errno.errorcode.get(fault.errno or 0, "")
    return getattr(fault, "sqlite_errorname", None) or ""


def _remedy(fault: Exception) -> str:
    name = _error_name(fault)
    for prefixes, remedy in _REMEDIES.items():
        if name.startswith(prefixes):
            return tr(remedy, home=home())
    if isinstance(fault, OSError):
        return tr("Remove the cause, then run the command again.")
    return tr("This is a fault of Geness. The log under {home} has the details.", home=home() / "runtime")


def call_safely(use_case: Callable[P, Answer], *args: P.args, **kwargs: P.kwargs) -> Answer:
    """Calls a use case, and returns its answer in the user's language. An exception becomes a HOLD."""
    use_users_language()
    try:
        return use_case(*args, **kwargs)
    except Problem as problem:
        return problem.answer()
    except Exception as fault:
        first_line = str(fault).partition("\n")[0]
        what_happened = f"{type(fault).__name__}: {first_line}."
        return Problem(
            "SYSTEM_FAULT", what_happened, _remedy(fault), tr("Nothing that Geness had recorded is lost.")
        ).answer()
