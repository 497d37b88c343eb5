"""The state that Geness stores under GENESS_HOME."""
