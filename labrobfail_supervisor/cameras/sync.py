"""Matches frames across cameras in time, and goes on when one camera fails."""

import math
from collections import deque
from collections.abc import Mapping
from itertools import count

from pydantic import Field

from labrobfail_supervisor.cameras.frames import Frame, FrameSet, Pixels
from labrobfail_supervisor.cameras.health import Camera, CameraConfig
from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.documents.schema import Section


class SyncConfig(Section):
    tolerance_s: float = Field(default=0.04, gt=0)
    patience_s: float = Field(default=0.2, gt=0)


class Synchroniser:
    """Gives the newest set in which every working camera has an unused frame.

    Cameras that do not line up within `tolerance_s` still give a set after `patience_s`; it is
    counted in `loose_sets`. A camera in trouble is left out. An optional one is waited for only
    as long as `patience_s`.
    """

    QUEUE = 4

    def __init__(self, cameras: Mapping[str, CameraConfig], config: SyncConfig) -> None:
        self.cameras = {name: Camera(camera) for name, camera in cameras.items()}
        self.sets = 0
        self.loose_sets = 0
        self._config = config
        self._queues = {name: deque[Frame](maxlen=self.QUEUE) for name in cameras}
        self._indices = count()
        self._emitted_s = -math.inf

    def add(self, name: str, pixels: Pixels, stamp_ns: int, now: Now) -> FrameSet | None:
        frame = self.cameras[name].admit(pixels, stamp_ns, now)
        if frame is None:
            return None
        self._queues[name].append(frame)
        self._drop_stale(now.monotonic_s)
        impatient = now.monotonic_s - self._emitted_s >= self._config.patience_s
        queues = {
            name: self._queues[name]
            for name, camera in self.cameras.items()
            if camera.trouble(now.monotonic_s) is None
            and (self._queues[name] or camera.config.required or not impatient)
        }
        if not (queues and all(queues.values())):
            return None
        pivot_s = min(queue[-1].captured_s for queue in queues.values())
        chosen = {
            name: min(reversed(queue), key=lambda frame: abs(frame.captured_s - pivot_s))
            for name, queue in queues.items()
        }
        times = [frame.captured_s for frame in chosen.values()]
        loose = max(times) - min(times) > self._config.tolerance_s
        # Within the tolerance a fast camera could otherwise stay a whole frame behind for ever.
        behind = any(
            max(times) - frame.captured_s > 0.9 * self.cameras[name].period_s
            for name, frame in chosen.items()
        )
        if (loose or behind) and not impatient:
            return None
        self.loose_sets += loose
        for name, queue in queues.items():
            while queue.popleft() is not chosen[name]:
                pass
        self.sets += 1
        self._emitted_s = now.monotonic_s
        return FrameSet(next(self._indices), chosen)

    def add_together(self, pictures: Mapping[str, Pixels], now: Now) -> FrameSet | None:
        """Make a set of pictures that need no matching, from those that are usable."""
        frames = {
            name: frame
            for name, pixels in pictures.items()
            if (frame := self.cameras[name].admit(pixels, now.stamp_ns, now))
        }
        self.sets += bool(frames)
        return FrameSet(next(self._indices), frames) if frames else None

    def restart(self) -> None:
        """Drop the queued frames, and tell the cameras, after a jump of the clock."""
        for name, camera in self.cameras.items():
            camera.note_clock_jump()
            self._queues[name].clear()

    def _drop_stale(self, now_s: float) -> None:
        """A frame may grow too old while it waits for a slower camera."""
        for name, queue in self._queues.items():
            while queue and now_s - queue[0].captured_s > self.cameras[name].config.max_age_s:
                queue.popleft()
