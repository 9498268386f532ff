"""Finds what lay close to the labware, or on a pad, before the run began.

Only by being that close can it be told from the lab's usual clutter.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from labrobfail_supervisor.cameras.geometry import Array, Pinhole
from labrobfail_supervisor.detectors.bench_watch import colour, outlines
from labrobfail_supervisor.detectors.bench_watch.colour import Levels, Mask
from labrobfail_supervisor.detectors.bench_watch.masks import NEIGHBOURS, dilated, eroded
from labrobfail_supervisor.detectors.bench_watch.patches import Patch, patches_of
from labrobfail_supervisor.detectors.reflex import bodies
from labrobfail_supervisor.detectors.reflex.bench_state import BenchState
from labrobfail_supervisor.execution.grasps import heading
from labrobfail_supervisor.protocol.labware import LOOSE, LabwareKind

ODD, ODD_ON_PAD, PAD_RADII = 1.2, 2.0, 1.9
"""Multiples of what a shadow could do, and how far from its place a pad is looked for."""
MOST_PATCHES, LARGEST_M2 = 12, 0.02
CLEAR_M, BESIDE_M = 0.1, 0.05
"""No unknown thing may have its middle this near to labware's place, or to a fixture's edge."""
WAY_IN_M = 0.07
"""Nor this near to the point as far in front of that place, where the hand comes in."""
DOUBT_M = 0.015
"""It must be this much nearer if only one view shows it, or the work area's edge cuts it."""
SAME_SPOT_M, SHARP = 0.025, 0.9
HEIGHTS_M = (0.0, 0.01, 0.02, 0.03)


@dataclass(frozen=True, eq=False)
class BenchView:
    """A fixed view's picture, with the work `area`, and where the bench is `known`."""

    name: str
    camera: Pinhole
    levels: Levels
    area: Mask
    known: Mask

    @cached_property
    def shown(self) -> Mask:
        return self.area & self.known

    @cached_property
    def oddness(self) -> Levels:
        """How far each pixel is from the bench's colour."""
        return colour.excess(self.levels, colour.median_of(self.levels, self.shown))

    def shows(self, point_m: Array) -> bool:
        column, row = np.floor(self.camera.project(point_m)[0] * self.shown.shape[::-1]).astype(int)
        around = self.shown[
            max(row - 1, 0) : max(row + 2, 0), max(column - 1, 0) : max(column + 2, 0)
        ]
        return bool(around.sum() == 9)


class _ClearSpace:
    """The part of the bench that must be clear."""

    def __init__(self, bench: BenchState) -> None:
        bases_m = [np.array([*item.position_m, 0.0]) for item in bench.items if item.position_m]
        self._circles_m = [(base_m[:2], CLEAR_M) for base_m in bases_m]
        self._circles_m += [((m - WAY_IN_M * heading(m))[:2], WAY_IN_M) for m in bases_m]
        self._edges_m = [
            cv2.convexHull(part.points_m[:, :2].astype(np.float32))
            for owner, item in enumerate(bench.items)
            if item.kind not in LOOSE
            for part in bodies.labware(bench, owner)
        ]

    def inside_m(self, spot_m: Array) -> float:
        """Return how far inside it a spot is. Outside it is negative."""
        spot = spot_m[:2].tolist()
        return max(
            [radius_m - math.dist(middle_m, spot) for middle_m, radius_m in self._circles_m]
            + [BESIDE_M + cv2.pointPolygonTest(edge_m, spot, True) for edge_m in self._edges_m]
        )


def stray(bench: BenchState, views: Sequence[BenchView]) -> Patch | None:
    """Return a patch that is no known thing, and is close to the labware."""
    spots = [(patch, view) for view in views for patch in _odd_patches(bench, view)]
    clear = _ClearSpace(bench)
    for patch, view in spots:
        places_m = np.array([view.camera.on_level(patch.middle, each) for each in HEIGHTS_M])
        # Glare, and clutter that stands further off, can seem near in one view, but not in two.
        agreed_m = [
            spot_m
            for other, second in spots
            if second is not view
            if (spot_m := _meeting_m(places_m, second.camera, other)) is not None
        ]
        if agreed_m:
            inside = cv2.erode(view.area.view(np.uint8), NEIGHBOURS, borderValue=(0,))
            whole = inside[patch.mask].all()
            near = max(clear.inside_m(each_m) for each_m in agreed_m) > (0 if whole else DOUBT_M)
            # A flat thing that one view shows only in part seems to be higher up, and elsewhere.
            if near and clear.inside_m(places_m[1]) > -DOUBT_M:
                return patch
        elif (
            not any(other.shows(places_m[1]) for other in views if other is not view)
            and min(clear.inside_m(each_m) for each_m in places_m[:3]) > DOUBT_M
            and _is_sharp(patch, view)
        ):
            return patch
    return None


def _odd_patches(bench: BenchState, view: BenchView) -> list[Patch]:
    odd = view.shown & (view.oddness > ODD)
    points_m = outlines.bench_points_m(view.camera, (odd.shape[1], odd.shape[0]))
    for pad, item in enumerate(bench.items):
        if item.kind is LabwareKind.PAD:
            around = outlines.within(
                points_m, bench.base_m(pad)[None], PAD_RADII * item.diameter_m / 2
            )
            odd = (odd & ~around) | _on_pad(view, around & odd)
    patches = patches_of(view.name, view.camera, odd)[:MOST_PATCHES]
    return [patch for patch in patches if patch.area_m2 < LARGEST_M2]


def _on_pad(view: BenchView, odd: Mask) -> Mask:
    """Return what is not the pad, given the `odd` pixels round it. Most of those are the pad."""
    inner = eroded(odd)
    if not inner.any():
        return inner
    colours = view.levels[inner]
    tried = colours[:: max(len(colours) // 24, 1)]
    own = max(tried, key=lambda each: (colour.excess(colours[None], each) < 1).sum())
    other = colour.excess(view.levels, own) > ODD_ON_PAD
    # Within the pad's outline, even a thing of the bench's colour shows.
    pad = (odd & ~other).view(np.uint8)
    contours, _ = cv2.findContours(pad, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    outline = cv2.fillConvexPoly(pad * 0, cv2.convexHull(max(contours, key=cv2.contourArea)), 1)
    return np.asarray(other & view.shown & eroded(odd | (outline > 0)))


def _meeting_m(places_m: Array, camera: Pinhole, other: Patch) -> Array | None:
    """Return where a second view's patch meets the line of sight through `places_m`, if it does."""
    pairs_m = [(here_m, camera.on_level(other.middle, here_m[2])) for here_m in places_m]
    here_m, there_m = min(pairs_m, key=lambda pair_m: math.dist(*pair_m))
    return (here_m + there_m) / 2 if math.dist(here_m, there_m) < SAME_SPOT_M else None


def _is_sharp(patch: Patch, view: BenchView) -> bool:
    """A thing has edges, where glare fades away."""
    edge = dilated(patch.mask, 2) & ~dilated(patch.mask) & view.shown
    step = np.median(view.oddness[patch.mask]) - np.median(view.oddness[edge]) if edge.any() else 0
    return bool(step > SHARP)
