"""Stored documents, and keeping the index in sync with them."""
