"""Training and measuring the hallucination check."""
