"""Learning a cell's geometry from good runs: its fixed cameras, targets and bare bench."""
