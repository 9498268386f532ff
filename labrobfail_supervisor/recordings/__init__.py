"""Runs on disk: rosbag2 MCAP, video and pictures."""
