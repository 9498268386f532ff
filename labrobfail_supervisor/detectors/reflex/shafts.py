"""Whether a rod stands in a vessel's mouth. What the hand holds often hides the rod's top."""

import numpy as np

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.detectors.reflex.kalman import PoseFilter
from labrobfail_supervisor.detectors.reflex.lines import SIDE_PX, colours_at, line_levels, scaled
from labrobfail_supervisor.execution.pose import UP, Array

PITCH_M, WALL_M, BESIDE_SHAFT_PX = 0.002, 0.004, 3.0
_RISES_M = np.linspace(-0.012, 0.024, 12)[:, None] * UP
HIDDEN_SHARE = 0.27


def shaft_contrast(
    geometry: PoseFilter, pictures: list[Pixels], mouth_m: Array, radius_m: float
) -> float:
    """Return by how many levels an upright line through the mouth stands out in every picture."""
    steps_m = np.arange(-radius_m, radius_m, PITCH_M)
    spots_m = np.stack(np.meshgrid(steps_m, steps_m, 0.0), axis=-1).reshape(-1, 3)
    spots_m = spots_m[np.linalg.norm(spots_m, axis=1) < max(radius_m - WALL_M, WALL_M)]
    lines_m = (mouth_m + spots_m[:, None] + _RISES_M).reshape(-1, 3)
    contrasts = []
    for view, pixels in enumerate(pictures):
        picture = scaled(pixels)
        places = geometry.in_picture(np.full(len(lines_m), view), lines_m)
        lines_px = SIDE_PX * places.reshape(len(spots_m), -1, 2)
        shaft, left, right = (
            colours_at(picture, lines_px + np.array([n * BESIDE_SHAFT_PX, 0])) for n in (0, 1, -1)
        )
        levels = line_levels(shaft - left, shaft - right)
        contrasts.append(np.quantile(levels, HIDDEN_SHARE, axis=1))
    return float(np.min(contrasts, axis=0).max())
