"""Trains the reflex model, cloned policies and the VLM. Only this package imports torch."""
