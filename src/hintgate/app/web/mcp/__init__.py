"""The Model Context Protocol server. Its tools call the HTTP API, and so follow its rules."""
