"""Builds everything from the settings, once. Nothing else imports `infra`."""
