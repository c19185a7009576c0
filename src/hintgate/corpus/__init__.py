"""From documents to chunks to search results."""
