"""The `reflex` detector: a small network that knows the simulated cell."""
