"""The vocabulary of Geness: contracts, plans, task state, messages, events and effects. No I/O."""
