"""Joins the checks that need a cell's geometry, and follows the run that they belong to."""

import math
from collections.abc import Collection, Mapping
from functools import cached_property

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.core.verdict import Verdict
from labrobfail_supervisor.detectors.interface import Observation
from labrobfail_supervisor.detectors.taught import cues
from labrobfail_supervisor.detectors.taught.geometry.aim import AimCheck
from labrobfail_supervisor.detectors.taught.geometry.cell import (
    CellGeometry,
    arm_capsules,
    stage_of,
)
from labrobfail_supervisor.detectors.taught.geometry.watch import BenchWatch
from labrobfail_supervisor.detectors.taught.sample import Signals
from labrobfail_supervisor.execution.pose import Array

WATCH_PERIOD_S = 0.18
_REPLACED = cues.OF_PLACE
_REPLACED_IN_VIEW = ()


class GeometryJudge:
    """Judges the frame sets that come with the arm's joint states and an announced step.

    Only the `judged` views' pictures are compared with the good runs' bench.
    """

    def __init__(self, cell: CellGeometry, judged: Collection[str]) -> None:
        self._cell, self._judged, self._run_id, self._active = cell, judged, "", False
        self._begin_run()

    def without_replaced(self, limits: Mapping[str, float]) -> Mapping[str, float]:
        """Return the limits but for the channels whose work was done here on the last frame set."""
        if not self._active:
            return limits
        placed = {view.name for view in self._cell.views}
        return {
            channel: limit
            for channel, limit in limits.items()
            if cues.measure_of(channel) not in _REPLACED
            if channel.partition(":")[2] not in placed
            or cues.measure_of(channel) not in _REPLACED_IN_VIEW
        }

    def judge(self, views: Mapping[str, Pixels], seen: Observation) -> Verdict | None:
        signals = Signals.of(seen)
        positions = self._cell.chain.positions(signals.joints)
        self._active = positions is not None and bool(signals.step_id) and seen.timed
        if positions is None or not self._active:
            return None
        if signals.run_id != self._run_id:
            self._run_id = signals.run_id
            self._begin_run()
        pose, time_s = self._cell.chain.pose(positions), signals.time_s
        before_s, before_m = self._last or (-math.inf, pose.tip_m)
        speed_m_s = math.dist(before_m, pose.tip_m) / max(time_s - before_s, 0.02)
        self._last = time_s, pose.tip_m
        # A correction is part of no good run, and a brief stage may be in too few of them.
        if (stage := stage_of(signals)) in self._stages:
            self._stage = stage
        miss = self._aim.judge(views, seen, pose)
        if seen.inspection_id or time_s - self._watched_s >= WATCH_PERIOD_S:
            arm = arm_capsules(pose, speed_m_s, bool(signals.holding))
            judged = {name: views[name] for name in self._judged}
            self._alarm, self._watched_s = (
                self._watch.judge(judged, self._stage, arm, time_s),
                time_s,
            )
        return self._alarm or miss

    @cached_property
    def _stages(self) -> set[str]:
        return {backdrop.stage for backdrop in self._cell.backdrops}

    def _begin_run(self) -> None:
        self._aim = AimCheck(self._cell)
        self._watch, self._watched_s, self._stage = BenchWatch(self._cell, self._aim), -math.inf, ""
        self._alarm: Verdict | None = None
        self._last: tuple[float, Array] | None = None
