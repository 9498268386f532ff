"""Questions made from the simulator's ground truth, and pointing tried out in it."""
