"""Runs learned policies in place of the skills, under the same gate."""
