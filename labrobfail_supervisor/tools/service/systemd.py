"""Telling systemd how the service stands, as sd_notify(3) describes."""

import os
import socket
from contextlib import suppress


def notify(state: str) -> None:
    """Send a line such as `READY=1`. It does nothing unless systemd has started this process."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender, suppress(OSError):
            abstract = address.startswith("@")
            sender.sendto(
                state.encode(), socket.MSG_DONTWAIT, "\0" + address[1:] if abstract else address
            )
