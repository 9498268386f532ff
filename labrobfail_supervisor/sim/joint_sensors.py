"""What the arm reports of its joints, which on a real arm is not quite the truth."""

from collections import deque

import numpy as np

from labrobfail_supervisor.execution.panda import FINGER, HOME
from labrobfail_supervisor.execution.pose import Array

OFFSET_RAD = 0.0015
"""The spread of each joint's zero, which puts the tip about 2 mm from where it is reckoned."""
NOISE = np.array([0.0002] * FINGER + [0.00005])
LAGS_S = (0.02, 0.06)


class JointSensors:
    """Exact, unless it has a stream for the cell's lasting errors and one for the noise.

    Attributes:
        offsets: Each joint's true position, less the one that the controller takes it to have.
    """

    def __init__(
        self, cell_rng: np.random.Generator | None, noise_rng: np.random.Generator
    ) -> None:
        self.offsets, self._lag_s, self._noise_rng = np.zeros(len(HOME)), 0.0, noise_rng
        if cell_rng:
            self.offsets[:FINGER] = cell_rng.normal(0, OFFSET_RAD, FINGER)
            self._lag_s = cell_rng.uniform(*LAGS_S)
        self._past = deque([(0.0, HOME + self.offsets)])

    def note(self, time_s: float, positions: Array) -> None:
        if self._lag_s:
            self._past.append((time_s, positions.copy()))
            while self._past[1][0] <= time_s - self._lag_s:
                self._past.popleft()

    def reading(self, positions: Array) -> Array:
        """Return what is reported when the joints are truly at `positions`."""
        if not self._lag_s:
            return positions
        return np.asarray(self._past[0][1] - self.offsets + self._noise_rng.normal(0, NOISE))
