"""Fine-tunes the writer. All but `recipe` and `material` need the `tune` extra."""
