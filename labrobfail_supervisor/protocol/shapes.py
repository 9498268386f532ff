"""The outlines of glassware: where it is gripped, and how much it holds at a tilt."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.protocol.labware import TOOLS, Labware, LabwareKind

Array = NDArray[np.float64]

GRASP_BELOW_RIM_M = 0.035
FINGER_REACH_M = 0.03
SHAFT_M = 0.11
"""A tool's length from its point up to the collar that it hangs by."""

_STRAIGHT = ((0.0, 1.0), (1.0, 1.0))
_FLARED = ((0.0, 0.84), (1.0, 1.0))
# The standard and the variant form, each as (share of the height, share of the radius).
_OUTLINES = {
    LabwareKind.FLASK: (
        ((0, 1), (0.08, 1), (0.62, 0.47), (1, 0.47)),
        ((0, 0.7), (0.12, 0.94), (0.3, 1), (0.47, 0.85), (0.62, 0.47), (1, 0.47)),
    ),
    LabwareKind.BOTTLE: (
        ((0, 1), (0.7, 1), (0.86, 0.64), (1, 0.64)),
        ((0, 0.88), (0.1, 1), (0.62, 1), (1, 0.66)),
    ),
    LabwareKind.TEST_TUBE: (((0, 0.55), (0.08, 1), (1, 1)), ((0, 0.2), (0.25, 1), (1, 1))),
    LabwareKind.CYLINDER: (_STRAIGHT, ((0, 1), (0.88, 1), (1, 1.2))),
}
_GRIP_SHARES = {
    LabwareKind.FLASK: 0.82,
    LabwareKind.BOTTLE: 0.5,
    LabwareKind.CAP: 0.65,
    LabwareKind.TEST_TUBE: 0.75,
}
_TILTS_RAD = np.radians(np.arange(0, 180.1, 0.5))
_SLICES = 200


def outline_m(item: Labware) -> Array:
    """Return rows of height and radius, from the base up to the rim."""
    shares = _OUTLINES.get(item.kind, (_STRAIGHT, _FLARED))[item.form == "variant"]
    return np.array(shares, np.float64) * (item.height_m, item.diameter_m / 2)


def mouth_radius_m(item: Labware) -> float:
    return float(outline_m(item)[-1, 1])


def grip_height_m(item: Labware) -> float:
    if item.kind in TOOLS:
        return SHAFT_M + 0.026
    if item.kind in _GRIP_SHARES:
        return _GRIP_SHARES[item.kind] * item.height_m
    return max(item.height_m - GRASP_BELOW_RIM_M, 0.6 * item.height_m)


def grip_radius_m(item: Labware) -> float:
    return mouth_radius_m(item) if item.kind is LabwareKind.FLASK else item.diameter_m / 2


def widest_grip_radius_m(item: Labware) -> float:
    """Return the widest that the fingers may close on, which on a short flask is its cone."""
    if item.kind is not LabwareKind.FLASK:
        return grip_radius_m(item)
    heights_m = np.linspace(grip_height_m(item) - FINGER_REACH_M, item.height_m, 16)
    return float(np.interp(heights_m, *outline_m(item).T).max())


class Hollow:
    """The inside of a vessel. Tilted, it holds what lies below the lowest point of its rim."""

    def __init__(self, outline: Array) -> None:
        height_m, lip_m = outline[-1]
        self._edges_m = np.linspace(0, height_m, _SLICES + 1)
        heights_m = (self._edges_m[1:] + self._edges_m[:-1]) / 2
        radii_m = np.interp(heights_m, *outline.T)
        discs_ml = np.pi * radii_m**2 * height_m / _SLICES * 1e6
        self._below_ml = np.append(0.0, np.cumsum(discs_ml))
        # The surface cuts each disc along a chord, this many radii from the disc's centre.
        cotangents = 1 / np.tan(np.clip(_TILTS_RAD, 1e-9, np.pi - 1e-9))[:, None]
        chords = np.clip((lip_m - (height_m - heights_m) * cotangents) / radii_m, -1, 1)
        wet = (np.arccos(chords) - chords * np.sqrt(1 - chords**2)) / np.pi
        self._held_ml = np.minimum.accumulate(wet @ discs_ml)
        self.full_ml = float(self._below_ml[-1])

    def capacity_ml(self, tilt_rad: float) -> float:
        return float(np.interp(tilt_rad, _TILTS_RAD, self._held_ml))

    def tilt_rad(self, kept_ml: float) -> float:
        """The least tilt at which no more than `kept_ml` stays in."""
        empty = int(np.argmax(self._held_ml < 1e-9)) + 1
        return float(np.interp(kept_ml, self._held_ml[:empty][::-1], _TILTS_RAD[:empty][::-1]))

    def level_m(self, volume_ml: float) -> float:
        return float(np.interp(volume_ml, self._below_ml, self._edges_m))


def hollow(item: Labware) -> Hollow:
    return _hollow(outline_m(item).tobytes())


@lru_cache(maxsize=64)
def _hollow(outline: bytes) -> Hollow:
    return Hollow(np.frombuffer(outline).reshape(-1, 2))
