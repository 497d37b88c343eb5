"""What Geness remembers of earlier failures: the log, its index, recall and guards."""
