"""Finds a vessel's rim, and a rod in its mouth, as thin lines in a picture.

A line differs from both of its sides, and an edge does not. The network alone will not do: it
guesses at a mouth even under a lid, often misses one of tinted glass, and seldom sees a rod's top
behind what the hand holds.
"""

from collections.abc import Mapping
from itertools import product

import cv2
import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.detectors.reflex.kalman import PoseFilter
from labrobfail_supervisor.execution.pose import UP, Array
from labrobfail_supervisor.protocol.labware import Labware
from labrobfail_supervisor.protocol.shapes import mouth_radius_m

SIDE_PX = 256

Levels = NDArray[np.float32]
PITCH_M, WALL_M, BESIDE_SHAFT_PX = 0.002, 0.004, 3.0
_RISES_M = np.linspace(-0.012, 0.024, 12)[:, None] * UP
HIDDEN_SHARE, LONE_VIEW_SHARE = 0.27, 0.7
BESIDE_RIM_PX, OVER_WEAKER_SIDE = 1.8, 1.5
ARCS, POINTS = 12, 48
SCALES = (0.92, 1.0, 1.08)
"""Labware is never quite to size."""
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


def _scaled(pixels: Pixels) -> Levels:
    resized = cv2.resize(pixels, (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_AREA)
    return np.asarray(resized, np.float32)


def _colours_at(picture: Levels, places_px: Array) -> Levels:
    """Sample a picture at rows x columns of x and y, measured from the picture's corner."""
    x_px, y_px = np.moveaxis(places_px - 0.5, -1, 0).astype(np.float32, order="C")
    found = cv2.remap(picture, x_px, y_px, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(found, np.float32)


def _line_levels(from_left: Levels, from_right: Levels) -> Levels:
    """Return a line's contrast from the colour steps onto it. Those of an edge give none."""
    return np.sqrt(np.maximum(_dot(from_left, from_right), 0))


def _dot(first: Levels, second: Levels) -> Levels:
    return np.asarray(np.einsum("...k,...k", first, second))


def shaft_contrast(
    geometry: PoseFilter, pictures: Mapping[int, Pixels], mouth_m: Array, radius_m: float
) -> float:
    """Return by how many levels an upright line through the mouth stands out in every picture."""
    # With no second view to disagree, the vessel's own wall would pass for a rod.
    radius_m *= LONE_VIEW_SHARE if len(pictures) == 1 else 1.0
    steps_m = np.arange(-radius_m, radius_m, PITCH_M)
    spots_m = np.stack(np.meshgrid(steps_m, steps_m, 0.0), axis=-1).reshape(-1, 3)
    spots_m = spots_m[np.linalg.norm(spots_m, axis=1) < max(radius_m - WALL_M, WALL_M)]
    lines_m = (mouth_m + spots_m[:, None] + _RISES_M).reshape(-1, 3)
    contrasts = []
    for view, pixels in pictures.items():
        picture = _scaled(pixels)
        places = geometry.in_picture(np.full(len(lines_m), view), lines_m)
        lines_px = SIDE_PX * places.reshape(len(spots_m), -1, 2)
        shaft, left, right = (
            _colours_at(picture, lines_px + np.array([n * BESIDE_SHAFT_PX, 0])) for n in (0, 1, -1)
        )
        levels = _line_levels(shaft - left, shaft - right)
        contrasts.append(np.quantile(levels, HIDDEN_SHARE, axis=1))
    return float(np.min(contrasts, axis=0).max())


def rim_contrast(
    geometry: PoseFilter, view: int, pixels: Pixels, vessel: Labware, mouth_m: Array
) -> float:
    """Return by how many levels the fainter half of the rim differs from both of its sides."""
    picture, radius_m = _scaled(pixels), mouth_radius_m(vessel)

    def in_picture_px(points: NDArray[np.complex128]) -> Array:
        points_m = mouth_m + radius_m * np.column_stack([points.real, points.imag, 0 * points.real])
        return SIDE_PX * geometry.in_picture(np.full(POINTS, view), points_m)

    contrasts = []
    for (shape, onward), scale in product(_OUTLINES[vessel.form], SCALES):
        ring_px = in_picture_px(outline := scale * shape)
        along = in_picture_px(outline + 0.01 * onward) - ring_px
        aside_px = along[:, ::-1] * [1, -1] * BESIDE_RIM_PX / np.linalg.norm(along, axis=1)[:, None]
        rim, left, right = (_arc_colours(picture, ring_px + n * aside_px) for n in (0, 1, -1))
        contrasts.append(_line_contrast(rim - left, rim - right))
    return max(contrasts)


def _arc_colours(picture: Levels, ring_px: Array) -> Levels:
    """Shifts x arcs x channels. The mean along an arc takes out the camera's noise."""
    found = _colours_at(picture, ring_px + _SHIFTS_PX[:, None])
    arcs = cv2.resize(found, (ARCS, len(found)), interpolation=cv2.INTER_AREA)
    return np.asarray(arcs, np.float32)


def _line_contrast(from_left: Levels, from_right: Levels) -> float:
    """At the best shift."""
    contrasts = _line_levels(from_left, from_right)
    # The strong edge of a lid must not make up for a mere grain of the bench on its other side.
    stronger = np.sqrt(np.maximum(_dot(from_left, from_left), _dot(from_right, from_right)))
    contrasts = np.minimum(contrasts, OVER_WEAKER_SIDE * contrasts**2 / (stronger + 1e-3))
    # A rim stands out in one way all round, which lines in the bench's pattern seldom do.
    ways = from_left + from_right
    ways *= ((contrasts > 0) / (np.sqrt(_dot(ways, ways)) + 1e-3))[..., None]
    contrasts *= _dot(ways, ways.sum(axis=1, keepdims=True)) > 0
    judged = np.sort(contrasts, axis=1)[:, _JUDGED]
    # By the mean alone, the bright part of a half-covered rim would make up for the rest.
    return float(np.minimum(judged.mean(axis=1), 1.2 * np.median(judged, axis=1)).max())
