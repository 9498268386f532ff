"""The last minutes of a cell, in memory: every picture of late, and one a second before that."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

from labrobfail_supervisor.core.signals import GateState, Permit, StepEvent
from labrobfail_supervisor.journal.config import ClipConfig
from labrobfail_supervisor.recordings.bag import Picture

LATEST_VERDICT_S = 30.0
"""A slow detector's verdict may come this long after the onset."""
OLD_PERIOD_S = 1.0
SAME_MOMENT_NS = 10**9
MOST_SIGNALS = 20_000


@dataclass(frozen=True)
class BufferedMessage:
    at: float
    message: object


@dataclass(frozen=True)
class BufferedPicture:
    at: float
    message: Picture


class RingBuffer:
    """Keeps pictures and messages for clips, by their time of arrival in Unix seconds."""

    def __init__(self, config: ClipConfig) -> None:
        self._config = config
        self.fine_s = config.before_s + config.after_s + LATEST_VERDICT_S
        self._recent, self._old = deque[BufferedPicture](), deque[BufferedPicture]()
        self._kept_at: dict[str, float] = {}
        self._bytes = 0
        self._signals = deque[BufferedMessage](maxlen=MOST_SIGNALS)
        self._states = {
            kind: deque[BufferedMessage](maxlen=2000) for kind in (StepEvent, GateState)
        }

    def add_picture(self, picture: Picture, at: float) -> None:
        self._recent.append(BufferedPicture(at, picture))
        self._bytes += len(picture.jpeg)
        room = self._config.memory_megabytes * 1e6
        while self._recent and (
            at - self._recent[0].at > self.fine_s or (self._bytes > room and not self._old)
        ):
            self._thin_out(self._recent.popleft())
        while self._old and (at - self._old[0].at > self._config.memory_s or self._bytes > room):
            self._bytes -= len(self._old.popleft().message.jpeg)

    def add(self, message: object, at: float) -> None:
        """Keep a message. One that is sent over and over is kept only when it changes."""
        if isinstance(message, StepEvent | GateState):
            known = self._states[type(message)]
            if not known or known[-1].message != replace(message, stamp_ns=_stamp(known[-1])):
                known.append(BufferedMessage(at, message))
        elif not isinstance(message, Permit):
            self._signals.append(BufferedMessage(at, message))

    def when(self, stamp_ns: int) -> float | None:
        """Return when the frame with that stamp came. A camera may have its own clock."""
        for entry in chain(reversed(self._recent), reversed(self._old)) if stamp_ns else ():
            if 0 <= (later_ns := stamp_ns - entry.message.stamp_ns) < SAME_MOMENT_NS:
                return entry.at + later_ns / 1e9
        return None

    def nearest(self, at: float, view: str) -> Picture | None:
        """Return the nearest picture of that view, or of any if it has none in the clip."""
        pictures = list(self.between(at - self._config.before_s - 1, at + self._config.after_s + 1))
        own = [entry for entry in pictures if entry.message.camera == view] or pictures
        return min(own, key=lambda entry: abs(entry.at - at)).message if own else None

    def between(self, start: float, end: float) -> Iterator[BufferedPicture]:
        return (entry for entry in chain(self._old, self._recent) if start <= entry.at <= end)

    def cut(self, start: float, end: float) -> list[BufferedMessage | BufferedPicture]:
        """Return a clip in order, from the step and gate state then. Empty with no pictures."""
        if not (pictures := list(self.between(start, end))):
            return []
        start, messages = pictures[0].at, list[BufferedMessage | BufferedPicture]()
        for known in self._states.values():
            earlier = [BufferedMessage(start, each.message) for each in known if each.at < start]
            messages += earlier[-1:]
        signals = chain(self._signals, *self._states.values())
        messages += [each for each in signals if start <= each.at <= end]
        return sorted([*messages, *pictures], key=lambda each: each.at)

    def _thin_out(self, entry: BufferedPicture) -> None:
        camera = entry.message.camera
        if abs(entry.at - self._kept_at.get(camera, 0.0)) >= OLD_PERIOD_S:
            self._kept_at[camera] = entry.at
            self._old.append(entry)
        else:
            self._bytes -= len(entry.message.jpeg)


def _stamp(entry: BufferedMessage) -> int:
    assert isinstance(entry.message, StepEvent | GateState)
    return entry.message.stamp_ns
