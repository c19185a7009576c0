"""Models that say in words what they think of a search."""
