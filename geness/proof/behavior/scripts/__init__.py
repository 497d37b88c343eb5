"""Scripts that run inside a check, in the interpreter of the project."""
