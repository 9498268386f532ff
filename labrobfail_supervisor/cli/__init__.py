"""The labrobfail command."""
