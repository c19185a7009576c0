"""Prepares many questions' first hints in one batch job, which costs half as much."""
