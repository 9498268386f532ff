"""Models of format 1, which have one view and know no steps."""
