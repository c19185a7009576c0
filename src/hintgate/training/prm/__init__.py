"""Trains the process reward model."""
