"""Whether the arm is at rest, from positions alone: many drivers publish no velocities."""

import math
from collections.abc import Mapping

from labrobfail_supervisor.core.signals import Joints


class Stillness:
    """At rest means that no joint has left a small band for `SETTLE_S`."""

    BAND_RAD = 0.003
    SETTLE_S = 0.12

    def __init__(self, max_age_s: float, ignored: str = "") -> None:
        self._ignored = ignored
        self._max_age_s = max_age_s
        self.joints: Joints | None = None
        self.moved_s = -math.inf
        self._received_s = -math.inf
        self._anchor: dict[str, float] = {}

    def add(self, joints: Joints, now_s: float) -> None:
        """Take a reading. One with a NaN in it is no reading."""
        if not joints.positions or not all(map(math.isfinite, joints.positions.values())):
            return
        # An arm and its gripper often publish on one topic, in separate messages.
        known: Mapping[str, float] = self.joints.positions if self.joints else {}
        self.joints = Joints(joints.stamp_ns, {**known, **joints.positions})
        self._received_s = now_s
        if any(
            abs(position - self._anchor.get(name, math.inf)) > self.BAND_RAD
            for name, position in joints.positions.items()
            if name != self._ignored
        ):
            self._anchor = dict(self.joints.positions)
            self.moved_s = now_s

    def fresh(self, now_s: float) -> bool:
        return now_s - self._received_s <= self._max_age_s

    def at_rest(self, now_s: float) -> bool:
        return self.fresh(now_s) and self._received_s - self.moved_s >= self.SETTLE_S
