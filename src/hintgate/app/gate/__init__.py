"""The release gate: which thresholds a run is held to, and their certificates."""
