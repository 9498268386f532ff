"""Thin nodes and bring-up: the only place that imports rclpy."""
