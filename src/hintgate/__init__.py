"""Question answering that releases only the answers it can stand behind."""
