"""Turning a protocol into gated joint trajectories."""
