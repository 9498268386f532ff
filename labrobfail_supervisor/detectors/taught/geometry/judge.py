"""Joins the checks that need a cell's geometry, and follows the run that they belong to."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace

import cv2
import numpy as np

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.core.verdict import Verdict
from labrobfail_supervisor.detectors.bench_watch.colour import Mask
from labrobfail_supervisor.detectors.interface import Observation
from labrobfail_supervisor.detectors.taught.geometry.aim import AimCheck
from labrobfail_supervisor.detectors.taught.geometry.cell import (
    CellGeometry,
    arm_capsules,
    stage_of,
)
from labrobfail_supervisor.detectors.taught.geometry.watch import BenchWatch
from labrobfail_supervisor.detectors.taught.pixels.references import View
from labrobfail_supervisor.detectors.taught.sample import Signals
from labrobfail_supervisor.execution.chain import ArmPose
from labrobfail_supervisor.execution.pose import Array

WATCH_PERIOD_S = 0.18


class _RunJudge:
    """Follows one run. Only the `judged` views' pictures are compared with the good runs' bench."""

    def __init__(self, cell: CellGeometry, judged: Collection[str], run_id: str) -> None:
        self.run_id, self._judged, self._aim = run_id, judged, AimCheck(cell)
        self.watch, self._watched_s = BenchWatch(cell, self._aim), -math.inf
        self._stages, self._stage = {backdrop.stage for backdrop in cell.backdrops}, ""
        self._alarm: Verdict | None = None
        self._last: tuple[float, Array] | None = None

    def judge(
        self, views: Mapping[str, Pixels], seen: Observation, signals: Signals, pose: ArmPose
    ) -> Verdict | None:
        time_s = signals.time_s
        before_s, before_m = self._last or (-math.inf, pose.tip_m)
        speed_m_s = math.dist(before_m, pose.tip_m) / max(time_s - before_s, 0.02)
        self._last = time_s, pose.tip_m
        # A pour that has been held comes in again, to a receiver that is already part full.
        acted = stage_of(replace(signals, phase=Phase.ACT)) == self._stage
        again = acted and signals.phase in (Phase.APPROACH, Phase.INSPECT)
        # A correction is part of no good run, and a brief stage may be in too few of them.
        if (stage := stage_of(signals)) in self._stages and not again:
            self._stage = stage
        miss = self._aim.judge(views, seen, pose)
        if seen.inspection_id or time_s - self._watched_s >= WATCH_PERIOD_S:
            arm = arm_capsules(pose, speed_m_s, bool(signals.holding))
            judged = {name: views[name] for name in self._judged}
            self._alarm = self.watch.judge(judged, self._stage, arm, time_s)
            self._watched_s = time_s
        return self._alarm or miss


class GeometryJudge:
    """Judges the frame sets that come with the arm's joint states and a step that was taught.

    Attributes:
        active: The last frame set had both.
    """

    def __init__(self, cell: CellGeometry, judged: Collection[str]) -> None:
        self.active, self._cell, self._judged = False, cell, judged
        self._run = _RunJudge(cell, judged, "")

    def relevant(self, name: str, view: View) -> Mask:
        """Return the patches of a view that are in the work area, and not by a passing shadow."""
        watch = self._run.watch
        # A camera on the arm cannot tell where in its picture a shadow lies.
        relevant = np.full(view.grid[::-1], not (view.rides and self.active and watch.shadowed))
        for placed in (each for each in self._cell.views if each.name == name):
            uneven = watch.uneven.get(name, False) if self.active else False
            area, shadow = (
                cv2.resize(mask.astype(np.float32), view.grid, interpolation=cv2.INTER_AREA)
                for mask in (placed.area, placed.area & uneven)
            )
            relevant = (area > 0.5) & (cv2.dilate(shadow, np.ones((3, 3), np.uint8)) < 0.5)
        return relevant

    def judge(self, views: Mapping[str, Pixels], seen: Observation) -> Verdict | None:
        signals = Signals.of(seen)
        positions = self._cell.chain.positions(signals.joints)
        taught = any(each.stage.startswith(f"{signals.step_id} ") for each in self._cell.backdrops)
        self.active = positions is not None and taught and seen.timed
        if positions is None or not self.active:
            return None
        if signals.run_id != self._run.run_id:
            self._run = _RunJudge(self._cell, self._judged, signals.run_id)
        return self._run.judge(views, seen, signals, self._cell.chain.pose(positions))
