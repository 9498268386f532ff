"""A process that receives a topic by UDP, for a node to which shared memory has stopped delivering.

It takes a process because Fast DDS reads its profile once.
"""

import os
import signal
import subprocess
import sys
from typing import Any


class UdpRelay:
    """Repeats a topic on `repeat_on`. Without that, it ends with status 0 at the first message."""

    def __init__(self, node: Any, kind: Any, topic: str, repeat_on: str = "") -> None:
        names = [node.resolve_topic_name(name) for name in (topic, repeat_on) if name]
        type_name = f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"
        program = [sys.executable, "-m", f"{__package__}.udp_relay_node"]
        self._process = subprocess.Popen(
            [*program, str(os.getpid()), type_name, *names],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            # Ctrl-C must not end it with the status that means a message.
            process_group=0,
        )

    @property
    def status(self) -> int | None:
        return self._process.poll()

    def close(self) -> None:
        self._process.send_signal(signal.SIGTERM)
