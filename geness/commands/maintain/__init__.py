"""The commands that look after stored tasks and lessons, and those that other programs call."""
