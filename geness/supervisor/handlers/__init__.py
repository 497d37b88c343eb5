"""One module for each kind of effect. A handler does the work and returns its result as a message."""
