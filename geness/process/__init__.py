"""Other processes: how they are started, confined, read and ended."""
