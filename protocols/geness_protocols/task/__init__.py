"""A task's state, and the messages and effects that move it on."""
