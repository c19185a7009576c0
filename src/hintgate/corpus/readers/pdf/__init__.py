"""PDF, from the positions of its characters and lines."""
