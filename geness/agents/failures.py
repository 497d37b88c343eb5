"""Why an agent's process failed, and what the user can do about it."""

import re
from dataclasses import dataclass
from enum import Enum, auto

from geness_protocols.task.lifecycle import Blocker
from geness_protocols.wording import tr, tr_noop

_MAX_MESSAGE_HEAD = 300
_MAX_MESSAGE_TAIL = 200


class Cause(Enum):
    LOGGED_OUT = auto()
    USAGE_LIMIT = auto()
    PROMPT_TOO_LONG = auto()
    UNKNOWN_MODEL = auto()
    REFUSAL = auto()
    SERVER_ERROR = auto()
    SANDBOX = auto()
    PERMISSION_DENIED = auto()
    NOT_INSTALLED = auto()
    UNKNOWN = auto()


_REMEDIES = {
    Cause.LOGGED_OUT: tr_noop("Log in to {host}, then run `gee resume`."),
    Cause.USAGE_LIMIT: tr_noop("Wait until the limit of {host} resets, then run `gee resume`."),
    Cause.PROMPT_TOO_LONG: (
        tr_noop(
            "The work doesn't fit in the model's context window. Set hosts.{host}.model to a model with a larger one"
            " and run `gee resume`, or make the task smaller with `gee reopen`."
        )
    ),
    Cause.UNKNOWN_MODEL: (
        tr_noop(
            "Choose a model that your account has with `gee config set hosts.{host}.model NAME`, then run `gee resume`."
        )
    ),
    Cause.REFUSAL: (
        tr_noop(
            "The model refused the request. Reword the task with `gee reopen`, or set hosts.{host}.model to another"
            " model and run `gee resume`."
        )
    ),
    Cause.SERVER_ERROR: tr_noop(
        "The service of {host} is down or out of reach. Once it works again, run `gee resume`."
    ),
    Cause.SANDBOX: (
        tr_noop(
            "The sandbox of {host} didn't start. On Linux it needs bubblewrap, socat and user namespaces. Run `gee"
            " setup` to see what is missing, then `gee resume`."
        )
    ),
    Cause.PERMISSION_DENIED: tr_noop("Check the permission settings of {host}, then run `gee resume`."),
    Cause.NOT_INSTALLED: tr_noop("Install {host} or correct its path in the config, then run `gee resume`."),
    Cause.UNKNOWN: tr_noop("Once {host} works again, run `gee resume`."),
}

# Geness has no `hosts.NAME` settings for these agents, and runs them in its own sandbox.
_REMEDIES_WITHOUT_HOST_SETTINGS = {
    Cause.PROMPT_TOO_LONG: (
        tr_noop(
            "The work doesn't fit in the model's context window. Choose a model with a larger one in the settings of"
            " {host} and run `gee resume`, or make the task smaller with `gee reopen`."
        )
    ),
    Cause.UNKNOWN_MODEL: tr_noop(
        "Choose a model that your account has in the settings of {host}, then run `gee resume`."
    ),
    Cause.REFUSAL: (
        tr_noop(
            "The model refused the request. Reword the task with `gee reopen`, or choose another model in the settings"
            " of {host} and run `gee resume`."
        )
    ),
    Cause.SANDBOX: tr_noop(
        "The sandbox for {host} didn't start. Run `gee setup` to see what is missing, then `gee resume`."
    ),
}

# Words that any program may use for a cause. The first pattern that matches wins.
_COMMON_PATTERNS = {
    Cause.SANDBOX: r"sandbox|bwrap|socat",
    Cause.LOGGED_OUT: r"\b(log|sign) ?in\b|\blogged\b|\b40[13]\b|authenticat|unauthorized|api.key|environment variable",
    Cause.USAGE_LIMIT: r"\b429\b|(rate|usage).limit|quota|credit",
    Cause.PERMISSION_DENIED: r"denied",
    Cause.NOT_INSTALLED: r"No such file",
}


@dataclass(frozen=True)
class AgentFailure:
    """`may_have_worked` means that the agent could have finished its work first, which the checks can tell."""

    cause: Cause
    message: str
    may_have_worked: bool = False
    has_host_settings: bool = True

    def blocker(self, host: str) -> Blocker:
        remedies = _REMEDIES
        if not self.has_host_settings:
            remedies = _REMEDIES | _REMEDIES_WITHOUT_HOST_SETTINGS
        blocker = Blocker(
            category="environment",
            owner="environment",
            reason=tr("{host} failed: {message}", host=host, message=shorten(self.message)),
            action=tr(remedies[self.cause], host=host),
        )
        if self.may_have_worked:
            return blocker.replace(category="worker")
        return blocker


def guess_cause(message: str, host_patterns: dict[Cause, str] | None = None) -> Cause:
    """Finds the cause of a failure for which a program gave only a message. A host's own patterns are tried first."""
    for patterns in (host_patterns or {}, _COMMON_PATTERNS):
        for cause, pattern in patterns.items():
            if re.search(pattern, message, re.IGNORECASE):
                return cause
    return Cause.UNKNOWN


def shorten(message: str) -> str:
    """Returns a message on one line. A long one keeps both ends, since either may hold the cause."""
    line = " ".join(message.split())
    if not line:
        return tr("no reason given")
    if len(line) <= _MAX_MESSAGE_HEAD + _MAX_MESSAGE_TAIL:
        return line
    return f"{line[:_MAX_MESSAGE_HEAD]} … {line[-_MAX_MESSAGE_TAIL:]}"
