"""Scripted workers, dishonest and honest, each taken through the installed `gee`."""
