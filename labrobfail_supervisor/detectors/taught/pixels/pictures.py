"""Brings pictures to one size, one frame of reference and one light, to compare them."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.cameras.frames import Pixels

Map = NDArray[np.float32]
Mask = NDArray[np.bool_]
Size = tuple[int, int]
"""Width and height, as OpenCV has them."""

FINE_PX, SMALL_PX, CELL_PX = 448, 160, 8
LARGEST_NUDGE = 0.04
"""How far a corner of the picture may move, as a share of its longer side."""

SQUARE = np.ones((3, 3), np.uint8)
_LOGS = np.log(np.arange(256, dtype=np.float32) + 24)
_CORNERS = np.array([[0, 1, 0, 1], [0, 0, 1, 1]])


def sized(shape: Size, longer_px: int, step_px: int = 1) -> Size:
    width, height = (max(round(side * longer_px / max(shape) / step_px), 4) for side in shape)
    return width * step_px, height * step_px


def size_of(picture: NDArray[np.generic]) -> Size:
    return picture.shape[1], picture.shape[0]


def resized(pixels: Pixels, size: Size) -> Pixels:
    how = cv2.INTER_AREA if size[0] < pixels.shape[1] else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(pixels, size, interpolation=how), np.uint8)


def stretched(values: Map, size: Size) -> Map:
    return np.asarray(cv2.resize(values, size, interpolation=cv2.INTER_NEAREST_EXACT), np.float32)


def grey(pixels: Pixels) -> Pixels:
    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.uint8)


def relief(pixels: Pixels, reach: float = 0.25) -> Map:
    """Return log brightness less that of the surroundings, so that shadows and tints drop out."""
    logs = cv2.LUT(cv2.GaussianBlur(pixels, (3, 3), 0), _LOGS)
    side = int(reach * max(pixels.shape[:2])) | 1
    return np.asarray(logs - cv2.blur(logs, (side, side)), np.float32)


def texture(pixels: Pixels) -> Pixels:
    """Return a grey picture to measure motion on, which is much the same in any light."""
    levels = cv2.addWeighted(ridges := relief(grey(pixels), 0.08), 200, ridges, 0, 128)
    return np.asarray(levels.clip(0, 255), np.uint8)


@dataclass(frozen=True, eq=False)
class Placement:
    """An affine `warp` from a good picture to a new one, in shares of the longer side."""

    warp: NDArray[np.float64]
    shift: float

    @classmethod
    def of(cls, warp_px: NDArray[np.float64] | None, size: Size) -> "Placement":
        warp = np.eye(2, 3) if warp_px is None else warp_px / [1, 1, max(size)]
        corners = _CORNERS * np.array(size)[:, None] / max(size)
        moves = warp[:, :2] @ corners + warp[:, 2:] - corners
        return cls(warp, float(np.hypot(*moves).max()))


def find_nudge(good: Pixels, seen: Pixels, steady: Mask) -> Placement:
    """Return how most of the picture has moved. A large move is left in, to show as a change."""
    size = size_of(good)
    columns, rows = (np.arange(6, side - 5, 13) for side in size)
    grid = np.stack(np.meshgrid(columns, rows), -1)
    starts = grid.reshape(-1, 1, 2).astype(np.float32)
    ends, found, _ = cv2.calcOpticalFlowPyrLK(
        texture(good),
        texture(seen),
        starts,
        starts.copy(),
        winSize=(13, 13),
        maxLevel=2,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03),
        minEigThreshold=2e-3,
    )
    followed = (found.ravel() > 0) & steady[grid[..., 1], grid[..., 0]].ravel()
    warp = None
    if followed.sum() >= 6:
        warp, _ = cv2.estimateAffinePartial2D(
            starts[followed], ends[followed], ransacReprojThreshold=0.5, maxIters=200
        )
    nudge = Placement.of(None if warp is None else np.asarray(warp, np.float64), size)
    return nudge if nudge.shift <= LARGEST_NUDGE else Placement.of(None, size)


def matched(good: Pixels, seen: Pixels, nudge: Placement, watched: Mask) -> tuple[Pixels, Pixels]:
    """Return both in the good one's frame, equally bright, and equal wherever nothing is known."""
    size = size_of(good)
    warp = nudge.warp * [1, 1, max(size)]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    moved = cv2.warpAffine(seen, warp, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    reached = cv2.warpAffine(np.full(good.shape[:2], 255, np.uint8), warp, size, flags=flags)
    rim = np.ones((max(size) // 80 | 1,) * 2, np.uint8)
    known = (cv2.erode(reached, rim, borderValue=(0,)) == 255) & watched
    first, second = _equally_bright(good, np.asarray(moved, np.uint8), known)
    cv2.copyTo(first, (~known).view(np.uint8), second)
    return first, second


def _equally_bright(first: Pixels, second: Pixels, known: Mask) -> tuple[Pixels, Pixels]:
    """The darker is brightened, so that it loses the highlights that the other has lost."""
    every = np.s_[:: max(known.shape) // 32, :: max(known.shape) // 32]
    ones, others = (picture[every][known[every]] for picture in (first, second))
    unclipped = np.maximum(ones, others).max(axis=1) < 250
    if unclipped.sum() < 32:
        return first, second
    ones, others = ones[unclipped], others[unclipped]
    if ones.mean() < others.mean():
        return np.asarray(cv2.LUT(first, _tone_curves(ones, others)), np.uint8), second
    return first, np.asarray(cv2.LUT(second, _tone_curves(others, ones)), np.uint8)


def _tone_curves(given: Pixels, wanted: Pixels) -> Pixels:
    """For each channel, a gain that varies with the level, from the medians of four ranges."""
    order = np.argsort(given.astype(int) + wanted, axis=0)[: len(given) // 4 * 4]
    ones, others = (
        np.take_along_axis(p, order, 0).reshape(4, -1, 3) + 8.0 for p in (given, wanted)
    )
    knots, gains = _medians(ones), _medians(others / ones)
    levels = np.arange(256) + 8.0
    curves = [levels * np.interp(levels, knots[:, c], gains[:, c]) - 8 for c in range(3)]
    return np.asarray(np.stack(curves, -1).round().clip(0, 255)[None], np.uint8)


def _medians(values: NDArray[np.floating]) -> NDArray[np.float64]:
    """Along the second axis, in a fraction of the time that `np.median` takes on so few."""
    ranked, count = np.sort(values, axis=1), values.shape[1]
    return np.asarray((ranked[:, (count - 1) // 2] + ranked[:, count // 2]) / 2)


def change(first: Map, second: Map, window_px: int = 5) -> Map:
    """Return the local contrast between two reliefs, less what half a pixel of play explains."""
    edges = [cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, SQUARE) for picture in (first, second)]
    excess = np.maximum(cv2.absdiff(first, second) - 0.25 * cv2.min(*edges), 0)
    mean = cv2.transform(excess, np.full((1, 3), 1 / 3))
    return np.asarray(cv2.blur(mean, (window_px, window_px)), np.float32)


def cells(changes: Map) -> Map:
    """Return the maximum in each square of `CELL_PX`."""
    square = np.ones((CELL_PX, CELL_PX), np.uint8)
    return np.asarray(cv2.dilate(changes, square, anchor=(0, 0))[::CELL_PX, ::CELL_PX], np.float32)
