"""Offline work: rollouts, labels, fitting and evaluation."""
