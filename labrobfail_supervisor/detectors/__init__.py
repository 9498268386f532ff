"""Ways of judging a run, behind one interface."""
