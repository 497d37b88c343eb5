"""The state of the gate, which proves each turn of a chat. Hooks load it, so it uses only the standard library."""
