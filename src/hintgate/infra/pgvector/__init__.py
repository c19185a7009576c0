"""The search index in PostgreSQL, with the pgvector extension."""
