"""Judging recordings after the fact."""
