"""The forms of report that several runners share."""
