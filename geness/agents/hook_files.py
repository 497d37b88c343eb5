"""The files that give the gate's two hooks to the agents that can't take the plugin."""

import json
import os
import shlex
import shutil
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

from geness import __version__
from geness.agents.plugins import script_path
from geness.problem import Problem
from geness.store.files import write_private
from geness_protocols.wording import tr, tr_noop

# The gate ends a slow proof itself, well within this hour, so that it can still tell the user.
_SECONDS = {"prompt": 60, "stop": 3600}


def _command(event: str) -> str:
    return f"{shlex.quote(script_path('geness'))} hook {event}"


def _write(file: Path, content: dict[str, Any]) -> None:
    write_private(file.resolve(), json.dumps(content, indent=2, ensure_ascii=False).encode() + b"\n")


class HookFiles(ABC):
    programs: tuple[str, ...]
    notes: tuple[str, ...] = ()

    def is_at_hand(self) -> bool:
        return any(map(shutil.which, self.programs))

    @abstractmethod
    def is_installed(self) -> bool: ...

    @abstractmethod
    def install(self) -> None: ...

    @abstractmethod
    def uninstall(self) -> None: ...


class _Gemini(HookFiles):
    """An extension is a folder of its own, so the user's settings and their comments stay as they are."""

    programs = ("gemini",)

    def _folder(self) -> Path:
        return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()) / ".gemini/extensions/geness"

    def is_installed(self) -> bool:
        return self._folder().is_dir()

    def install(self) -> None:
        hooks = {}
        for name, event in (("BeforeAgent", "prompt"), ("AfterAgent", "stop")):
            milliseconds = _SECONDS[event] * 1000
            hook = {"name": "geness", "type": "command", "command": _command(event), "timeout": milliseconds}
            hooks[name] = [{"hooks": [hook]}]
        _write(self._folder() / "hooks/hooks.json", {"hooks": hooks})
        _write(self._folder() / "gemini-extension.json", {"name": "geness", "version": __version__})

    def uninstall(self) -> None:
        if self.is_installed():
            shutil.rmtree(self._folder())


class _Copilot(HookFiles):
    programs = ("copilot",)

    def _file(self) -> Path:
        return Path(os.environ.get("COPILOT_HOME") or Path.home() / ".copilot") / "hooks/geness.json"

    def is_installed(self) -> bool:
        return self._file().is_file()

    def install(self) -> None:
        hooks = {}
        for name, event in (("userPromptSubmitted", "prompt"), ("agentStop", "stop")):
            hooks[name] = [{"type": "command", "command": _command(event), "timeoutSec": _SECONDS[event]}]
        _write(self._file(), {"version": 1, "hooks": hooks})

    def uninstall(self) -> None:
        self._file().unlink(missing_ok=True)


class _Cursor(HookFiles):
    """Cursor has one file for all of the user's hooks, and the others in it are kept."""

    programs = ("cursor", "cursor-agent")
    notes = (tr_noop("The hooks for Cursor are untested, and it shows no verdict. `gee gate` does."),)

    def _file(self) -> Path:
        return Path.home() / ".cursor/hooks.json"

    def is_installed(self) -> bool:
        return self._file().is_file() and b" hook stop" in self._file().read_bytes()

    def _without_ours(self) -> dict[str, Any]:
        text = self._file().read_bytes().strip() if self._file().exists() else b""
        try:
            content = {"version": 1, "hooks": {}} | json.loads(text or b"{}")
            for name, hooks in content["hooks"].items():
                content["hooks"][name] = [hook for hook in hooks if not _is_ours(hook.get("command", ""))]
        except (ValueError, TypeError, AttributeError):
            reason = tr(
                "{file} is not valid JSON for hooks, so it was left as it is. Mend it first.", file=self._file()
            )
            raise Problem("SETUP_ATTENTION", reason) from None
        return dict(content)

    def install(self) -> None:
        content = self._without_ours()
        for name, event in (("beforeSubmitPrompt", "prompt"), ("stop", "stop")):
            content["hooks"].setdefault(name, []).append({"command": _command(event), "timeout": _SECONDS[event]})
        _write(self._file(), content)

    def uninstall(self) -> None:
        if self.is_installed():
            _write(self._file(), self._without_ours())


def _is_ours(command: str) -> bool:
    """The program may lie elsewhere since an upgrade, and its path may be quoted."""
    return command.replace("'", "").endswith(tuple(f"geness hook {event}" for event in _SECONDS))


AGENTS: dict[str, HookFiles] = {"gemini": _Gemini(), "copilot": _Copilot(), "cursor": _Cursor()}
