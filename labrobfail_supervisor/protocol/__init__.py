"""A protocol, its labware, and what should hold after each of its steps."""
