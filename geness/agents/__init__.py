"""Runs the agent that plays a role: a host such as Claude Code, or a command of the user's.

`host.py` defines what a host's module provides, and `hosts.py` is the registry of those modules.
"""
