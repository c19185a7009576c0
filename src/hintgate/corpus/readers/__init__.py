"""A reader for each format that is not text already. Each fills an `Outline`."""
