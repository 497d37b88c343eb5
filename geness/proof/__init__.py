"""Gathers the evidence about a change. Start reading at `observe.py`."""
