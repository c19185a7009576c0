"""Adapters for the Protocols that the lower layers declare."""
