"""Watches the bench round the arm and the labware, for what does not belong there.

What comes during a run differs from the run's earlier pictures. What was there before it can be
told from the lab's usual clutter only by being close to the work.
"""

import math
from collections.abc import Mapping
from itertools import combinations

import cv2
import numpy as np

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.cameras.geometry import Pinhole
from labrobfail_supervisor.detectors.bench_watch import colour, outlines
from labrobfail_supervisor.detectors.bench_watch.colour import Levels, Mask
from labrobfail_supervisor.detectors.bench_watch.outlines import Capsule
from labrobfail_supervisor.detectors.bench_watch.patches import Patch, Persistence, patches_of
from labrobfail_supervisor.detectors.reflex import bodies
from labrobfail_supervisor.detectors.reflex.state_estimator import ArmReading, StateEstimator
from labrobfail_supervisor.execution.grasps import heading
from labrobfail_supervisor.execution.pose import UP, Array
from labrobfail_supervisor.protocol.labware import LabwareKind

SIDE_PX, AREA_PX, PERIOD_S, FORGETTING = 128, 32, 0.19, 0.02
ARM_MARGIN_M, LABWARE_MARGIN_M, LONGEST_LAG_S = 0.018, 0.015, 0.08
FAR_PARTS = 0.05
"""The margin grows by this share of the distance from the tip, where the cameras are best known."""
MOST_PATCHES, LARGEST_M2 = 12, 0.02
CLEAR_M, APPROACH_M, SAME_SPOT_M = 0.105, 0.07, 0.025
"""No unknown thing may have its middle this near to labware's place, or the hand's way in."""


class _Background:
    """One view's memory of the bench. `known` is where it has been seen uncovered."""

    def __init__(self, levels: Levels) -> None:
        self.levels, self.known = levels.copy(), np.zeros(levels.shape[:2], bool)

    def changes(self, levels: Levels, area: Mask, arm: Mask, labware: Mask) -> Mask:
        """Take in a picture, and return where something new has come."""
        self.known &= ~labware
        free = ~(arm | labware)
        levels = colour.relit(levels, self.levels, area & free & self.known)
        bench = colour.median_of(levels, area & free)
        excess = colour.change(levels, self.levels, bench)
        # Where the bench's own colour has come back, something has gone, such as a hand.
        bare = colour.excess(levels, bench) < 1
        fresh = free & (~self.known | (bare & (excess > 1)))
        shares = np.where(fresh, 1, FORGETTING * (free & (excess < 0.5))).astype(np.float32)
        self.levels += shares[..., None] * (levels - self.levels)
        self.known |= fresh
        return np.asarray(area & free & ~fresh & (excess > 1))


class Surroundings:
    """Follows one run. It needs joint states, to know where the arm is."""

    def __init__(self, estimator: StateEstimator) -> None:
        self._estimator, self._bench = estimator, estimator.bench
        self._backgrounds: dict[int, _Background] = {}
        self._persistence, self._looked_s = Persistence(), -math.inf
        self._newcomer: Patch | None = None
        self._unknown: Patch | None = None

    def newcomer(
        self,
        pictures: Mapping[int, Pixels],
        arm: ArmReading,
        holding: bool,
        pouring: bool,
        time_s: float,
    ) -> Patch | None:
        """Return what has come into the work area since the run began, and is still there."""
        if time_s - self._looked_s < PERIOD_S:
            return self._newcomer
        bench, found, self._looked_s = self._bench, [], time_s
        moving = self._moving(arm, holding, pouring)
        changing = [n for n, item in enumerate(bench.items) if item.kind is not LabwareKind.PAD]
        for view, pixels in pictures.items():
            camera, size = bench.geometry.pinhole(view), colour.size_for(pixels, SIDE_PX)
            levels = colour.levels_of(pixels, size)
            if (
                background := self._backgrounds.get(view)
            ) is None or background.levels.shape != levels.shape:
                background = self._backgrounds[view] = _Background(levels)
            masks = (
                outlines.covered(camera, each, size) for each in (moving, self._standing(changing))
            )
            changed = background.changes(levels, self._work_area(camera, size), *masks)
            found += patches_of(self._estimator.views[view].name, camera, changed)
        self._newcomer = self._persistence.update(found, time_s)
        return self._newcomer

    def near_labware(
        self, pictures: Mapping[int, Pixels], arm: ArmReading, holding: bool, held: bool
    ) -> Patch | None:
        """Return what stands or lies close to labware, or on a pad.

        Once the arm is `held` for it, one view is enough to show that it is still there.
        """
        bench, spots = self._bench, []
        bases_m = np.array([(*item.position_m, 0.0) for item in bench.items if item.position_m])
        ways_in_m = np.array([base_m - APPROACH_M * heading(base_m) for base_m in bases_m])
        clear_m = np.concatenate([bases_m, ways_in_m])
        solid = [n for n, item in enumerate(bench.items) if item.kind is not LabwareKind.PAD]
        known = self._moving(arm, holding, False) + self._standing(solid)
        for view, pixels in pictures.items():
            camera, size = bench.geometry.pinhole(view), colour.size_for(pixels, SIDE_PX)
            levels, points_m = colour.levels_of(pixels, size), outlines.bench_points_m(camera, size)
            free = self._work_area(camera, size) & ~outlines.covered(camera, known, size)
            odd = free & (colour.excess(levels, colour.median_of(levels, free)) > 1.2)
            for pad in set(range(len(bench.items))) - set(solid):
                odd &= ~self._pad_itself(pad, levels, points_m, free)
            patches = patches_of(self._estimator.views[view].name, camera, odd)
            spots += [
                (patch, camera) for patch in patches[:MOST_PATCHES] if patch.area_m2 < LARGEST_M2
            ]
        before = self._unknown if held else None
        still = (patch for patch, _ in spots if before and patch.overlaps(before))
        self._unknown = _agreed(spots, clear_m) or next(still, None)
        return self._unknown

    def _pad_itself(self, pad: int, levels: Levels, points_m: Array, free: Mask) -> Mask:
        """The pixels of the pad's own colour, which is that of its edge, and those round it."""
        radius_m, place_m = self._bench.items[pad].diameter_m / 2, self._bench.base_m(pad)[None]
        inner, middle, outer = (
            outlines.within(points_m, place_m, s * radius_m) for s in (0.6, 0.85, 1.7)
        )
        if not (edge := middle & ~inner & free).any():
            return outer
        alike = colour.excess(levels, np.median(levels[edge], axis=0)) < 1.2
        return np.asarray(outer & (alike | ~middle))

    def _work_area(self, camera: Pinhole, size: tuple[int, int]) -> Mask:
        points_m = outlines.bench_points_m(camera, (AREA_PX, AREA_PX))
        area = outlines.within(points_m, self._bench.geometry.labware_m, outlines.WORK_AREA_M)
        return np.asarray(cv2.resize(area.view(np.uint8), size).view(np.bool_))

    def _standing(self, owners: list[int]) -> list[Capsule]:
        bench = self._bench
        standing = [bodies.labware_capsule(bench, n) for n in owners if n not in bench.carried]
        return bodies.grown(standing, LABWARE_MARGIN_M)

    def _moving(self, arm: ArmReading, holding: bool, pouring: bool) -> list[Capsule]:
        """The arm, what it holds and what it pours, with room for the lag of the joint states."""
        bench, tip_m = self._bench, self._bench.geometry.tip_m
        capsules = bodies.arm_capsules(arm.joints)
        capsules += [bodies.labware_capsule(bench, owner) for owner in bench.carried]
        if holding and not bench.carried:
            capsules.append(Capsule(tip_m + 0.02 * UP, tip_m - 0.08 * UP, 0.04))
        if pouring and bench.carried:
            lip_m = bodies.labware_capsule(bench, next(iter(bench.carried))).end_m
            capsules.append(Capsule(lip_m, lip_m * [1, 1, 0.5], 0.025))
        speed_m_s = np.linalg.norm(arm.rates[:3]) + 0.2 * np.linalg.norm(arm.rates[3:6])
        margin_m = ARM_MARGIN_M + LONGEST_LAG_S * float(speed_m_s)
        return [
            Capsule(start_m, end_m, radius_m + margin_m + FAR_PARTS * math.dist(start_m, tip_m))
            for start_m, end_m, radius_m in capsules
        ]


def _agreed(spots: list[tuple[Patch, Pinhole]], clear_m: Array) -> Patch | None:
    """Glare, and clutter that stands further off, can seem near in one view, but not in two."""
    for (patch, first), (other, second) in combinations(spots, 2):
        tries_m = [
            (first.on_level(patch.middle, height_m), second.on_level(other.middle, height_m))
            for height_m in (0.0, 0.01, 0.02, 0.03)
        ]
        here_m, there_m = min(tries_m, key=lambda spots_m: math.dist(*spots_m))
        near = outlines.within((here_m + there_m) / 2, clear_m, CLEAR_M)
        if patch.view != other.view and near and math.dist(here_m, there_m) < SAME_SPOT_M:
            return patch
    return None
