"""Collections: each has its own documents, index and embedding model."""
