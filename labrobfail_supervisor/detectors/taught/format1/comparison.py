"""How unlike the nearest good picture a new one is, at its worst spot."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.core.frames import Pixels

WIDTH, HEIGHT = 160, 120
WINDOW = 11
CANDIDATES = 3
LARGEST_NUDGE = 0.04
SAME_SCENE_CORRELATION = 0.5

Map = NDArray[np.float32]


@dataclass(frozen=True)
class Difference:
    """`region` is left, top, right and bottom, from 0 to 1."""

    distance: float
    same_scene: bool
    region: tuple[float, ...]


def thumbnail(pixels: Pixels) -> Pixels:
    return np.asarray(cv2.resize(pixels, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA), np.uint8)


def _relief(small: Pixels) -> Map:
    """Log brightness less its wide surroundings: exposure, tint and soft shadows drop out."""
    logs = np.log(cv2.GaussianBlur(small, (0, 0), 0.8).astype(np.float32) + 24)
    logs -= logs.mean(axis=(0, 1))
    return np.asarray(logs - cv2.blur(logs.mean(axis=2), (41, 41))[..., None], np.float32)


def _gist(relief: Map) -> Map:
    coarse = cv2.resize(relief, (WIDTH // 8, HEIGHT // 8), interpolation=cv2.INTER_AREA).ravel()
    return np.asarray(coarse / max(float(np.linalg.norm(coarse)), 1e-6), np.float32)


def _aligned(good: Map, seen: Map) -> Map:
    """Undo a nudge of the camera. A larger move is left in, to be seen as a difference."""
    warp = np.eye(2, 3, dtype=np.float32)
    try:
        criteria = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 1e-3)
        greys = seen.mean(axis=2), good.mean(axis=2)
        cv2.findTransformECC(*greys, warp, cv2.MOTION_EUCLIDEAN, criteria)
    except cv2.error:
        return good
    corners = np.array([[0, WIDTH, 0, WIDTH], [0, 0, HEIGHT, HEIGHT], [1, 1, 1, 1]])
    if np.abs(warp @ corners - corners[:2]).max() > LARGEST_NUDGE * WIDTH:
        return good
    # Where the good picture does not reach, the new one is compared with itself.
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    size = (WIDTH, HEIGHT)
    moved = cv2.warpAffine(good, warp, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    reached = cv2.warpAffine(np.ones_like(good), warp, size, flags=flags) > 0.99
    return np.where(reached, moved, seen).astype(np.float32)


def _excess(first: Map, second: Map) -> Map:
    """How far each pixel of one lies outside the range of its neighbours in the other."""
    kernel = np.ones((3, 3), np.uint8)
    above, below = first - cv2.dilate(second, kernel), cv2.erode(second, kernel) - first
    return np.asarray(np.maximum(np.maximum(above, below), 0).mean(axis=2), np.float32)


class Album:
    """The good pictures, as thumbnails."""

    def __init__(self, thumbnails: Pixels) -> None:
        self.thumbnails = thumbnails
        self._gists = np.array([_gist(_relief(small)) for small in thumbnails])

    def compare(self, small: Pixels) -> Difference:
        seen = _relief(small)
        likeness = self._gists @ _gist(seen)
        maps = []
        for index in np.argsort(-likeness)[:CANDIDATES]:
            good = _aligned(_relief(self.thumbnails[index]), seen)
            maps.append(
                cv2.blur(np.maximum(_excess(seen, good), _excess(good, seen)), (WINDOW,) * 2)
            )
        worst = min(maps, key=np.max)
        rows, columns = np.nonzero(worst >= 0.7 * worst.max())
        box = columns.min() / WIDTH, rows.min() / HEIGHT
        box_end = (columns.max() + 1) / WIDTH, (rows.max() + 1) / HEIGHT
        same_scene = bool(likeness.max() >= SAME_SCENE_CORRELATION)
        return Difference(float(worst.max()), same_scene, tuple(map(float, (*box, *box_end))))
