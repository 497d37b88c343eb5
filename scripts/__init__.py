"""Programs for the people who work on Geness. They are not installed."""
