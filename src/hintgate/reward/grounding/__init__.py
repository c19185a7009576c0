"""The hallucination check: does a context back each sentence of an answer?"""
