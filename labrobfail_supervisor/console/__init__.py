"""The web page and the HTTP API, without ROS."""
