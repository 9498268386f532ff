"""The commands that join a ROS graph: demo, doctor, latency, record and replay."""
