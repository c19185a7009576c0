"""The search loop without an answer."""
