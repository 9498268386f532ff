"""A process that is started again whenever it ends."""

import math
import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from threading import Thread

from labrobfail_supervisor.ros.bringup import NODE_ENVIRONMENT
from labrobfail_supervisor.subprocesses import die_with_parent

LONGEST_PAUSE_S = 30.0
SOUND_AFTER_S = 60.0
"""One that has lived this long is started again at once."""
END_WITHIN_S = 8.0


class Restarting:
    """Runs `command`, which may be changed for later starts. Each line of output goes to `log`.

    `ending` says how it last ended, and `mistaken` that it ended for a mistake in its input.
    """

    def __init__(self, name: str, command: list[str], log: Callable[[str], None]) -> None:
        self.name, self.command, self._log = name, command, log
        self.ending, self.mistaken = "", False
        self._last_line, self._pause_s, self._due_s = "", 0.0, math.inf
        self._start()

    @property
    def running(self) -> bool:
        return self._due_s == math.inf

    def poll(self) -> bool:
        """Start it again if that is due. Return whether it has just ended."""
        now_s = time.monotonic()
        if now_s >= self._due_s:
            self._start()
        if not self.running or (status := self.popen.poll()) is None:
            return False
        self._reader.join(timeout=0.2)
        self.mistaken = status == 2
        if status < 0:
            self.ending = f"was killed ({signal.strsignal(-status)})"
        elif status:
            self.ending = f"failed: {self._last_line.removeprefix('error: ').strip()}"
        else:
            self.ending = "was ended from outside"
        if now_s - self.started_s > SOUND_AFTER_S:
            self._pause_s = 0.0
        # After a clean end, wait: whoever ended it may be ending the whole service.
        self._due_s = now_s + max(self._pause_s, 1.0 if status == 0 else 0.0)
        self._pause_s = min(2 * self._pause_s + 1, LONGEST_PAUSE_S)
        return True

    def _start(self) -> None:
        self.popen = subprocess.Popen(
            self.command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            env={**os.environ, **NODE_ENVIRONMENT},
            # Ctrl-C then reaches only the service, which ends the nodes in order.
            process_group=0,
            # Not a kill: a gate that ends in good order first brings the arm to rest.
            preexec_fn=die_with_parent(signal.SIGTERM),
        )
        self.started_s, self._last_line = time.monotonic(), ""
        self._due_s = math.inf
        self._reader: Thread = Thread(
            target=self._read, args=[self.popen], daemon=True, name=self.name
        )
        self._reader.start()

    def _read(self, popen: "subprocess.Popen[str]") -> None:
        assert popen.stdout is not None
        with popen.stdout:
            for line in filter(None, map(str.rstrip, popen.stdout)):
                # A node's last message may go on over several lines.
                goes_on = self._last_line.startswith("error: ") and not line.startswith("[")
                self._last_line = f"{self._last_line} {line.strip(' ^')}"[:999] if goes_on else line
                # It must go on reading, or the node's next line of log would block or kill it.
                with suppress(OSError):
                    self._log(line)


def end_together(processes: Iterable[Restarting]) -> None:
    popens = [each.popen for each in processes]
    for popen in popens:
        popen.send_signal(signal.SIGCONT)
        popen.terminate()
    give_up_s = time.monotonic() + END_WITHIN_S
    for popen in popens:
        with suppress(subprocess.TimeoutExpired):
            popen.wait(max(give_up_s - time.monotonic(), 0))
        popen.kill()
        popen.wait()
