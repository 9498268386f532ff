"""The parts of a picture that known things cover, and the part that shows the work area."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from labrobfail_supervisor.cameras.geometry import Array, Pinhole
from labrobfail_supervisor.detectors.bench_watch.colour import Mask

WORK_AREA_M = 0.3
"""The bench is watched up to this far from any place where the arm works."""
_ROUND = np.exp(2j * np.pi * np.arange(16) / 16)


class Capsule(NamedTuple):
    """All that is within `radius_m` of the line between two points."""

    start_m: Array
    end_m: Array
    radius_m: float


def along(points_m: Array, radius_m: float) -> list[Capsule]:
    return [Capsule(start_m, end_m, radius_m) for start_m, end_m in pairwise(points_m)]


def covered(camera: Pinhole, capsules: Iterable[Capsule], size: tuple[int, int]) -> Mask:
    mask, listed = np.zeros(size[::-1], np.uint8), list(capsules)
    if listed:
        places, depths_m = camera.project([capsule[:2] for capsule in listed])
        radii = np.array([capsule.radius_m for capsule in listed])[:, None] / depths_m
        rims = np.column_stack([_ROUND.real, _ROUND.imag]) * camera.focal
        outlines = (places[:, :, None] + radii[..., None, None] * rims).clip(-8, 8) * size - 0.5
        for outline in outlines.reshape(len(listed), -1, 2).round().astype(np.int32):
            cv2.fillConvexPoly(mask, cv2.convexHull(outline), 1)
    return mask.view(np.bool_)


def hides(camera: Pinhole, capsules: Iterable[Capsule], point_m: Array) -> bool:
    """Return whether any of the capsules is between the camera and the point."""
    sight_m = point_m - camera.position_m
    for start_m, end_m, radius_m in capsules:
        ways_m = np.linspace(start_m, end_m, 12) - camera.position_m
        shares = ways_m @ sight_m / (sight_m @ sight_m)
        if (
            (np.linalg.norm(ways_m - shares[:, None] * sight_m, axis=1) < radius_m) & (shares < 1)
        ).any():
            return True
    return False


def bench_points_m(camera: Pinhole, size: tuple[int, int], height_m: float = 0.0) -> Array:
    """Return the x and y of the bench's top that each pixel shows."""
    across, down = ((np.arange(side) + 0.5) / side for side in size)
    return camera.on_level(np.stack(np.meshgrid(across, down), axis=-1), height_m)[..., :2]


def within(points_m: Array, places_m: Array, radius_m: float) -> Mask:
    """Return which of the points are that near to any of the places."""
    near = np.zeros(points_m.shape[:-1], bool)
    for x_m, y_m in places_m[:, :2]:
        near |= (points_m[..., 0] - x_m) ** 2 + (points_m[..., 1] - y_m) ** 2 < radius_m**2
    return near
