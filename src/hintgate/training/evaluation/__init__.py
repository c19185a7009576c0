"""Measures the served graph on labelled questions, and chooses thresholds."""
