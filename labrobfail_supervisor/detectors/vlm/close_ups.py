"""Chooses the part of each view that a VLM is also shown up close."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.cameras.names import is_on_the_hand
from labrobfail_supervisor.detectors.reflex.keypoints import Keypoints
from labrobfail_supervisor.detectors.reflex.landmarks import LandmarkKind
from labrobfail_supervisor.detectors.reflex.model import SHIPPED, KeypointNetwork, load_model

SURE = 0.5
GRIPPER_SHARE, ROOM_ROUND = 0.48, 1.6
BELOW_GRIPPER = 0.13
"""The labware is beneath the fingers, so the close-up is this share of the picture lower."""


@dataclass(frozen=True)
class CloseUp:
    """A square about `x` and `y`, which run from 0 to 1, over a `share` of the shorter side."""

    x: float = 0.5
    y: float = 0.5
    share: float = 0.72

    @classmethod
    def of_region(cls, region: Sequence[float]) -> Self:
        """Return the close-up of a left, top, right and bottom. With none, it is the widest."""
        left, top, right, bottom = region or (0, 0, 1, 1)
        share = min(max(ROOM_ROUND * max(right - left, bottom - top), GRIPPER_SHARE), 1.0)
        return cls((left + right) / 2, (top + bottom) / 2, share)

    def box(self, height_px: int, width_px: int) -> tuple[int, int, int]:
        """Return its left, top and side in pixels, moved as far as it must be to lie inside."""
        side_px = max(round(self.share * min(height_px, width_px)), 1)
        left, top = (
            min(max(round(middle * size_px - side_px / 2), 0), size_px - side_px)
            for middle, size_px in ((self.x, width_px), (self.y, height_px))
        )
        return left, top, side_px

    def cut(self, pixels: Pixels) -> Pixels:
        left, top, side_px = self.box(*pixels.shape[:2])
        return pixels[top : top + side_px, left : left + side_px]


def find_close_ups(views: Sequence[str], pictures: Sequence[Pixels | None]) -> list[CloseUp]:
    """Return a close-up round the gripper in each view, or of the middle where none is found.

    A camera on the hand has the gripper in its middle already.
    """
    fixed = [None if is_on_the_hand(view) else p for view, p in zip(views, pictures, strict=True)]
    if all(pixels is None for pixels in fixed):
        return [CloseUp()] * len(views)
    seen = keypoint_network().find(fixed)
    return [_round_the_gripper(seen[seen.view == number]) for number in range(len(views))]


def _round_the_gripper(seen: Keypoints) -> CloseUp:
    fingers = [seen[seen.mark == m] for m in (LandmarkKind.FINGER_LEFT, LandmarkKind.FINGER_RIGHT)]
    places = [f.place[f.chance.argmax()] for f in fingers if f.chance.max(initial=0.0) > SURE]
    if not places:
        return CloseUp()
    x, y = np.mean(places, axis=0).tolist()
    return CloseUp(x, y + BELOW_GRIPPER, GRIPPER_SHARE)


@cache
def keypoint_network() -> KeypointNetwork:
    return load_model(SHIPPED)
