"""The HTTP interfaces. They call the services, and have no rules of their own."""
