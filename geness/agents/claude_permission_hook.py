"""Answers Claude Code's permission requests for a worker's edits, according to the approved contract.

Claude Code asks before it edits a tool's configuration, such as `.npmrc` or `.husky/`, and in a worker nobody is there
to answer. The user has already decided by approving the scope. This runs as a PermissionRequest hook:

    python -m geness.agents.claude_permission_hook ROOT EXECUTION_JSON
"""

import json
import os
import sys
from pathlib import Path

from geness_protocols.agreement.contract import Execution

_ALLOW = {"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}}


def is_in_scope(file_path: str, root: Path, execution: Execution) -> bool:
    target = Path(os.path.realpath(root / file_path))
    if not target.is_relative_to(root):
        return False
    return execution.allows(target.relative_to(root).as_posix())


def main() -> None:
    """Allows an edit that is in scope. Otherwise it prints nothing, and Claude Code denies the edit."""
    root = Path(sys.argv[1])
    execution = Execution.model_validate_json(sys.argv[2])
    request = json.loads(sys.stdin.buffer.read())
    if is_in_scope(request["tool_input"]["file_path"], root, execution):
        print(json.dumps(_ALLOW))


if __name__ == "__main__":
    main()
