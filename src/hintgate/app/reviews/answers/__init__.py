"""Answers that a reviewer approved or wrote, kept for whoever asks the same again."""
