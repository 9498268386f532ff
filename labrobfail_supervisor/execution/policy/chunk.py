"""Plays a policy's actions in parts, so that an inspection loses none of them."""

import math

import numpy as np

from labrobfail_supervisor.execution.config import FINGER
from labrobfail_supervisor.execution.pose import Array
from labrobfail_supervisor.execution.stream import JointPath

COARSEST_S, SAMPLE_S = 0.1, 0.05
RAMP_S = 0.2
"""Of the policy's time. Stopping dead for an inspection would slosh what it carries."""


class Chunk:
    """One reply of a policy: `rows` of joints, `period_s` apart. `at` counts the rows played."""

    def __init__(self, start: Array, actions: Array, period_s: float) -> None:
        self._given = np.vstack([start, actions])
        self._path, parts = JointPath(self._given), math.ceil(period_s / COARSEST_S - 1e-9)
        self.last, self.period_s, self.at = len(actions) * parts, period_s / parts, 0.0
        self.rows = self.rows_at(np.arange(self.last + 1.0))

    @property
    def ahead(self) -> range:
        return range(math.floor(self.at + 1e-6) + 1, self.last + 1)

    def rows_at(self, places: Array) -> Array:
        rows, given = self._path.at(places / self.last), self._given[:, FINGER]
        # Many policies only open or shut, and a spline through such a step would overshoot.
        rows[:, FINGER] = np.interp(places / self.last, np.linspace(0, 1, len(given)), given)
        return rows

    def samples(self, end: float, from_rest: bool, to_rest: bool) -> tuple[Array, float]:
        """Return the places from `at` to `end` at even times, and the time between two."""
        length_s = (end - self.at) * self.period_s
        ramp_s = min(RAMP_S, length_s / max(from_rest + to_rest, 1))
        # At half the speed on average, a ramp takes twice as long.
        up_s, down_s = 2 * ramp_s * from_rest, 2 * ramp_s * to_rest
        duration_s = length_s + (up_s + down_s) / 2
        count = max(math.ceil(duration_s / min(SAMPLE_S, self.period_s) - 1e-6), 1)
        times_s = (np.arange(count) + 0.5) * duration_s / count
        rates = np.minimum(times_s / max(up_s, 1e-9), (duration_s - times_s) / max(down_s, 1e-9))
        shares = np.append(0.0, np.cumsum(np.minimum(rates, 1.0)))
        return self.at + (end - self.at) * shares / shares[-1], duration_s / count
