"""Pictures, alone and matched in time across cameras."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
"""A picture as height x width x 3, in RGB order."""


@dataclass(frozen=True, eq=False)
class Frame:
    """One picture, with its camera's stamp and that time on the monotonic clock, `captured_s`.

    It may have been taken up to `doubt_s` earlier, as a lag of its stamps may be a real delay.
    """

    pixels: Pixels
    stamp_ns: int
    captured_s: float
    doubt_s: float = 0.0


@dataclass(frozen=True, eq=False)
class FrameSet:
    """One frame from each working camera, by camera name. `index` counts the sets from 0."""

    index: int
    frames: Mapping[str, Frame] = field(default_factory=dict)

    @property
    def stamp_ns(self) -> int:
        """The stamp of the first view, so that it is always a real frame's."""
        return next((frame.stamp_ns for frame in self.frames.values()), 0)

    @property
    def captured_s(self) -> float:
        """When the oldest view was taken."""
        return min((frame.captured_s for frame in self.frames.values()), default=0.0)

    @property
    def earliest_s(self) -> float:
        """A moment before which no view can have been taken."""
        return min((each.captured_s - each.doubt_s for each in self.frames.values()), default=0.0)

    @property
    def size_bytes(self) -> int:
        return sum(frame.pixels.nbytes for frame in self.frames.values())
