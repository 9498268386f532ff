"""Checks one camera for frames that are missing, late, frozen, covered or unreadable."""

import math
from collections import Counter, deque
from enum import StrEnum
from statistics import median_low
from typing import Literal

import cv2
import numpy as np
from pydantic import Field

from labrobfail_supervisor.cameras.frames import Frame, Pixels
from labrobfail_supervisor.cameras.geometry import CameraPose
from labrobfail_supervisor.core.clock import CameraClock, Now
from labrobfail_supervisor.documents.schema import Section

COVERED_CONTRAST = 3.0
CELLS = 16
REORDER_S = 0.005
"""A frame older than the last by more than this has been overtaken. Less is the clocks' jitter."""


class CameraConfig(Section):
    topic: str = Field(min_length=1)
    transport: Literal["auto", "raw", "compressed"] = "auto"
    required: bool = True
    max_age_s: float = Field(default=0.5, gt=0)
    allow_repeats: bool = False
    pose: CameraPose | None = None
    camera_info: str = ""

    @property
    def info_topic(self) -> str:
        """By default it is beside the image topic, as `image_transport` has it."""
        image = self.topic.removesuffix("/compressed").removesuffix("/zstd")
        return self.camera_info or "".join(image.rpartition("/")[:2]) + "camera_info"

    @property
    def compressed(self) -> bool:
        by_name = self.transport == "auto" and self.topic.endswith(("/compressed", "/zstd"))
        return by_name or self.transport == "compressed"


class Trouble(StrEnum):
    DEAD = "sends no frames"
    LATE = "sends frames that are too old"
    FROZEN = "repeats one picture"
    COVERED = "is covered or dark"
    UNREADABLE = "sends frames that cannot be decoded"


def is_covered(pixels: Pixels) -> bool:
    """Return whether a picture is featureless. Averaging first keeps sensor noise from counting."""
    stride = max(1, min(pixels.shape[:2]) // 128)
    sample = pixels[::stride, ::stride]
    if min(sample.shape[:2]) >= CELLS and _edge_has_contrast(sample):
        return False
    thumbnail = cv2.resize(sample, (CELLS, CELLS), interpolation=cv2.INTER_AREA)
    return _contrast(thumbnail) < COVERED_CONTRAST


def _edge_has_contrast(sample: Pixels) -> bool:
    """Whether the thumbnail's first column or row alone proves that the whole has contrast.

    A sixteenth of the cells holds at most all of the variance; the 1 is for their rounding.
    """
    height, width = sample.shape[:2]
    for edge in (sample[:, : math.ceil(width / CELLS)], sample[: math.ceil(height / CELLS)]):
        cells = cv2.resize(
            edge, None, fx=CELLS / width, fy=CELLS / height, interpolation=cv2.INTER_AREA
        )
        if min(cells.shape[:2]) == 1 and _contrast(cells) > COVERED_CONTRAST * CELLS**0.5 + 1:
            return True
    return False


def _contrast(cells: cv2.typing.MatLike) -> float:
    return float(max(cv2.meanStdDev(cells)[1].flat))


def is_repeat(previous: Pixels, pixels: Pixels) -> bool:
    """Return whether two pictures are equal. A few rows come first, as they usually differ."""
    if previous.shape != pixels.shape:
        return False
    return all(np.array_equal(previous[::step], pixels[::step]) for step in (128, 8, 1))


class Camera:
    """Tracks one camera's health, and admits only frames that are fresh and show something."""

    def __init__(self, config: CameraConfig) -> None:
        self.config = config
        self.counts: Counter[str] = Counter()
        self.last_error = ""
        self._clock = CameraClock(config.max_age_s)
        self._previous: Pixels | None = None
        self._received_s = -math.inf
        self._good_s = -math.inf
        self._last_trouble = Trouble.DEAD
        self._intervals_s: deque[float] = deque(maxlen=5)

    @property
    def period_s(self) -> float:
        return median_low(self._intervals_s or [math.inf])

    @property
    def clock_note(self) -> str:
        return self._clock.note

    def admit(self, pixels: Pixels, stamp_ns: int, now: Now) -> Frame | None:
        age_s = self._clock.age_s(stamp_ns, now)
        captured_s = now.monotonic_s - age_s
        self.counts["time_jumps"] = self._clock.jumps
        if is_covered(pixels):
            self._count(Trouble.COVERED, now)
            return None
        previous, self._previous = self._previous, pixels
        if not self.config.allow_repeats and previous is not None and is_repeat(previous, pixels):
            self._count(Trouble.FROZEN, now)
        elif age_s > self.config.max_age_s or captured_s < self._good_s - REORDER_S:
            self._count(Trouble.LATE, now)
        else:
            captured_s = max(captured_s, self._good_s)
            self.counts["good"] += 1
            if captured_s > self._good_s + 1e-6:
                self._intervals_s.append(captured_s - self._good_s)
            self._received_s, self._good_s = now.monotonic_s, captured_s
            self._last_trouble = Trouble.DEAD
            return Frame(pixels, stamp_ns, captured_s, self._clock.lag_s)
        return None

    def reject(self, error: str, now: Now) -> None:
        self.last_error = error
        self._count(Trouble.UNREADABLE, now)

    def trouble(self, now_s: float) -> Trouble | None:
        if now_s - self._good_s <= self.config.max_age_s:
            return None
        return (
            Trouble.DEAD if now_s - self._received_s > self.config.max_age_s else self._last_trouble
        )

    def note_clock_jump(self) -> None:
        self._clock.note_node_jump()

    def _count(self, trouble: Trouble, now: Now) -> None:
        self.counts[trouble.name.lower()] += 1
        self._received_s, self._last_trouble = now.monotonic_s, trouble
