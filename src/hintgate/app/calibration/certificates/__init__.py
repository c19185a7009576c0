"""Certificates: release thresholds whose error was measured on a collection."""
