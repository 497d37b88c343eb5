"""The user's files: what Git says about them, scans, snapshots and copies."""
