"""Watches a run of the tests, to see which files it loads and which lines it runs."""
