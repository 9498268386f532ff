"""What `taught` measures in metres, where it knows the arm and has placed a fixed camera."""
