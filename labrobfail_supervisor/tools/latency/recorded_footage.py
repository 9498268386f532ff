"""A recording as the footage of a latency trial. It starts again after each stop, and its end."""

import math
from dataclasses import replace

import cv2
import numpy as np

from labrobfail_supervisor.cameras.frames import FrameSet, Pixels
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import Joints, Phase, StepEvent
from labrobfail_supervisor.recordings.run import Run
from labrobfail_supervisor.tools.latency.footage import PreparedFrame
from labrobfail_supervisor.tools.latency.load import CameraLoad

MOST_BYTES = 2e9
LAST_FRAME_S = 2.0


class RecordedFootage:
    """Plays a run at its own speed. Every frame from `onset_s` on shows its failure."""

    def __init__(self, run: Run, load: CameraLoad, onset_s: float | None) -> None:
        self._size = load.width_px, load.height_px
        self._timeline = self._read(run, load.fps, math.inf if onset_s is None else onset_s)
        if onset_s is not None and not 0 < onset_s <= (end_s := self._timeline[-1][0]):
            raise InputError(
                f"--onset-s must be above 0 and within the {end_s:.1f} s of {run.name}"
            )
        self._first = next(each for _, each in self._timeline if isinstance(each, PreparedFrame))
        self._event: StepEvent | None = None
        self._plays, self._last_s = 0, math.inf
        self._frame, self._next, self._played_s = self._full_size(self._first), 0, 0.0

    @property
    def frame(self) -> PreparedFrame:
        return self._frame

    def advance(self, now_s: float, allowed: bool) -> list[StepEvent]:
        elapsed_s, self._last_s = max(now_s - self._last_s, 0.0), now_s
        over = self._played_s > self._timeline[-1][0] + LAST_FRAME_S
        if over or (self._frame.shows_failure and not allowed):
            return self._rewind()
        self._played_s += elapsed_s * allowed
        events = []
        while self._next < len(self._timeline) and self._timeline[self._next][0] < self._played_s:
            due, self._next = self._timeline[self._next][1], self._next + 1
            if isinstance(due, PreparedFrame):
                self._frame = self._full_size(due)
            else:
                self._event = replace(due, run_id=f"latency-{self._plays}")
                events.append(self._event)
        return events

    def _rewind(self) -> list[StepEvent]:
        self._frame, self._next, self._played_s = self._full_size(self._first), 0, 0.0
        event, self._event, self._plays = self._event, None, self._plays + 1
        if event is None or event.ends_run:
            return []
        return [replace(event, phase=Phase.ABORTED, sequence=event.sequence + 1)]

    def _full_size(self, frame: PreparedFrame) -> PreparedFrame:
        return replace(frame, views=[self._resized(view) for view in frame.views])

    def _resized(self, view: Pixels) -> Pixels:
        return np.asarray(cv2.resize(view, self._size), np.uint8)

    def _read(
        self, run: Run, fps: float, onset_s: float
    ) -> list[tuple[float, PreparedFrame | StepEvent]]:
        timeline: list[tuple[float, PreparedFrame | StepEvent]] = []
        joints, time_s, size = dict[str, float](), 0.0, 0
        for each in run.sampled(1 / fps):
            if isinstance(each, Joints):
                joints = {**joints, **each.positions}
            elif isinstance(each, StepEvent):
                timeline.append((time_s, each))
            elif isinstance(each, FrameSet) and each.frames.keys() >= run.cameras.keys():
                time_s, views = each.captured_s, [each.frames[n].pixels for n in run.cameras]
                views = [
                    self._resized(v) if v.size > 3 * math.prod(self._size) else v for v in views
                ]
                timeline.append((time_s, PreparedFrame(joints, views, time_s >= onset_s - 1e-6)))
                if (size := size + sum(view.nbytes for view in views)) > MOST_BYTES:
                    raise InputError(f"only {time_s:.0f} s of {run.name} fit in memory; cut it")
        if not size:
            raise InputError(f"{run.name} has no moment at which every camera has a frame")
        return timeline
