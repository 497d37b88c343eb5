"""The seven actors. Each is a pure `decide(state, message)`, with no clock, file, process or peer."""
