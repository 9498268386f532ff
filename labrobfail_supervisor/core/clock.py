"""The two times that a node lives by."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Now:
    """Ages and deadlines use `monotonic_s`. Messages carry `stamp_ns`, ROS time, which can jump."""

    monotonic_s: float
    stamp_ns: int


class JumpWatch:
    """Notices ROS time going back, or leaping ahead of the monotonic clock."""

    LEAP_S = 1.0

    def __init__(self) -> None:
        self._last: Now | None = None

    def jumped(self, now: Now) -> bool:
        last, self._last = self._last, now
        if last is None:
            return False
        elapsed_s = (now.stamp_ns - last.stamp_ns) * 1e-9
        return elapsed_s < 0 or elapsed_s > now.monotonic_s - last.monotonic_s + self.LEAP_S
