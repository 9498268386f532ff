"""Finds a vessel's rim, and a rod in its mouth, as thin lines in a picture.

A line differs from both of its sides, and an edge does not. The network alone will not do: it
guesses at a mouth even under a lid, often misses one of tinted glass, and seldom sees a rod's top
behind what the hand holds.
"""

from itertools import product

import cv2
import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.detectors.reflex.kalman import PoseFilter
from labrobfail_supervisor.detectors.reflex.lines import (
    SIDE_PX,
    Levels,
    colours_at,
    dot,
    line_levels,
    scaled,
)
from labrobfail_supervisor.execution.pose import Array
from labrobfail_supervisor.protocol.labware import Labware
from labrobfail_supervisor.protocol.shapes import mouth_radius_m

BESIDE_PX = 1.8
ARCS, POINTS = 12, 48
_JUDGED = slice(1, 6)
"""Of the arcs, faintest first. One may be hidden, and a lid's edge can pass for the best half."""
_SHIFTS_PX = np.array(list(product(np.linspace(-4, 4, 11), repeat=2)))
_CIRCLE = 0.97 * np.exp(2j * np.pi * np.arange(POINTS) / POINTS)
_CORNERS = np.exp(2j * np.pi * np.arange(7) / 6)
_SIDES = np.diff(_CORNERS)
_HEXAGON = (_CORNERS[:-1, None] + _SIDES[:, None] * np.linspace(0.1, 0.9, POINTS // 6)).ravel()
_TURNS = np.exp(1j * np.radians(np.arange(0, 60, 7.5)))
# Points on a rim of radius 1 and its direction there, as x + iy, for each way it may be turned.
_OUTLINES = {
    "standard": [(_CIRCLE, 1j * _CIRCLE)],
    "variant": [(turn * _HEXAGON, turn * _SIDES.repeat(POINTS // 6)) for turn in _TURNS],
}


def rim_contrast(
    geometry: PoseFilter, view: int, pixels: Pixels, vessel: Labware, mouth_m: Array
) -> float:
    """Return by how many levels the fainter half of the rim differs from both of its sides.

    A rim is a thin line, where the outline of a lid is only an edge.
    """
    picture, radius_m = scaled(pixels), mouth_radius_m(vessel)

    def in_picture_px(points: NDArray[np.complex128]) -> Array:
        points_m = mouth_m + radius_m * np.column_stack([points.real, points.imag, 0 * points.real])
        return SIDE_PX * geometry.in_picture(np.full(POINTS, view), points_m)

    contrasts = []
    for outline, onward in _OUTLINES[vessel.form]:
        ring_px = in_picture_px(outline)
        along = in_picture_px(outline + 0.01 * onward) - ring_px
        aside_px = along[:, ::-1] * [1, -1] * BESIDE_PX / np.linalg.norm(along, axis=1)[:, None]
        rim, left, right = (_arc_colours(picture, ring_px + n * aside_px) for n in (0, 1, -1))
        contrasts.append(_line_contrast(rim - left, rim - right))
    return max(contrasts)


def _arc_colours(picture: Levels, ring_px: Array) -> Levels:
    """Shifts x arcs x channels. The mean along an arc takes out the camera's noise."""
    found = colours_at(picture, ring_px + _SHIFTS_PX[:, None])
    arcs = cv2.resize(found, (ARCS, len(found)), interpolation=cv2.INTER_AREA)
    return np.asarray(arcs, np.float32)


def _line_contrast(from_left: Levels, from_right: Levels) -> float:
    """At the best shift."""
    contrasts = line_levels(from_left, from_right)
    # A rim stands out in one way all round, which lines in the bench's pattern seldom do.
    ways = from_left + from_right
    ways *= ((contrasts > 0) / (np.sqrt(dot(ways, ways)) + 1e-3))[..., None]
    contrasts *= dot(ways, ways.sum(axis=1, keepdims=True)) > 0
    judged = np.sort(contrasts, axis=1)[:, _JUDGED]
    # By the mean alone, the bright part of a half-covered rim would make up for the rest.
    return float(np.minimum(judged.mean(axis=1), 1.2 * np.median(judged, axis=1)).max())
