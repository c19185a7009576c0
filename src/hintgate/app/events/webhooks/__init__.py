"""Tells the addresses that the operator configured what has happened."""
