"""An executor whose motion comes from a policy. Its gate, looks and corrections are the usual."""

from collections.abc import Callable, Mapping

import numpy as np

from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.frames import Pixels
from labrobfail_supervisor.core.gate import Clearance
from labrobfail_supervisor.core.protocol import Protocol
from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.execution.config import ExecutorConfig
from labrobfail_supervisor.execution.executor import TICK_S, Executor
from labrobfail_supervisor.execution.moves import Move, Trace
from labrobfail_supervisor.execution.panda import FINGER, OPEN_M, tip_pose
from labrobfail_supervisor.execution.policy.interface import Policy
from labrobfail_supervisor.execution.policy.steps import (
    Acting,
    arrival,
    look_index,
    require_no_drop,
)
from labrobfail_supervisor.execution.pose import Array
from labrobfail_supervisor.execution.run import Run
from labrobfail_supervisor.execution.stream import Path, Stream

STEP_LIMIT_S = 30.0
WAY_BACK_RAD = 0.05
_CHUNK = Trace(Phase.ACT, (), 0.0)


class PolicyExecutor(Executor):
    """`shoot` gives the cameras' pictures. The clock stands still while the policy thinks."""

    def __init__(
        self,
        name: str,
        config: ExecutorConfig,
        policy: Policy,
        shoot: Callable[[], Mapping[str, Pixels]],
    ) -> None:
        super().__init__(name, config)
        self._policy, self._shoot = policy, shoot
        self._acting: Acting | None = None
        self._way_back: list[Array] = []
        self._arriving = self._interrupted = False
        self._started_s = self._now_s = self._in_step_s = 0.0

    def start_rehearsed(self, protocol: Protocol, now: Now) -> str:
        self._policy.reset(protocol)
        self._started_s = now.monotonic_s
        return super().start_rehearsed(protocol, now)

    @property
    def _tilted(self) -> bool:
        return bool(self._way_back) or super()._tilted

    def _choose(self, clearance: Clearance, now: Now) -> None:
        self._now_s = now.monotonic_s
        if not self._may_move(clearance) or self.corrector.begun:
            self._interrupted = True
            if self._way_back:
                back = Stream(Path(np.array([*self._way_back, self.driver.commanded])), [], 1.0)
                self._safe_stop, self._way_back = self.planner.safe_stop(back), []
        super()._choose(clearance, now)

    def _begin(self, move: Move, run: Run, aimed: bool) -> None:
        if not aimed:
            super()._begin(move, run, aimed)
            return
        if self._in_step_s > STEP_LIMIT_S:
            raise InputError(f"the policy has not done step '{run.step.id}' in {STEP_LIMIT_S:g} s")
        start, looked = self.driver.commanded, run.move_index > look_index(run)
        if not looked:
            self._acting = None
        elif self._acting is None:
            self._acting = Acting(run, tip_pose(start), self._now_s)
            self._way_back = [start] if run.step.safe_stop == "upright" else []
        rows = np.vstack([start, self._ask(run)])
        last = None if looked else arrival(run, list(map(tip_pose, rows)), rows[:, FINGER])
        self._arriving, self._interrupted = last is not None, last is not None
        if last is not None:
            rows = rows[[0, 0]] if last == 0 else rows[: last + 1]
        if self.driver.loaded:
            require_no_drop(run, list(map(tip_pose, rows)), rows[:, FINGER])
        self.driver.stream = self.planner.plan_rows(rows, 1 / self._policy.rate_hz)
        self._playing = _CHUNK

    def _ask(self, run: Run) -> Array:
        """A correction holds to the end of its step: the policy is shown the joints without it,
        and it is added to the policy's actions."""
        adjustment, moved = run.adjustment, self.planner.kinematics.moved
        corrected, joints = (
            adjustment.distance_m or adjustment.angle_rad,
            self.driver.measured.copy(),
        )
        if corrected:
            joints = moved(joints, -adjustment.offset_m, adjustment.turn.inv())
        pictures = self._shoot() if self._policy.views else {}
        chunk = self._policy.act(joints, pictures, self._now_s - self._started_s, self._interrupted)
        chunk = self.planner.kinematics.within_limits(chunk, OPEN_M)
        return (
            np.array([moved(row, adjustment.offset_m, adjustment.turn) for row in chunk])
            if corrected
            else chunk
        )

    def _play(self, stream: Stream, clearance: Clearance, now: Now) -> None:
        super()._play(stream, clearance, now)
        run, joints = self.run, self.driver.commanded
        if self._playing is not _CHUNK or run is None:
            return
        self._in_step_s += TICK_S
        self._note_way_back(joints)
        if stream.finished and self._arriving:
            run.move_index = look_index(run)
        elif self._acting and self._acting.is_over(
            tip_pose(joints), joints[FINGER], self.driver.loaded, now.monotonic_s
        ):
            # The rest of the chunk belongs to the next step, and must not get past its look.
            self.driver.stream, self._acting, self._way_back, self._in_step_s = None, None, [], 0.0
            self._interrupted, run.move_index = True, len(run.moves) - 1
            self._advance(run, now)

    def _note_way_back(self, joints: Array) -> None:
        if not self._way_back:
            return
        gaps_rad = np.linalg.norm([*self._way_back, joints] - self._way_back[0], axis=1)
        kept = max(int(np.sum(gaps_rad[:-1] < gaps_rad[-1])), 1)
        self._way_back = self._way_back[:kept]
        if gaps_rad[-1] > gaps_rad[kept - 1] + WAY_BACK_RAD:
            self._way_back.append(joints)
