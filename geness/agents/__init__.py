"""Who plays a role: Claude Code, Codex, or a command of the user's."""
