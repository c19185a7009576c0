"""The database: its connection, all tables, and their migrations."""
