"""Learns from what reviewers decide and mark, on the features that each run recorded."""
