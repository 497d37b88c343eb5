"""Runs one check in its sandbox, and reads and stores what it reports."""
