"""The scripts that run inside a test runner. Geness copies or names them, and never imports them."""
