"""From image messages to synchronised frame sets, and the health of each camera."""
