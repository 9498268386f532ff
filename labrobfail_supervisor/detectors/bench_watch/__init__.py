"""What the detectors share to watch the bench around the arm, in fixed cameras' pictures."""
