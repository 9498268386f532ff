"""The time on the arm's controller, going by the stamps of its joint states."""

from collections import deque

from labrobfail_supervisor.core.clock import Now

MEMORY_S, AGREEMENT_S = 0.2, 0.05


class ControllerClock:
    """A controller refuses a trajectory whose stamp has it end in the past. That is the only way to
    take back one that was held up, but a wrong stamp would stall the arm.
    """

    def __init__(self) -> None:
        self._offsets: deque[tuple[float, int]] = deque()

    def add(self, stamp_ns: int, now_s: float) -> None:
        self._offsets.append((now_s, stamp_ns - round(now_s * 1e9)))
        while now_s - self._offsets[0][0] > MEMORY_S:
            self._offsets.popleft()

    def stamp_ns(self, now: Now) -> int:
        """Zero, which means "on arrival", unless this node's own clock bears it out."""
        if not self._offsets:
            return 0
        # The message that was least delayed has the largest offset.
        stamp_ns = round(now.monotonic_s * 1e9) + max(offset for _, offset in self._offsets)
        return stamp_ns if abs(stamp_ns - now.stamp_ns) <= AGREEMENT_S * 1e9 else 0
