"""Checking a live cell, and naming the fix for each thing that is wrong."""
