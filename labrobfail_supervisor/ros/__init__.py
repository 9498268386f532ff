"""The nodes, their start-up, and conversion to and from ROS messages."""
