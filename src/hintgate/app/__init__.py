"""The service: command line, HTTP API, runs, reviews, documents, settings and wiring."""
