"""Merging the separately stored cameras and joint states of a run into one stream."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import NamedTuple

from labrobfail_supervisor.cameras.frames import Frame, Pixels
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import Joints
from labrobfail_supervisor.recordings.camera_liveness import CameraLiveness
from labrobfail_supervisor.recordings.pairing import Pair, Pairing

SAME_MOMENT_S = 0.004
"""Tables and containers round their times."""
NOTABLE_S = 1.0

MakePixels = Callable[[], Pixels]
"""Raises InputError if the frame is damaged."""


def unreadable(why: str) -> MakePixels:
    def pixels() -> Pixels:
        raise InputError(why)

    return pixels


class LazyFrame(NamedTuple):
    """A frame whose RGB pixels are made only on demand. `time_s` counts from the first frame."""

    time_s: float
    pixels: MakePixels

    def decode(self) -> Frame:
        return Frame(self.pixels(), round(self.time_s * 1e9), self.time_s)


@dataclass(frozen=True)
class LazyFrameSet:
    """A frame set before it is decoded. `decode` leaves out the frames that are damaged."""

    index: int
    captured_s: float
    decode: Callable[[], Mapping[str, Frame]]


def frame_sets(
    views: Mapping[str, Iterator[LazyFrame]], timed: bool, warn: Callable[[str], None]
) -> Iterator[LazyFrameSet]:
    """Match the views' frames in time. The run ends soon after the shortest view."""
    coming = {view: frame for view in views if (frame := next(views[view], None))}
    pairing = Pairing[MakePixels]({view: frame.time_s for view, frame in coming.items()})
    liveness = {view: CameraLiveness(view, warn) for view in views}
    indices, damaged = count(), set[str]()

    def decoded(pair: Pair[MakePixels]) -> dict[str, Frame]:
        """Damaged frames in a row of a video get one warning."""
        whole = {}
        for view, (pixels, time_s) in pair.frames.items():
            try:
                whole[view] = LazyFrame(time_s, pixels).decode()
                damaged.discard(view)
            except InputError as error:
                if view not in damaged or not timed:
                    warn(str(error))
                damaged.add(view)
        return whole

    while coming:
        view = min(coming, key=lambda each: coming[each].time_s)
        time_s, pixels = coming.pop(view)
        if later := next(views[view], None):
            coming[view] = later
            liveness[view].on_frame(time_s)
        else:
            # A last frame may stand for a missing end, which has its own warning.
            liveness[view].last_frame_s = time_s
        next_s = later.time_s if later else math.inf
        if not (pair := pairing.add(view, pixels, time_s, next_s)):
            continue
        for absent in (each for each in views if each not in pair.frames):
            if absent not in coming:
                warn(
                    f"the view {absent} ends at {liveness[absent].last_frame_s:.1f} s, "
                    f"before {view}; the run ends at {pair.time_s:.1f} s"
                )
                return
            liveness[absent].missed = True
        index = next(indices) if timed else round(pair.time_s)
        yield LazyFrameSet(index, pair.time_s, partial(decoded, pair))


def with_joints(
    sets: Iterable[LazyFrameSet], joints: Iterable[Joints], warn: Callable[[str], None]
) -> Iterator[LazyFrameSet | Joints]:
    """Put the joint states, stamped from the run's start, before the frames of their moment."""
    waiting = deque(joints)
    end_s = waiting[-1].stamp_ns / 1e9 if waiting else None
    for frames in sets:
        while waiting and waiting[0].stamp_ns / 1e9 <= frames.captured_s + SAME_MOMENT_S:
            state = waiting.popleft()
            same = state.stamp_ns / 1e9 >= frames.captured_s - SAME_MOMENT_S
            yield Joints(round(frames.captured_s * 1e9), state.positions) if same else state
        if end_s is not None and frames.captured_s > end_s + NOTABLE_S:
            warn(f"its joint states end at {end_s:.1f} s, before its frames")
        yield frames
