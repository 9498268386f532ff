"""Whether the arm is at rest, from positions alone: many drivers publish no velocities."""

import math

from labrobfail_supervisor.core.signals import Joints

LARGEST_POSITION = 1e4


def is_reading(position: float) -> bool:
    """Return whether a position is usable: not NaN, nor a number that no joint could have."""
    return abs(position) < LARGEST_POSITION


class Standstill:
    """Tells when the arm is at rest: no joint but `ignored` has left a band for `SETTLE_S`.

    An arm and its gripper often publish separately on one topic, so each joint has its own age.
    """

    BAND_RAD = 0.003
    SETTLE_S = 0.12

    def __init__(self, max_age_s: float, ignored: str = "") -> None:
        self.moved_s = -math.inf
        self._max_age_s = max_age_s
        self._ignored = ignored
        self._stamp_ns = 0
        self._readings: dict[str, tuple[float, float]] = {}
        self._anchor: dict[str, float] = {}
        self._anchored_s = math.inf

    def add(self, joints: Joints, now_s: float) -> None:
        positions = {name: q for name, q in joints.positions.items() if is_reading(q)}
        self._stamp_ns = joints.stamp_ns
        self._readings.update((name, (q, now_s)) for name, q in positions.items())
        positions.pop(self._ignored, None)
        moved = any(abs(q - self._anchor.get(n, q)) > self.BAND_RAD for n, q in positions.items())
        if moved or not positions.keys() <= self._anchor.keys():
            self._anchor.update(positions)
            self._anchored_s = now_s
        if moved:
            self.moved_s = now_s

    def joints(self, now_s: float) -> Joints:
        """Return the joints whose readings are fresh."""
        fresh = {n: q for n, (q, at_s) in self._readings.items() if now_s - at_s <= self._max_age_s}
        return Joints(self._stamp_ns, fresh)

    def fresh(self, now_s: float) -> bool:
        return now_s - self._oldest_s <= self._max_age_s

    def at_rest(self, now_s: float) -> bool:
        return self.fresh(now_s) and self._oldest_s - self._anchored_s >= self.SETTLE_S

    @property
    def _oldest_s(self) -> float:
        return min((self._readings[name][1] for name in self._anchor), default=-math.inf)
