"""The hallucination check, for answers written anywhere."""
