"""Background work, retention, erasure, backups and restores."""
