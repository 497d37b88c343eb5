"""The supervisor: it routes each message to its actor, alone writes the journal, and performs the effects."""
