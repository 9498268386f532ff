"""The gate that obeys the supervisor, with its latch, its clients and the drivers."""
