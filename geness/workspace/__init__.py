"""The user's repository: which project it is, what is in it, and what changed."""
