"""`gee prove`, `gee do` and `gee amend`."""
