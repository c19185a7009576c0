"""Moves a home's data to PostgreSQL: first every row, then the index's vectors."""
