"""Finding labware that is too far from its estimate for the filter to draw it in."""

import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.detectors.reflex.bench_state import BenchState
from labrobfail_supervisor.detectors.reflex.kalman import Points
from labrobfail_supervisor.detectors.reflex.keypoints import Keypoints

SEARCH_M, SAME_PLACE_M = 0.14, 0.012


def alike(points: Points, seen: Keypoints) -> NDArray[np.bool_]:
    return np.asarray((points.view[:, None] == seen.view) & (points.mark[:, None] == seen.mark))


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
