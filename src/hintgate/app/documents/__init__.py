"""Stored documents, and keeping the index true to them."""
