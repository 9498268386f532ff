"""The values that all parts share. No ROS, no I/O and no clock: the time is always an argument."""
