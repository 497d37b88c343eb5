"""Running a contract's checks, and reading what they report."""
