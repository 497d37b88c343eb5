"""Reads the specs of other tools, with one module for each format. Nothing here writes a file."""
