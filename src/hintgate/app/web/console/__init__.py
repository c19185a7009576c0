"""The web console. Its pages call the same services as the API, and add no rule of their own."""
