"""The search index, embedded or on a Qdrant server."""
