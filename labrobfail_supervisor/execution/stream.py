"""Feeds a motion to the arm's controller in short pieces, each of which ends at rest.

If this process dies, the last piece is all that the arm has, so it stops within `HORIZON_S`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline

from labrobfail_supervisor.execution.panda import JOINT_NAMES
from labrobfail_supervisor.execution.pose import Array
from labrobfail_supervisor.execution.timing import least_duration_s, minimum_jerk

HORIZON_S = 0.2
BRAKE_S = 0.1
_TIMES_S = np.linspace(0, HORIZON_S, 11)


@dataclass(frozen=True, eq=False)
class Trajectory:
    """Replaces whatever the controller holds. Times count from its stamp, or else its arrival."""

    times_s: Array
    positions: Array
    velocities: Array
    names: tuple[str, ...] = JOINT_NAMES
    stamp_ns: int = 0

    def stamped(self, stamp_ns: int) -> "Trajectory":
        """Give a stream's piece its stamp, or with none take its first point away.

        That point, at time 0, keeps a controller from starting each piece at the measured pose,
        which lags. But in a piece that starts on arrival, and comes late, it would be a leap.
        """
        rows = slice(0 if stamp_ns else 1, None)
        points = self.times_s[rows], self.positions[rows], self.velocities[rows]
        return Trajectory(*points, self.names, stamp_ns)


def rest_at(joints: Array, after_s: float = BRAKE_S) -> Trajectory:
    return Trajectory(np.array([after_s]), joints[None], np.zeros((1, len(joints))))


class JointPath:
    """A smooth curve through joint vectors, as a function of progress from 0 to 1."""

    def __init__(self, rows: Array) -> None:
        self._spline = CubicSpline(np.linspace(0, 1, len(rows)), rows)

    def at(self, progress: Array | float) -> Array:
        return np.asarray(self._spline(progress))

    def steepest(self) -> float:
        """Return the most that a joint moves for each unit of progress."""
        samples = np.linspace(0, 1, max(50, 3 * len(self._spline.x)))
        return float(np.abs(self._spline(samples, 1)).max())

    def least_duration_s(self, joint_speed_rad_s: float) -> float:
        return least_duration_s(self.steepest(), joint_speed_rad_s)


class Stream:
    """Plays a path. `legs` are (duration, progress at its end), each at minimum jerk if `eased`.

    Braking slows the playback, so the arm never leaves the planned path. `grip_m` is where the
    fingers end, if this is their stroke. `needs_permit` marks a safe stop that is not urgent.
    """

    def __init__(
        self,
        path: JointPath,
        legs: Sequence[tuple[float, float]],
        start: float = 0.0,
        eased: bool = True,
        grip_m: float | None = None,
    ) -> None:
        self.path, self.grip_m = path, grip_m
        self._eased = eased
        self._ends_s = np.cumsum([0.0, *(duration_s for duration_s, _ in legs)])
        self._stations = np.array([start, *(progress for _, progress in legs)])
        self._sent_s: float | None = None
        self._played_s = np.zeros_like(_TIMES_S)
        self._rates = np.ones_like(_TIMES_S)
        self._before: tuple[float | None, Array, Array] = (None, self._played_s, self._rates)
        self.braking = self.needs_permit = False
        self.progress = start
        self.finished = False
        self.halted = False

    @property
    def begun(self) -> bool:
        return self._sent_s is not None

    def has_run_out(self, now_s: float) -> bool:
        return self._sent_s is not None and now_s - self._sent_s > HORIZON_S

    def advance(self, now_s: float, lost_s: float = 0.0, waiting: bool = False) -> Trajectory:
        """Work out where the last piece has taken the arm, and give the next.

        `now_s` is the controller's playback time, and `lost_s` how far that has fallen behind real
        time since the last piece. Braking takes `BRAKE_S` of real time, however slow the playback.
        It also brakes while `waiting`, but gathers speed again afterwards.
        """
        self._before = (self._sent_s, self._played_s, self._rates)
        sent_s = now_s if self._sent_s is None else self._sent_s
        elapsed_s, self._sent_s = now_s - sent_s, max(now_s, sent_s)
        played_s = np.interp(elapsed_s, _TIMES_S, self._played_s)
        rate = np.interp(elapsed_s, _TIMES_S, self._rates)
        if self.braking or waiting:
            rate = rate - max(lost_s, 0.0) / BRAKE_S
            self._rates = np.maximum(rate - _TIMES_S / BRAKE_S, 0.0)
        else:
            ramps = np.minimum(rate + _TIMES_S / BRAKE_S, (HORIZON_S - _TIMES_S) / BRAKE_S)
            self._rates = np.minimum(ramps, 1.0)
        gains_s = (self._rates[1:] + self._rates[:-1]) / 2 * np.diff(_TIMES_S)
        self._played_s = played_s + np.concatenate([[0.0], np.cumsum(gains_s)])

        progress = self._progress(self._played_s)
        self.progress = float(progress[0])
        self.finished = bool(played_s >= self._ends_s[-1])
        self.halted = self.braking and bool(rate < 1e-6)
        positions = self.path.at(progress)
        velocities = np.gradient(positions, _TIMES_S[1], axis=0)
        velocities[-1] = 0.0
        return Trajectory(_TIMES_S, positions, velocities)

    def retract(self) -> None:
        """Take back the last piece. It was not sent, so the arm is playing the one before."""
        self._sent_s, self._played_s, self._rates = self._before

    def last_ends(self) -> Array:
        """Return where the piece before the last leaves the arm, and where the last does."""
        return self.path.at(self._progress(np.array([self._before[1][-1], self._played_s[-1]])))

    def _progress(self, played_s: Array) -> Array:
        position = np.interp(played_s, self._ends_s, np.arange(len(self._ends_s)))
        leg = np.minimum(position.astype(int), len(self._ends_s) - 2)
        share = position - leg
        eased = minimum_jerk(share) if self._eased else share
        return np.asarray(self._stations[leg] + eased * np.diff(self._stations)[leg])
