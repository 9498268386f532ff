"""A bounded buffer of recent frame sets and keyframes."""

from collections import deque
from dataclasses import dataclass

from pydantic import Field

from labrobfail_supervisor.cameras.frames import FrameSet
from labrobfail_supervisor.documents.schema import Section


class BufferConfig(Section):
    seconds: float = Field(default=2.0, gt=0)
    megabytes: float = Field(default=64.0, gt=0)
    keyframes: int = Field(default=6, ge=1, le=32)
    keyframe_period_s: float = Field(default=2.0, gt=0)


@dataclass(frozen=True)
class Keyframe:
    frames: FrameSet
    step_id: str = ""
    at_step_change: bool = False


class FrameBuffer:
    """Keeps every recent frame set, and keyframes from step changes and at a steady rate."""

    def __init__(self, config: BufferConfig) -> None:
        self._config = config
        self.recent: deque[FrameSet] = deque()
        self.keyframes: list[Keyframe] = []
        self._size_bytes = 0

    def add(self, frames: FrameSet, step_id: str = "") -> None:
        self.recent.append(frames)
        self._size_bytes += frames.size_bytes
        while len(self.recent) > 1 and (
            frames.captured_s - self.recent[0].captured_s > self._config.seconds
            or self._size_bytes > self._config.megabytes * 1e6
        ):
            self._size_bytes -= self.recent.popleft().size_bytes

        last = self.keyframes[-1] if self.keyframes else None
        if last is None or last.step_id != step_id:
            self._keep(Keyframe(frames, step_id, at_step_change=True))
        elif frames.captured_s - last.frames.captured_s >= self._config.keyframe_period_s:
            self._keep(Keyframe(frames, step_id))

    def clear(self) -> None:
        self.recent.clear()
        self.keyframes.clear()
        self._size_bytes = 0

    def _keep(self, keyframe: Keyframe) -> None:
        self.keyframes.append(keyframe)
        if len(self.keyframes) > self._config.keyframes:
            # In the older half a step change says more than a steady-rate frame, so it stays.
            older = self.keyframes[: len(self.keyframes) // 2]
            self.keyframes.remove(next((k for k in older if not k.at_step_change), older[0]))
