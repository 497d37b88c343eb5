"""Writes a sandbox policy as a command line for Seatbelt, the sandbox on macOS."""

import json
from collections.abc import Iterable
from pathlib import Path

from geness.process.sandbox_policy import SandboxPolicy, real_paths, temporary_folders

# A folder on PATH may be one that a check can write to, so the program is named in full.
PROGRAM = "/usr/bin/sandbox-exec"

# What ordinary programs need in order to start, to start others, and to talk among themselves.
_BASICS = """\
(version 1)
(deny default)
(allow file-read*)
(allow process-exec process-fork)
(allow signal process-info* mach-priv-task-port (target same-sandbox))
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow sysctl-write (sysctl-name "kern.grade_cputype"))
(allow user-preference-read)
(allow ipc-posix-sem ipc-posix-shm)
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow pseudo-tty)
(allow file-write-data file-ioctl (regex #"^/dev/(null|zero|tty|ptmx|dtracehelper|stdout|stderr|fd/[0-9]+)$"))
(allow file-write* file-ioctl (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
(allow system-socket)"""
_LOCAL_SERVICES = (
    "com.apple.system.opendirectoryd.libinfo",
    "com.apple.system.opendirectoryd.membership",
    "com.apple.system.notification_center",
    "com.apple.system.logger",
    "com.apple.logd",
    "com.apple.bsd.dirhelper",
    "com.apple.cfprefsd.agent",
    "com.apple.cfprefsd.daemon",
    "com.apple.PowerManagement.control",
    "com.apple.FSEvents",
    "com.apple.fonts",
)
# These resolve names and check certificates.
_NETWORK_SERVICES = (
    "com.apple.SystemConfiguration.DNSConfiguration",
    "com.apple.SystemConfiguration.configd",
    "com.apple.SecurityServer",
    "com.apple.networkd",
    "com.apple.ocspd",
    "com.apple.trustd.agent",
)


def command(policy: SandboxPolicy) -> list[str]:
    """Returns what goes before the confined command."""
    return [PROGRAM, "-p", seatbelt_profile(policy)]


def seatbelt_profile(policy: SandboxPolicy) -> str:
    """Writes the policy in Seatbelt's language, in which a later rule overrides an earlier one."""
    temporary = [policy.scratch] if policy.scratch else [Path("/private/var/folders"), *temporary_folders()]
    writable = real_paths([*temporary, *policy.writable])
    read_only = real_paths(policy.read_only)
    hidden = real_paths(policy.hidden)

    rules = [_BASICS, _allow_services(_LOCAL_SERVICES)]
    rules += [f"(allow file-write* {_subpath(path)})" for path in writable]
    rules += [f"(deny file-write* {_subpath(path)})" for path in read_only]
    rules += [f"(deny file-read* file-write* {_subpath(path)})" for path in hidden]
    rules += [f"(allow file-write* {_subpath(path)})" for path in real_paths(policy.exceptions)]
    for path in real_paths([*policy.exceptions, *policy.mirrored]):
        rules.append(f"(allow file-read* {_subpath(path)})")
        rules += [f"(allow file-read-metadata (literal {_quoted(folder)}))" for folder in path.parents]
    # A rule goes by the path, so renaming a folder above a protected path would take the protection off.
    above_protected = {folder for path in (*read_only, *hidden) for folder in path.parents}
    rules += [f"(deny file-write-unlink (literal {_quoted(folder)}))" for folder in sorted(above_protected)]
    return "\n".join([*rules, *_network_rules(policy, writable)])


def _network_rules(policy: SandboxPolicy, writable: list[Path]) -> list[str]:
    if policy.network:
        return ["(allow network*)", _allow_services(_NETWORK_SERVICES)]
    if policy.sealed:  # The loopback is the machine's own here, so a sealed command doesn't get it.
        return _allow_sockets_in(writable)
    return [
        # Java binds a dual-stack socket to ::ffff:127.0.0.1, which "localhost" doesn't match.
        '(allow network-bind network-inbound (local ip "*:*"))',
        '(allow network-outbound (remote ip "localhost:*"))',
        *_allow_sockets_in([Path("/")]),
        '(deny network-outbound (remote unix-socket (path-literal "/private/var/run/mDNSResponder")))',
    ]


def _allow_sockets_in(folders: Iterable[Path]) -> list[str]:
    rules = []
    for folder in folders:
        rules.append(f"(allow network-bind network-inbound (local unix-socket {_subpath(folder)}))")
        rules.append(f"(allow network-outbound (remote unix-socket {_subpath(folder)}))")
    return rules


def _allow_services(names: Iterable[str]) -> str:
    filters = " ".join(f'(global-name "{name}")' for name in names)
    return f"(allow mach-lookup {filters})"


def _quoted(path: Path) -> str:
    return json.dumps(str(path), ensure_ascii=False)


def _subpath(path: Path) -> str:
    return f"(subpath {_quoted(path)})"
