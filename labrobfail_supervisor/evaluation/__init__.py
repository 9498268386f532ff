"""Measuring detectors: on recorded episodes, and in the loop."""
