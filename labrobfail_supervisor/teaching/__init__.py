"""Learning a real cell from good runs, and judging recordings."""
