"""Sends motion to the arm's controller, and checks that the arm follows it."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.signals import Joints
from labrobfail_supervisor.core.standstill import Standstill, is_reading
from labrobfail_supervisor.execution.config import FINGER, ExecutorConfig, GripperConfig
from labrobfail_supervisor.execution.controller_clock import ControllerClock
from labrobfail_supervisor.execution.panda import HOME, OPEN_M
from labrobfail_supervisor.execution.pose import Array
from labrobfail_supervisor.execution.stream import BRAKE_S, Stream, Trajectory, rest_at

LAG_ALLOWANCE_S = 0.4
DISPLACED_RAD = 0.02
JUMP_RAD, FASTEST_RAD_S, LONGEST_GAP_S = 0.03, 3.0, 0.1
FINGER_MARGIN_M = 0.003
CRAWL_S = 60.0
OVERDUE_S = 0.08
"""If the controller's link was lost this long ago, the last piece that it got begins to brake."""


class GripperTrajectory(Trajectory):
    """A trajectory for a gripper that has a controller of its own."""


@dataclass(frozen=True)
class GripperGoal:
    """A goal for a gripper that takes an action. It makes its whole stroke, even in a hold."""

    position: float


Command = Trajectory | GripperGoal


def commands(
    piece: Trajectory, names: tuple[str, ...], gripper: GripperConfig, grip_m: float | None = None
) -> list[Command]:
    """Split a piece between arm and gripper. `grip_m` is the end of a stroke that it begins."""
    positions, velocities = piece.positions.copy(), piece.velocities.copy()
    positions[:, FINGER] = gripper.position(positions[:, FINGER])
    velocities[:, FINGER] *= 2 / gripper.opening_per_unit_m

    def part(kind: type[Trajectory], joints: slice) -> Trajectory:
        columns = positions[:, joints], velocities[:, joints], names[joints]
        return kind(piece.times_s, *columns, piece.stamp_ns)

    arm = slice(FINGER)
    if gripper.joint_trajectory:
        return [part(Trajectory, arm), part(GripperTrajectory, slice(FINGER, None))]
    if not gripper.action:
        return [part(Trajectory, slice(None))]
    goals = [] if grip_m is None else [GripperGoal(float(gripper.position(np.array(grip_m))))]
    return [part(Trajectory, arm), *goals]


class ArmCommander:
    """Keeps the commanded and the measured joints. `arm` names them from base to tip."""

    def __init__(self, config: ExecutorConfig, arm: tuple[str, ...]) -> None:
        if config.gripper.joint in arm:
            raise InputError(f"arm.tip: it is moved by the gripper's '{config.gripper.joint}'")
        self.names = (*arm, config.gripper.joint)
        self.open_m = min(config.gripper.widest_m / 2, OPEN_M)
        self.standstill = Standstill(config.joint_timeout_s)
        self.commanded = (
            np.append(np.zeros(len(arm)), self.open_m) if config.arm.model else HOME.copy()
        )
        self.measured = self.commanded.copy()
        self.stream: Stream | None = None
        self.clock = ControllerClock()
        self._config, self._lost_s = config, 0.0
        self._sent_late_s: float | None = None
        self._stamped = False
        self._read_s = self._jumped_s = -np.inf
        self._missing = set(self.names if config.arm.model else arm)
        self._recent_commands: deque[tuple[float, Array]] = deque()
        self._ahead: list[tuple[float, Array]] = []

    def on_joints(self, joints: Joints, now_s: float) -> None:
        """Take joint states. They count as fresh only if they have all of the arm's joints."""
        self._forget_old_commands(now_s)
        known = {name: joints.positions[name] for name in self.names if name in joints.positions}
        if (finger := self.names[FINGER]) in known:
            known[finger] = self._config.gripper.travel_m(known[finger])
        if whole := all(is_reading(known.get(name, np.nan)) for name in self.names[:FINGER]):
            self.standstill.add(Joints(joints.stamp_ns, known), now_s)
            self.clock.add(joints.stamp_ns, now_s, joints.waited_ns)
            way_rad = np.abs([known[name] for name in self.names[:FINGER]] - self.measured[:FINGER])
            if way_rad.max() > JUMP_RAD + FASTEST_RAD_S * min(now_s - self._read_s, LONGEST_GAP_S):
                self._jumped_s = now_s
            self._read_s = now_s
        for name, position in known.items():
            if is_reading(position):
                self._missing.discard(name)
                # Some old joints among new ones would be a pose that the arm never had.
                if whole or name == finger:
                    self.measured[self.names.index(name)] = position

    def require_at_rest(self, now_s: float) -> None:
        lacking = ", ".join(name for name in self.names if name in self._missing)
        if lacking or not self.standstill.at_rest(now_s):
            why = lacking and f": {self._config.joint_states} has not had {lacking}"
            raise InputError(f"joint states do not show the arm at rest{why}")

    @property
    def partly_closed(self) -> bool:
        """The fingers are neither open nor shut, so something may be between them."""
        return bool(FINGER_MARGIN_M < self.measured[FINGER] < self.open_m - FINGER_MARGIN_M)

    @property
    def loaded(self) -> bool:
        """Something keeps the fingers from closing as far as they were told to."""
        return self.partly_closed and bool(
            self.commanded[FINGER] < self.measured[FINGER] - FINGER_MARGIN_M
        )

    @property
    def displaced(self) -> bool:
        return bool(np.abs(self.measured - self.commanded)[:FINGER].max() > DISPLACED_RAD)

    @property
    def blocked(self) -> bool:
        """The arm is far from every pose that it was lately told to be in."""
        recent = (pose for _, pose in self._recent_commands)
        # It plays on through the last piece while this process is held up.
        poses = np.array([self.commanded, *recent, *(pose for _, pose in self._ahead)])
        errors_rad = np.abs(self.measured - poses)[:, :FINGER].max(axis=1)
        return bool(errors_rad.min() > self._config.collision_error_rad)

    def has_jumped(self, now_s: float) -> bool:
        """Return whether a recent reading was further from the last than an arm can move."""
        return now_s - self._jumped_s <= LAG_ALLOWANCE_S

    def adopt_measured(self) -> None:
        """Take the measured pose as commanded. The grip stays as commanded, and so stays firm."""
        self.commanded = self._measured_with_grip()
        self._recent_commands.clear()
        self._ahead = []

    def give_up(self) -> None:
        """Drop the motion, because the controller has not been following it."""
        self.stream = None
        self.adopt_measured()

    def rest(self) -> list[Command]:
        return self._resting_at(self.commanded)

    def override_late_piece(self, now_s: float) -> list[Command]:
        """Return the commands that cancel a piece that was sent late.

        The arm may have played it long ago, or not, and joint states will tell. Without a stamp it
        may also be about to. A crawl from wherever it is keeps it all but still.
        """
        if self.stream is None:
            return []
        self._sent_late_s = now_s
        if self._stamped:
            return []
        return self._resting_at(self.stream.last_ends()[1], CRAWL_S)

    def advance(self, stream: Stream, now: Now) -> list[Command]:
        """Play the next piece. `self.stream` becomes None once it has finished or halted."""
        now_s = now.monotonic_s
        crawling = self._sent_late_s is not None and not self._stamped
        if self._sent_late_s is not None:
            if not self._has_settled(now_s):
                return []
            self._sent_late_s = None
            if np.linalg.norm(stream.last_ends() - self.measured, axis=1).argmin() == 0:
                stream.retract()
        passed = (pose for due_s, pose in self._ahead if due_s < now_s - 1e-3)
        self._recent_commands.extend((now_s, pose) for pose in (self.commanded, *passed))
        self._forget_old_commands(now_s)
        lost_before_s = self._lost_s
        stamp_ns, self._lost_s = self.clock.next_piece(now)
        playback_s = now_s - self._lost_s
        at_rest_already = stream.braking and stream.has_run_out(playback_s)
        grip_m = None if stream.begun else stream.grip_m
        # Playing on without the arm would make it leap when the link comes back.
        waiting = self.clock.overdue_s(now_s) > OVERDUE_S
        piece = stream.advance(playback_s, (self._lost_s - lost_before_s) * stream.begun, waiting)
        piece = piece.stamped(stamp_ns)
        self._stamped = bool(piece.stamp_ns)
        self.commanded = stream.path.at(stream.progress)
        if self._config.gripper.action and stream.grip_m is not None:
            self.commanded[FINGER] = stream.grip_m
        self._recent_commands.append((now_s, self.commanded))
        self.stream = None if stream.finished or stream.halted else stream
        ahead = zip(now_s + piece.times_s, piece.positions, strict=True)
        self._ahead = list(ahead) if self.stream else []
        if not at_rest_already:
            return commands(piece, self.names, self._config.gripper, grip_m)
        # After a stall the last pieces may never have arrived, and this would make up for them.
        return self._resting_at(self._measured_with_grip()) if crawling else []

    def _measured_with_grip(self) -> Array:
        return np.append(self.measured[:FINGER], self.commanded[FINGER])

    def _resting_at(self, joints: Array, after_s: float = BRAKE_S) -> list[Command]:
        return commands(rest_at(joints, after_s), self.names, self._config.gripper)

    def _has_settled(self, now_s: float) -> bool:
        """The first joint states after a freeze may be from its beginning."""
        waited = now_s - (self._sent_late_s or 0.0) >= Standstill.SETTLE_S
        return waited and self.standstill.at_rest(now_s)

    def _forget_old_commands(self, now_s: float) -> None:
        while self._recent_commands and now_s - self._recent_commands[0][0] > LAG_ALLOWANCE_S:
            self._recent_commands.popleft()
