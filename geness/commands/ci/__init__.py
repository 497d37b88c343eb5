"""Carries a proof to the pull request: the pre-push hook, the GitHub Action and `gee pr`."""
