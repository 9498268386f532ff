"""Follows corners through the pictures of a run in which the arm moves. Many are on the hand."""

import math
from dataclasses import dataclass, field

import cv2
import numpy as np

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.execution.pose import Array
from labrobfail_supervisor.teaching.geometry.posed import PosedRun

LEAST_MOVE_M, MOST_MOVE_M = 0.008, 0.09
HALF_PX, MOST_CORNERS, LONGEST = 5, 30, 14
FASTEST = 2.2
"""In picture widths for each metre that the tip goes, as for a camera 0.6 m away."""
MOVING_LEVELS, WORST_MATCH = 25, 0.35


@dataclass
class Track:
    """A corner's place, from 0 to 1 each way, in some of a run's samples."""

    run: PosedRun
    samples: list[int] = field(default_factory=list)
    places: list[Array] = field(default_factory=list)


def track_corners(run: PosedRun, view: str) -> list[Track]:
    tracks: list[Track] = []
    alive: list[Track] = []
    last, before = 0, run.picture(view, 0)
    size = np.array(before.shape[1::-1])
    for sample, tip_m in enumerate(run.tips_m):
        if (way_m := math.dist(tip_m, run.tips_m[last])) < LEAST_MOVE_M:
            continue
        now = run.picture(view, sample)
        alive = [track for track in alive if len(track.samples) < LONGEST]
        born = [
            Track(run, [last], [(corner + 0.5) / size]) for corner in _corners(before, now, alive)
        ]
        followed, alive = alive + born if way_m < MOST_MOVE_M else [], []
        tracks += born
        for track in followed:
            reach_px = round(FASTEST * way_m * size[0]) + 3
            if (found := _follow(before, now, track.places[-1] * size - 0.5, reach_px)) is not None:
                track.samples.append(sample)
                track.places.append((found + 0.5) / size)
                alive.append(track)
        last, before = sample, now
    return [track for track in tracks if len(track.samples) > 2]


def _corners(before: Pixels, now: Pixels, alive: list[Track]) -> Array:
    """The strongest corners of what has moved, away from those that are being followed."""
    moved = (cv2.blur(cv2.absdiff(before, now), (3, 3)).max(axis=2) > MOVING_LEVELS).astype(
        np.uint8
    )
    for track in alive:
        x_px, y_px = (track.places[-1] * moved.shape[::-1]).astype(int).tolist()
        cv2.circle(moved, (x_px, y_px), HALF_PX, 0, -1)
    grey, wanted = cv2.cvtColor(before, cv2.COLOR_RGB2GRAY), max(MOST_CORNERS - len(alive), 1)
    corners = cv2.goodFeaturesToTrack(grey, wanted, 0.05, HALF_PX, mask=moved)
    return np.empty((0, 2)) if corners is None else corners[:, 0].astype(float)


def _follow(before: Pixels, now: Pixels, at_px: Array, reach_px: int) -> Array | None:
    """Return where a patch has gone, if it has moved and matches well."""
    side = (2 * HALF_PX + 1,) * 2
    patch = cv2.getRectSubPix(before, side, at_px.tolist())
    window = cv2.getRectSubPix(now, (side[0] + 2 * reach_px,) * 2, at_px.round().tolist())
    costs = cv2.matchTemplate(window, patch, cv2.TM_SQDIFF)
    least, _, (column, row), _ = cv2.minMaxLoc(costs)
    inside = min(row, column) > 0 and max(row, column) < 2 * reach_px
    if not inside or least > WORST_MATCH * patch.var(axis=(0, 1)).sum() * side[0] ** 2:
        return None
    lines = costs[row, column - 1 : column + 2], costs[row - 1 : row + 2, column]
    fractions = [(a - c) / (2 * (a - 2 * b + c) + 1e-6) for a, b, c in lines]
    found = at_px.round() + np.array([column, row]) - reach_px + fractions
    framed = (found > HALF_PX).all() and (found < np.array(now.shape[1::-1]) - HALF_PX).all()
    return found if framed and math.dist(found, at_px) > 1 else None
