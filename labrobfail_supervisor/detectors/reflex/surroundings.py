"""Watches the bench round the arm and the labware, for what comes there during a run."""

import math
from collections.abc import Mapping

import cv2
import numpy as np

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.cameras.geometry import Pinhole
from labrobfail_supervisor.detectors.bench_watch import colour, outlines
from labrobfail_supervisor.detectors.bench_watch.colour import Mask
from labrobfail_supervisor.detectors.bench_watch.outlines import Solid, capsule
from labrobfail_supervisor.detectors.bench_watch.patches import Patch, Persistence, patches_of
from labrobfail_supervisor.detectors.reflex import bodies
from labrobfail_supervisor.detectors.reflex.background import Background
from labrobfail_supervisor.detectors.reflex.state_estimator import ArmReading, StateEstimator
from labrobfail_supervisor.detectors.reflex.strays import BenchView
from labrobfail_supervisor.execution.pose import UP

SIDE_PX, AREA_PX, PERIOD_S = 128, 32, 0.19
ARM_MARGIN_M, LABWARE_MARGIN_M, LONGEST_LAG_S = 0.018, 0.012, 0.08
FAR_PARTS = 0.05
"""The margin grows by this share of the distance from the tip, where the cameras are best known."""


class Surroundings:
    """Follows one run. It needs joint states, to know where the arm is."""

    def __init__(self, estimator: StateEstimator) -> None:
        self._estimator, self._bench = estimator, estimator.bench
        self._backgrounds: dict[int, Background] = {}
        self._persistence, self._looked_s = Persistence(), -math.inf
        self._newcomer: Patch | None = None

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
        standing = [solid.grown(LABWARE_MARGIN_M) for solid in bodies.standing(bench)]
        for view, pixels in pictures.items():
            camera, size = bench.geometry.pinhole(view), colour.size_for(pixels, SIDE_PX)
            levels = colour.levels_of(pixels, size)
            if (
                background := self._backgrounds.get(view)
            ) is None or background.levels.shape != levels.shape:
                background = self._backgrounds[view] = Background(levels)
            masks = (outlines.covered(camera, each, size) for each in (moving, standing))
            changed = background.changes(levels, self._work_area(camera, size), *masks)
            found += patches_of(self._estimator.views[view].name, camera, changed)
        self._newcomer = self._persistence.update(found, time_s)
        return self._newcomer

    def remembered(self) -> list[BenchView]:
        """Return what each view has shown of the work area, with the arm left out."""
        return [
            BenchView(self._estimator.views[view].name, camera, each.levels, area, each.known)
            for view, each in self._backgrounds.items()
            for camera in [self._bench.geometry.pinhole(view)]
            for area in [self._work_area(camera, each.known.shape[::-1])]
        ]

    def _work_area(self, camera: Pinhole, size: tuple[int, ...]) -> Mask:
        points_m = outlines.bench_points_m(camera, (AREA_PX, AREA_PX))
        area = outlines.within(points_m, self._bench.geometry.labware_m, outlines.WORK_AREA_M)
        return np.asarray(cv2.resize(area.view(np.uint8), size).view(np.bool_))

    def _moving(self, arm: ArmReading, holding: bool, pouring: bool) -> list[Solid]:
        """The arm, what it holds and what it pours, with room for the lag of the joint states."""
        bench, tip_m = self._bench, self._bench.geometry.tip_m
        solids = bodies.arm(arm.joints)
        solids += [part for owner in bench.carried for part in bodies.labware(bench, owner)]
        if holding and bench.held is None:
            solids.append(capsule(tip_m + 0.02 * UP, tip_m - 0.08 * UP, 0.04))
        if pouring and bench.held is not None:
            _, lip_m = bodies.ends_m(bench, bench.held)
            solids.append(capsule(lip_m, lip_m * [1, 1, 0.5], 0.025))
        speed_m_s = np.linalg.norm(arm.rates[:3]) + 0.2 * np.linalg.norm(arm.rates[3:6])
        margin_m = ARM_MARGIN_M + LONGEST_LAG_S * float(speed_m_s)
        return [
            solid.grown(margin_m + FAR_PARTS * math.dist(solid.points_m[0], tip_m))
            for solid in solids
        ]
