"""Trains the answer score for fluent drafts, on a hosted model's own and on planted ones."""
