"""`labrobfail latency`: from a frame to a stop, through real processes, beside a bare relay."""
