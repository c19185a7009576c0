"""The ways in over HTTP. They call the services, and have no rules of their own."""
