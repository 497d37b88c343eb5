"""All that a person reads: the answer, screens, rows and their formats."""
