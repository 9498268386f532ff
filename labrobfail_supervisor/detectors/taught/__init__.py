"""The `taught` detector: compares the bench with pictures from its own good runs."""
