"""The MuJoCo bench, its scenarios, faults and ground truth."""
