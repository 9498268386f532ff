"""Follows a policy through one step: what it holds, and whether it is done or stuck."""

import math

import numpy as np

from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.core.taxonomy import FailureType
from labrobfail_supervisor.execution.policy.halts import Halt, PolicyFailure, Refusals, next_halt
from labrobfail_supervisor.execution.policy.progress import SettingDown, progress_of
from labrobfail_supervisor.execution.policy.run import PolicyRun, Posture
from labrobfail_supervisor.execution.pose import Array, Pose
from labrobfail_supervisor.execution.run import WORKING

SHUT_M = 0.003
SQUEEZE_M, STILL_M, STILL_TICKS = 0.0007, 0.0001, 3
STUCK_S, LONGEST_S = 30.0, 180.0
NEW_PLACE_M, NEW_FINGER_M, NEW_TURN = 0.02, 0.01, 0.15
ENDING_S, AWAY_M = 2.0, 0.1


class GraspDetector:
    """Tells from the fingers alone when they take hold and let go. Call `update` every tick.

    Attributes:
        travel_m: Where something has stopped the fingers, until they are told to open past that.
        pose: Where the hand was when they were stopped.
    """

    def __init__(self) -> None:
        self.travel_m: float | None = None
        self.pose: Pose | None = None
        self._measured_m, self._ticks = 0.0, 0

    def update(self, hand: Pose, commanded_m: float, measured_m: float) -> None:
        still, self._measured_m = abs(measured_m - self._measured_m) < STILL_M, measured_m
        if self.travel_m is not None:
            self.travel_m = self.travel_m if commanded_m <= self.travel_m else None
            return
        stopped = still and measured_m > max(commanded_m + SQUEEZE_M, SHUT_M)
        self._ticks = self._ticks + 1 if stopped else 0
        if self._ticks == 1:
            self.pose = hand
        elif self._ticks == STILL_TICKS:
            self.travel_m, self._ticks = measured_m, 0


class StepTracker:
    """Tracks one step. It is `inspected` if it has passed since the last interruption."""

    def __init__(self, run: PolicyRun) -> None:
        self.inspected = False
        self._run, self._step, self._refusals = run, progress_of(run), Refusals(run)
        self._visited: set[bytes] = set()
        self._time_s = self._progressed_s = 0.0
        self._done: tuple[Array, float] | None = None

    def next_halt(self, way: list[Posture], covered: int, horizon: int) -> Halt | None:
        return next_halt(way, self._step, self._refusals, self.inspected, covered, horizon)

    def require_progress(self) -> None:
        step = self._run.step
        for limit_s, since_s, words in (
            (STUCK_S, self._progressed_s, ", and has got no further in"),
            (LONGEST_S, 0.0, " in"),
        ):
            if self._time_s - since_s > (limit_s := limit_s + step.duration_s):
                raise PolicyFailure(
                    FailureType.INCOMPLETE_TRAJECTORY,
                    f"the policy has not done step '{step.id}'{words} {limit_s:g} s",
                    self._time_s - self._progressed_s,
                )

    def pass_inspection(self, halt: Halt) -> None:
        run, self.inspected = self._run, True
        acts = halt.acts or run.step.skill == "shake"
        run.enter(Phase.ACT if acts else Phase.APPROACH)
        if acts and run.step.irreversible:
            run.irreversibly_started.add(run.step_index)
        if acts and run.step.skill in WORKING:
            run.unrepeatable.add(run.step_index)

    def is_over(self, hand: Posture, grasp: GraspDetector, elapsed_s: float) -> bool:
        """Update the run, and return whether the step is over. Call it at every tick of motion."""
        run, step = self._run, self._step
        self._note_time(hand, elapsed_s)
        if grasp.travel_m is None and run.load:
            run.note_let_go(hand.pose, isinstance(step, SettingDown) and step.seated)
        elif grasp.travel_m and grasp.pose and run.step.object and not run.load:
            run.note_taken(grasp.pose, grasp.travel_m)
        done = step.is_done(hand)
        run.engaged = step.touches(hand) or step.acts(hand) or step.acted
        if step.acted and run.move.phase is Phase.ACT:
            run.enter(Phase.LEAVE)
        if run.step_index + 1 < len(run.protocol.steps):
            return done
        # After the last step the policy is given time to get clear.
        self._done = (self._done or (hand.pose.position_m, self._time_s)) if done else None
        if self._done is None:
            return False
        tip_m, time_s = self._done
        return math.dist(tip_m, hand.pose.position_m) > AWAY_M or self._time_s > time_s + ENDING_S

    def _note_time(self, hand: Posture, elapsed_s: float) -> None:
        self._time_s += elapsed_s
        tip_m, axes = hand.pose.position_m, hand.pose.rotation.as_matrix()
        cell = np.r_[tip_m / NEW_PLACE_M, hand.finger_m / NEW_FINGER_M, axes[2] / NEW_TURN]
        if (key := cell.round().astype(int).tobytes()) not in self._visited:
            self._visited.add(key)
            self._progressed_s = self._time_s
