"""Checkpoints learned from reviews, and certificates earned by audits."""
