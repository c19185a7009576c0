"""The PRM as a service of its own."""
