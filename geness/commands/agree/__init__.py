"""The commands that lead to an approved contract and plan."""
