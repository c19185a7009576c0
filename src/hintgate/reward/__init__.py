"""The process reward model (PRM): features, scores and the shipped checkpoint."""
