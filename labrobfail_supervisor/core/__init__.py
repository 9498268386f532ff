"""Values and state machines. No ROS, no I/O, and no clock: the time is always an argument."""
