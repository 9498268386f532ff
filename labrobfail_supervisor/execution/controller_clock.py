"""Estimates the time on the arm's controller, and how much of it a speed slider has cost."""

import math
from collections import deque
from statistics import median_high
from typing import NamedTuple

from labrobfail_supervisor.core.clock import Now

MEMORY_S, AGREEMENT_S = 0.2, 0.05
LONGEST_DELAY_S = 0.5
"""On a busy machine, clocks seem to differ by up to this. A greater change is a jump."""
TRUST_S = 5.0
"""How long after they last agreed such a difference is put down to delay."""


class PieceTime(NamedTuple):
    """When a piece of a trajectory is to be played.

    Attributes:
        stamp_ns: The controller's time, or 0 ("on arrival") if that cannot be trusted.
        lost_s: How far the controller's playback has fallen behind real time, in total.
    """

    stamp_ns: int
    lost_s: float


class ControllerClock:
    """Gives the stamps for trajectories, so that a controller refuses one that was held up.

    It refuses a trajectory that ends in the past, but a wrong stamp would stall the arm.

    The stamps of the controller's own state are its time. Those of joint states only may be.
    """

    def __init__(self) -> None:
        self._offsets: deque[tuple[float, int]] = deque()
        self._state_s = self._agreed_s = self._trusted_s = -math.inf
        self._trusted_offset_ns = 0
        self._last_stamp_ns = self._last_offset_ns = 0
        self._drift_s = 0.0
        self._gaps_s: deque[float] = deque(maxlen=9)
        self._factor, self._lost_s = 1.0, 0.0

    def add(self, stamp_ns: int, now_s: float, waited_ns: int = 0) -> None:
        """Take the stamp of joint states, and how long they waited to be read."""
        if now_s - self._state_s > MEMORY_S:
            self._note(stamp_ns + waited_ns * (0 <= waited_ns <= LONGEST_DELAY_S * 1e9), now_s)

    def on_state(self, stamp_ns: int, speed_factor: float, now: Now) -> None:
        now_s = now.monotonic_s
        if now_s - self._state_s > MEMORY_S:
            self._offsets.clear()
        self._note(stamp_ns, now_s)
        self._lost_s, self._state_s = self._scaled_away_s(now_s), now_s
        self._factor = speed_factor if 0 <= speed_factor < math.inf else 1.0

    def overdue_s(self, now_s: float) -> float:
        """Return how late the controller's next message is, by the usual gap between them."""
        if not self._offsets:
            return 0.0
        return now_s - self._offsets[-1][0] - median_high(self._gaps_s or [0.0])

    def next_piece(self, now: Now) -> PieceTime:
        """Give the next piece its time.

        The controller places each piece by its stamp. So playback must follow the stamps, even
        where they are wrong, or the arm would leap by every change in their error.
        """
        now_ns, stamp_ns = round(now.monotonic_s * 1e9), 0
        if (offset_ns := self._offset_ns(now)) is not None:
            stamp_ns = now_ns + offset_ns
            jumped = abs(offset_ns - self._last_offset_ns) > LONGEST_DELAY_S * 1e9
            if self._last_stamp_ns and not jumped:
                stamp_ns = max(stamp_ns, self._last_stamp_ns)
                self._drift_s += (stamp_ns - now_ns - self._last_offset_ns) / 1e9
        self._last_stamp_ns, self._last_offset_ns = stamp_ns, stamp_ns - now_ns
        return PieceTime(stamp_ns, self._scaled_away_s(now.monotonic_s) - self._drift_s)

    def _offset_ns(self, now: Now) -> int | None:
        if not self._offsets:
            return None
        # The message that was least delayed has the largest offset.
        now_s, offset_ns = now.monotonic_s, max(each for _, each in self._offsets)
        apart_s, heard_s = abs(now_s + (offset_ns - now.stamp_ns) / 1e9), self._offsets[-1][0]
        silent = now_s - heard_s > AGREEMENT_S
        if agreed := now_s - self._state_s <= MEMORY_S or apart_s <= AGREEMENT_S:
            self._agreed_s = now_s
        delayed = apart_s <= LONGEST_DELAY_S and now_s - self._agreed_s <= TRUST_S
        if agreed or (delayed and not silent):
            self._trusted_s, self._trusted_offset_ns = now_s, offset_ns
        # A controller that has fallen silent may read the piece much later, so trust outlasts that.
        trusted = self._trusted_s >= (heard_s - MEMORY_S if silent else now_s)
        return self._trusted_offset_ns if trusted else None

    def _scaled_away_s(self, now_s: float) -> float:
        if self._factor == 1:
            return self._lost_s
        return self._lost_s + (1 - self._factor) * (now_s - self._state_s)

    def _note(self, stamp_ns: int, now_s: float) -> None:
        if self._offsets:
            self._gaps_s.append(now_s - self._offsets[-1][0])
        self._offsets.append((now_s, stamp_ns - round(now_s * 1e9)))
        while now_s - self._offsets[0][0] > MEMORY_S:
            self._offsets.popleft()
