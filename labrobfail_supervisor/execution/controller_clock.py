"""Estimates the time on the arm's controller, and how much of it a speed slider has cost."""

import math
from collections import deque
from statistics import median_high

from labrobfail_supervisor.core.clock import Now

MEMORY_S, AGREEMENT_S = 0.2, 0.05


class ControllerClock:
    """Gives the stamps for trajectories, so that a controller refuses one that was held up.

    It refuses a trajectory that ends in the past, but a wrong stamp would stall the arm.

    The stamps of the controller's own state are its time. Those of joint states only may be.
    """

    def __init__(self) -> None:
        self._offsets: deque[tuple[float, int]] = deque()
        self._state_s = self._trusted_s = -math.inf
        self._trusted_offset_ns = 0
        self._gaps_s: deque[float] = deque(maxlen=9)
        self._factor, self._lost_s = 1.0, 0.0

    def add(self, stamp_ns: int, now_s: float) -> None:
        """Take the stamp of joint states."""
        if now_s - self._state_s > MEMORY_S:
            self._note(stamp_ns, now_s)

    def on_state(self, stamp_ns: int, speed_factor: float, now: Now) -> None:
        now_s = now.monotonic_s
        if now_s - self._state_s > MEMORY_S:
            self._offsets.clear()
        self._note(stamp_ns, now_s)
        self._lost_s, self._state_s = self.lost_s(now_s), now_s
        self._factor = speed_factor if 0 <= speed_factor < math.inf else 1.0

    def lost_s(self, now_s: float) -> float:
        """Give how far the controller's playback has fallen behind real time, in total."""
        if self._factor == 1:
            return self._lost_s
        return self._lost_s + (1 - self._factor) * (now_s - self._state_s)

    def overdue_s(self, now_s: float) -> float:
        """Return how late the controller's next message is, by the usual gap between them."""
        if not self._offsets:
            return 0.0
        return now_s - self._offsets[-1][0] - median_high(self._gaps_s or [0.0])

    def stamp_ns(self, now: Now) -> int:
        """Return the controller's time, or 0 ("on arrival") if it cannot be trusted."""
        if not self._offsets:
            return 0
        # The message that was least delayed has the largest offset.
        now_ns, offset_ns = round(now.monotonic_s * 1e9), max(each for _, each in self._offsets)
        own, heard_s = now.monotonic_s - self._state_s <= MEMORY_S, self._offsets[-1][0]
        if own or abs(now_ns + offset_ns - now.stamp_ns) <= AGREEMENT_S * 1e9:
            self._trusted_s, self._trusted_offset_ns = now.monotonic_s, offset_ns
        # A controller that has fallen silent may read the piece much later, so trust outlasts that.
        silent = now.monotonic_s - heard_s > AGREEMENT_S
        trusted = self._trusted_s >= (heard_s - MEMORY_S if silent else now.monotonic_s)
        return now_ns + self._trusted_offset_ns if trusted else 0

    def _note(self, stamp_ns: int, now_s: float) -> None:
        if self._offsets:
            self._gaps_s.append(now_s - self._offsets[-1][0])
        self._offsets.append((now_s, stamp_ns - round(now_s * 1e9)))
        while now_s - self._offsets[0][0] > MEMORY_S:
            self._offsets.popleft()
