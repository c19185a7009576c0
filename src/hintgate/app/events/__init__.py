"""Tells others what has happened: waiting tasks, the journal, telemetry and webhooks."""
