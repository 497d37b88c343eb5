"""What a change is held to, what was observed of it, and the verdict."""
