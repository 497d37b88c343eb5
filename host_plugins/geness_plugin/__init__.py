"""The plugin for Claude Code and Codex: one skill, and each host's manifest, MCP entry and hooks."""
