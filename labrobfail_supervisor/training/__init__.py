"""Training of the reflex model: the only place that imports torch."""
