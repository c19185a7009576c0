"""Measures and improves the gate: audits, certificates, evaluation and learning."""
