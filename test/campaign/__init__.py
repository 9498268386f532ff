"""A cell of real processes with faults injected, and an observer that checks the safety rules."""
