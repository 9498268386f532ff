"""Warnings about one camera of a recording: its silences, its damage and a frozen picture."""

from collections.abc import Callable

import numpy as np

from labrobfail_supervisor.cameras.frames import Frame

NOTABLE_S = 2.0


class CameraLiveness:
    """Warns of one camera's gaps, damaged frames and frozen picture.

    Times count from the recording's first frame. `missed` is set if a frame set lacks it.
    """

    def __init__(self, topic: str, warn: Callable[[str], None]) -> None:
        self._topic, self._warn = topic, warn
        self.last_frame_s = self._period_s = 0.0
        self._frames = 0
        self._unchanged: Frame | None = None
        self._damaged = self.missed = False

    def on_frame(self, time_s: float) -> None:
        gap_s = time_s - self.last_frame_s
        if not self._warn_of_gap(time_s) and self._frames:
            self._period_s += (gap_s - self._period_s) / min(self._frames, 10)
        self.last_frame_s, self.missed, self._frames = time_s, False, self._frames + 1

    def end(self, time_s: float) -> None:
        self._warn_of_gap(time_s)

    def _warn_of_gap(self, time_s: float) -> bool:
        gap_s = time_s - self.last_frame_s
        unusual = self.missed or (self._frames != 1 and gap_s > 10 * self._period_s)
        if notable := unusual and gap_s > NOTABLE_S:
            self._warn(f"{self._topic} has no frame from {self.last_frame_s:.1f} to {time_s:.1f} s")
        return notable

    def on_damaged(self, time_s: float, why: str) -> None:
        """Warn of a damaged frame. Several in a row get one warning."""
        if not self._damaged:
            self._warn(f"{self._topic} has a frame that cannot be read at {time_s:.1f} s: {why}")
        self._damaged = True

    def on_decoded(self, frame: Frame) -> None:
        first, self._damaged = self._unchanged, False
        if first is None or not np.array_equal(first.pixels, frame.pixels):
            self._unchanged = frame
        elif frame.captured_s - first.captured_s > NOTABLE_S:
            self._warn(f"{self._topic} repeats one picture from {first.captured_s:.1f} s on")
