"""The commands that run a task, stop it, or undo its work."""
