"""The pipeline from frames to decisions, with its config and stored latch."""
