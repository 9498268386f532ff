"""Finds how far a step's target has moved along the bench, by matching its edges in every view."""

from collections.abc import Mapping

import cv2
import numpy as np

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.cameras.geometry import Pinhole
from labrobfail_supervisor.detectors.bench_watch import colour
from labrobfail_supervisor.detectors.bench_watch.colour import Levels
from labrobfail_supervisor.detectors.taught.geometry.cell import Edges, Target
from labrobfail_supervisor.execution.pose import Array

SIDE_PX, DARK_NOISE = 320, 16.0
REACH_M, PITCH_M, NEAR_M, APART_M = 0.075, 0.003, 0.008, 0.014
STAYED_SHARE = 0.42
"""Of the usual match: so much must be left for a target to be in its place."""
MOVED_SHARE, FOUND_SHARE, CLEAR_LEAD = 0.15, 0.35, 1.4
"""Of the usual match: how much must have gone, and be found again, and by what lead."""


def _grid_m(reach_m: float, pitch_m: float) -> Array:
    steps_m = pitch_m * np.arange(-round(reach_m / pitch_m), round(reach_m / pitch_m) + 1)
    return np.stack(np.meshgrid(steps_m, steps_m, 0.0), axis=-1).reshape(-1, 3)


_COARSE_M, _FINE_M = _grid_m(REACH_M, PITCH_M), _grid_m(PITCH_M, PITCH_M / 6)
_NEAR = np.linalg.norm(_COARSE_M, axis=1) < NEAR_M


def gradients_of(pixels: Pixels) -> Levels:
    """Return rows x columns x direction x channel, in logarithmic levels."""
    levels = np.log(colour.levels_of(pixels, colour.size_for(pixels, SIDE_PX)) + DARK_NOISE)
    return np.stack([cv2.Sobel(levels, -1, 1, 0), cv2.Sobel(levels, -1, 0, 1)], axis=2)


def likeness(first: Levels, second: Levels) -> Levels:
    """From 0 to 1, for gradients with their six numbers last."""
    squares = np.einsum("...k,...k", first, first) + np.einsum("...k,...k", second, second)
    return np.asarray((2 * np.einsum("...k,...k", first, second) / (squares + 1e-6)).clip(0) ** 2)


def locate(
    target: Target, cameras: Mapping[str, Pinhole], gradients: Mapping[str, Levels]
) -> tuple[Array, float] | None:
    """Return the target's shift and the share of its edges that match there, if it is found.

    Some edges may be of the bench or of a neighbour, and stay. So a shift counts if it explains
    those that have gone.
    """
    shown = [edges for edges in target.edges if edges.view in gradients]
    if not shown:
        return None
    whitened = {edges.view: gradients[edges.view] @ edges.whitening for edges in shown}

    def matches(shifts_m: Array) -> Levels:
        return np.hstack([_matches(e, cameras[e.view], whitened[e.view], shifts_m) for e in shown])

    coarse = matches(_COARSE_M)
    stayed = coarse[nearby := np.flatnonzero(_NEAR)[coarse[_NEAR].mean(axis=1).argmax()]]
    gains = (coarse - stayed).clip(0).mean(axis=1)
    best, gone = int(gains.argmax()), target.usual - stayed.mean()
    rival = gains[np.linalg.norm(_COARSE_M - _COARSE_M[best], axis=1) > APART_M].max()
    if gone > MOVED_SHARE * target.usual and gains[best] > max(
        FOUND_SHARE * gone, CLEAR_LEAD * rival
    ):
        weights = np.where(coarse[best] > stayed, 1.0, 0.2)
    elif stayed.mean() > STAYED_SHARE * target.usual:
        best, weights = nearby, np.ones(len(stayed))
    else:
        return None
    fine = matches(_COARSE_M[best] + _FINE_M)
    finest = int((fine @ weights).argmax())
    return _COARSE_M[best] + _FINE_M[finest], float(fine[finest].mean())


def _matches(edges: Edges, camera: Pinhole, gradients: Levels, shifts_m: Array) -> Levels:
    """Shifts x points."""
    points_m = ((edges.points_m - camera.position_m) @ camera.axes).astype(np.float32)
    shifts = (shifts_m @ camera.axes).astype(np.float32)
    across_m, down_m, depths_m = (points_m[:, n] + shifts[:, n, None] for n in range(3))
    size = np.array(gradients.shape[1::-1])
    focal, centre = (camera.focal * size).tolist(), (camera.centre * size - 0.5).tolist()
    x_px, y_px = (
        across_m / depths_m * focal[0] + centre[0],
        down_m / depths_m * focal[1] + centre[1],
    )
    found = [cv2.remap(gradients[:, :, way], x_px, y_px, cv2.INTER_LINEAR) for way in (0, 1)]
    return likeness(np.concatenate(found, axis=2), edges.gradients)
