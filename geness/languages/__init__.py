"""Parsers that turn the bytes of a source file into typed facts. Nothing here reads or writes a file."""
