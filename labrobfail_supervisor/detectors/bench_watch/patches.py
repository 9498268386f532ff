"""Groups the pixels that differ into patches, and makes a verdict of one that lasts."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from labrobfail_supervisor.cameras.geometry import Array, Pinhole
from labrobfail_supervisor.core.taxonomy import Severity
from labrobfail_supervisor.core.verdict import State, Verdict, score_of
from labrobfail_supervisor.detectors.bench_watch.colour import Mask

LEAST_M2 = 2.5e-4
"""The least area that counts, as the camera sees it. A puddle of 1 ml is about this."""
THINNEST_M = 0.007
LINGERS_S = 0.35
"""A patch that is lost for less than this is still there, so that a hold does not flicker."""
WORDS = "something is in the work area that should not be"


@dataclass(frozen=True, eq=False)
class Patch:
    """`area_m2` is as if it stood upright on the bench, and `middle` is its place."""

    view: str
    mask: Mask
    area_m2: float
    middle: Array

    @property
    def region(self) -> tuple[float, ...]:
        left, top, width, height = cv2.boundingRect(self.mask.view(np.uint8))
        corners = np.array([left, top, left + width, top + height]) / (self.mask.shape[::-1] * 2)
        return tuple(corners.round(3).tolist())

    def overlaps(self, other: "Patch") -> bool:
        alike = self.view == other.view and self.mask.shape == other.mask.shape
        return alike and bool((self.mask & other.mask).any())

    def verdict(self, reason: str = WORDS) -> Verdict:
        """It has no type, so it holds the arm, and stops it only if it lasts."""
        score = score_of(self.area_m2 / LEAST_M2)
        return Verdict(
            State.FAILURE,
            score,
            severity=Severity.CRITICAL,
            reason=reason,
            view=self.view,
            region=self.region,
        )


def patches_of(view: str, camera: Pinhole, differs: Mask, bench_m: float = 0.0) -> list[Patch]:
    """Return the patches that are large enough, the largest first. Thin lines are left out."""
    if not differs.any():
        return []
    size = np.array(differs.shape[::-1])

    def pixel_m(place: Array) -> float:
        depth_m = camera.project(camera.on_level(place, bench_m))[1]
        return float(min(depth_m, 2.0) / np.sqrt((camera.focal * size).prod()))

    side_px = max(round(THINNEST_M / pixel_m(camera.centre)), 2)
    solid = cv2.morphologyEx(
        differs.view(np.uint8), cv2.MORPH_OPEN, np.ones((side_px,) * 2, np.uint8)
    )
    count, parts, sizes, middles = cv2.connectedComponentsWithStats(solid)
    found = [
        Patch(view, parts == part, area_m2, middle)
        for part in range(1, count)
        for middle in [(middles[part] + 0.5) / size]
        if (area_m2 := sizes[part, cv2.CC_STAT_AREA] * pixel_m(middle) ** 2) > LEAST_M2
    ]
    return sorted(found, key=lambda patch: -patch.area_m2)


class Persistence:
    """Keeps a patch that overlaps one from the look before, in the same view."""

    def __init__(self) -> None:
        self._before: list[Patch] = []
        self._lasting: Patch | None = None
        self._seen_s = -math.inf

    def update(self, found: list[Patch], time_s: float) -> Patch | None:
        lasting = [patch for patch in found if any(map(patch.overlaps, self._before))]
        self._before = found
        if lasting:
            self._lasting, self._seen_s = max(lasting, key=lambda patch: patch.area_m2), time_s
        return self._lasting if time_s - self._seen_s < LINGERS_S else None
