"""Labelled questions and their documents: reading, writing, indexing and marking."""
