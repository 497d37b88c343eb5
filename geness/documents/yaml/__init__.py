"""Reads and edits YAML that people write, with errors that name the line."""
