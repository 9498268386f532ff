"""Tuning the failure VLM."""
