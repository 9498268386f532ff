"""Joins the checks that need a cell's geometry, and follows the run that they belong to."""

import math
from collections.abc import Mapping

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.core.verdict import Verdict
from labrobfail_supervisor.detectors.interface import Observation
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


class GeometryJudge:
    """Judges a frame set that comes with the arm's joint states and a taught step.

    Attributes:
        watching: The last frame set had those, and the bench's looks are known for its step.
        measuring: It had those, and the step's inspection can measure a miss.
    """

    def __init__(self, cell: CellGeometry) -> None:
        self.watching = self.measuring = False
        self._cell, self._run_id = cell, ""
        self._stages = {backdrop.stage for backdrop in cell.backdrops}
        self._begin_run()

    def judge(self, views: Mapping[str, Pixels], seen: Observation) -> Verdict | None:
        signals = Signals.of(seen)
        positions = self._cell.chain.positions(signals.joints)
        if positions is None or not (signals.step_id and seen.timed):
            self.watching = self.measuring = False
            return None
        if signals.run_id != self._run_id:
            self._run_id = signals.run_id
            self._begin_run()
        pose, stage, time_s = self._cell.chain.pose(positions), stage_of(signals), signals.time_s
        (before_s, before_m), self._last = (
            self._last or (-math.inf, pose.tip_m),
            (time_s, pose.tip_m),
        )
        speed_m_s = math.dist(before_m, pose.tip_m) / max(time_s - before_s, 0.02)
        self.measuring = self._aim.measures(signals.step_id)
        # A correction is part of no good run. Until it moves the arm on, the bench is as it was.
        self._stage = self._stage if signals.phase is Phase.CORRECT else stage
        self.watching = bool(self._stages)
        miss = self._aim.judge(views, seen, pose)
        if seen.inspection_id or time_s - self._watched_s >= WATCH_PERIOD_S:
            arm = arm_capsules(pose, speed_m_s, bool(signals.holding))
            self._alarm, self._watched_s = (
                self._watch.judge(views, self._stage, arm, time_s),
                time_s,
            )
        return self._alarm or miss

    def _begin_run(self) -> None:
        self._aim = AimCheck(self._cell)
        self._watch, self._watched_s, self._stage = BenchWatch(self._cell, self._aim), -math.inf, ""
        self._alarm: Verdict | None = None
        self._last: tuple[float, Array] | None = None
