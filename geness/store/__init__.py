"""What Geness keeps under GENESS_HOME."""
