"""Models of format 1, which know one vessel, one receiver and one pad."""
