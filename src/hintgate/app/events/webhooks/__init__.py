"""Webhooks to the URLs that the operator configured."""
