"""The closed loop in one process, on a stepped clock."""
