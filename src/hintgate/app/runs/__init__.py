"""Runs: one question each, from asking to its outcome."""
