"""`labrobfail run`: one process that keeps all of a cell running."""
