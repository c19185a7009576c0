"""Settings, and the folder that holds an installation's data."""
