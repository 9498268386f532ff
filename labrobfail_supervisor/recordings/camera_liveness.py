"""Warnings about one camera of a recording: its silences, its damage and a frozen picture."""

from collections.abc import Callable

import numpy as np

from labrobfail_supervisor.cameras.frames import Frame

NOTABLE_S = 2.0


class CameraLiveness:
    """Times count from the recording's first frame. `missed`: a set has had to do without it."""

    def __init__(self, topic: str, warn: Callable[[str], None]) -> None:
        self._topic, self._warn = topic, warn
        self.heard_s = self._period_s = 0.0
        self._beats = 0
        self._unchanged: Frame | None = None
        self._damaged = self.missed = False

    def beat(self, time_s: float) -> None:
        gap_s = time_s - self.heard_s
        if not self._warn_of_gap(time_s) and self._beats:
            self._period_s += (gap_s - self._period_s) / min(self._beats, 10)
        self.heard_s, self.missed, self._beats = time_s, False, self._beats + 1

    def end(self, time_s: float) -> None:
        self._warn_of_gap(time_s)

    def _warn_of_gap(self, time_s: float) -> bool:
        gap_s = time_s - self.heard_s
        unusual = self.missed or (self._beats != 1 and gap_s > 10 * self._period_s)
        if notable := unusual and gap_s > NOTABLE_S:
            self._warn(f"{self._topic} has no frame from {self.heard_s:.1f} to {time_s:.1f} s")
        return notable

    def miss(self, time_s: float, why: str) -> None:
        """A stretch of damaged frames gets one warning."""
        if not self._damaged:
            self._warn(f"{self._topic} has a frame that cannot be read at {time_s:.1f} s: {why}")
        self._damaged = True

    def see(self, frame: Frame) -> None:
        first, self._damaged = self._unchanged, False
        if first is None or not np.array_equal(first.pixels, frame.pixels):
            self._unchanged = frame
        elif frame.captured_s - first.captured_s > NOTABLE_S:
            self._warn(f"{self._topic} repeats one picture from {first.captured_s:.1f} s on")
