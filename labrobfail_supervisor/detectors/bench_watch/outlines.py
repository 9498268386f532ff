"""The parts of a picture that known things cover, and the part that shows the work area."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from labrobfail_supervisor.cameras.geometry import Array, Pinhole
from labrobfail_supervisor.detectors.bench_watch.colour import Mask

WORK_AREA_M = 0.3
"""The bench is watched up to this far from any place where the arm works."""
_ROUND = np.array([(np.cos(rad), np.sin(rad)) for rad in np.arange(16) * np.pi / 8])


class Solid(NamedTuple):
    """All that is within `radius_m` of the convex hull of some points. Two make a capsule."""

    points_m: Array
    radius_m: float

    def grown(self, by_m: float) -> "Solid":
        return Solid(self.points_m, self.radius_m + by_m)


def capsule(start_m: Array, end_m: Array, radius_m: float) -> Solid:
    return Solid(np.array([start_m, end_m]), radius_m)


def along(points_m: Array, radius_m: float) -> list[Solid]:
    return [capsule(start_m, end_m, radius_m) for start_m, end_m in pairwise(points_m)]


def _outlines(camera: Pinhole, solids: Sequence[Solid]) -> list[tuple[Array, float]]:
    """Return for each solid the places whose hull is its outline, and its least depth."""
    if not solids:
        return []
    counts = [len(solid.points_m) for solid in solids]
    places, depths_m = camera.project(np.concatenate([solid.points_m for solid in solids]))
    radii = np.repeat([solid.radius_m for solid in solids], counts) / depths_m
    rims = (places[:, None] + radii[:, None, None] * _ROUND * camera.focal).clip(-8, 8)
    return [
        (rims[first:last].reshape(-1, 2), float(depths_m[first:last].min()))
        for first, last in pairwise(np.cumsum([0, *counts]))
    ]


def covered(camera: Pinhole, solids: Sequence[Solid], size: tuple[int, int]) -> Mask:
    mask = np.zeros(size[::-1], np.uint8)
    for places, _ in _outlines(camera, solids):
        cv2.fillConvexPoly(mask, cv2.convexHull((places * size - 0.5).round().astype(np.int32)), 1)
    return mask.view(np.bool_)


def hides(camera: Pinhole, solids: Sequence[Solid], point_m: Array) -> bool:
    """Return whether any of the solids may be between the camera and the point."""
    place, depth_m = camera.project(point_m)
    return any(
        cv2.pointPolygonTest(cv2.convexHull(places.astype(np.float32)), place.tolist(), False) > 0
        for places, nearest_m in _outlines(camera, solids)
        if nearest_m < depth_m
    )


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
