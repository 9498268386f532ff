"""Finding a camera or labware that is too far from its estimate for the filter to draw it in."""

import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.detectors.reflex.bench_state import BenchState
from labrobfail_supervisor.detectors.reflex.kalman import ON_HAND, Points
from labrobfail_supervisor.detectors.reflex.keypoints import Keypoints
from labrobfail_supervisor.execution.pose import Array

SWINGS_RAD = np.radians(np.arange(-24, 25, 2))
ASIDE, NEAR = 0.025, 0.018
"""In picture widths: how far aside a camera usually points, and how near a keypoint then is."""
SEARCH_M, SAME_PLACE_M = 0.14, 0.012


def alike(points: Points, seen: Keypoints) -> NDArray[np.bool_]:
    return np.asarray((points.view[:, None] == seen.view) & (points.mark[:, None] == seen.mark))


def search_camera(
    bench: BenchState, view: int, seen: Keypoints, spreads: Array, hand_known: bool
) -> None:
    """Try the camera all along its arc, for where most of what it sees is explained.

    It may also point a little aside, which a row of holes would otherwise mislead about.
    """
    geometry, points = bench.geometry, bench.points
    visible = (points.owner != ON_HAND) | hand_known
    rows, columns = np.nonzero(alike(points, seen) & (visible & (points.view == view))[:, None])
    points, tries = points[rows], []
    points_m = geometry.in_base_m(points)
    for swing_rad in SWINGS_RAD if len(rows) else ():
        geometry.swing_camera(view, swing_rad, 0.1)
        gaps = (seen.place[columns] - geometry.in_picture(points.view, points_m)) @ [1, 1j]
        asides = np.append(0, gaps[np.abs(gaps) < 3 * ASIDE])
        nearness = seen.chance[columns] * np.exp(
            -(np.abs(gaps - asides[:, None]) ** 2) / NEAR**2 / 2
        )
        merits = nearness.sum(axis=1) - np.abs(asides / ASIDE) ** 2 / 4 - 2 * swing_rad**2
        tries.append((merits.max(), swing_rad, nearness[merits.argmax()] > 0.4))
    if tries:
        _, swing_rad, near = max(tries, key=lambda attempt: attempt[0])
        geometry.swing_camera(view, swing_rad, 0.1)
        geometry.fit(points[near], seen.place[columns[near]], 2 * spreads[columns[near]], [9, 3])


def search_labware(
    bench: BenchState, lost: list[tuple[list[int], float]], seen: Keypoints, views: list[int]
) -> None:
    """Search around each group, and move it if that many keypoints' worth agree on a place."""
    if not lost or not len(seen.mark):
        return
    geometry, points = bench.geometry, bench.points
    usable = np.isin(points.view, views)
    rows, columns = np.nonzero(alike(points, seen) & usable[:, None])
    points, chances = points[rows], seen.chance[columns]
    points_m = geometry.in_base_m(points)
    offsets_m = geometry.on_level(points.view, seen.place[columns], points_m[:, 2])
    offsets_m -= points_m[:, :2]
    distances_m = np.hypot(*offsets_m.T)
    for group, least_support in lost:
        own = np.isin(points.owner, group)
        claimed = columns[~own & (distances_m < 1.5 * SAME_PLACE_M)]
        free = own & (distances_m < SEARCH_M) & ~np.isin(columns, claimed)
        gaps_m = np.linalg.norm(offsets_m[free, None] - offsets_m[free], axis=2)
        agree = chances[free] * np.exp(-((gaps_m / SAME_PLACE_M) ** 2) / 2)
        support = agree.sum(axis=1)
        merits = support + 0.8 * np.exp(-((distances_m[free] / SAME_PLACE_M) ** 2) / 2)
        if support.max(initial=0.0) > least_support:
            best = agree[merits.argmax()]
            shift_m = best @ offsets_m[free] / best.sum()
            if np.hypot(*shift_m) > SAME_PLACE_M:
                geometry.labware_m[group] += shift_m
                geometry.loosen(group, SAME_PLACE_M)
