"""The policy for hosted chat models: a cheap one hints and judges, and a strong one answers."""
