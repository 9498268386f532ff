"""How often the supervisor would have interfered, had the gate let it."""

import math
from collections.abc import Iterable

from labrobfail_supervisor.core.alarms import AlarmCount
from labrobfail_supervisor.core.signals import Activity, Permit
from labrobfail_supervisor.core.verdict import Response, Verdict

LONGEST_TICK_S = 1.0
START_UP_S = 30.0


class ShadowTally:
    """Counts the alarms and the time without a permit in shadow mode.

    The hold at start-up is no alarm, so it counts from the first permit, or `START_UP_S`.
    Idle time is not time watched.
    """

    def __init__(self) -> None:
        self.count = AlarmCount()
        self.watched_s = self.held_s = 0.0
        self._due_s = math.inf
        self.last_cause = ""
        self._last_s: float | None = None

    @property
    def begun(self) -> bool:
        return self._last_s is not None

    def add(self, verdicts: Iterable[Verdict], permit: Permit, now_s: float) -> None:
        self._due_s = min(self._due_s, now_s + START_UP_S)
        if self._last_s is None and not permit.allowed and now_s < self._due_s:
            return
        since_s = 0.0 if self._last_s is None else min(now_s - self._last_s, LONGEST_TICK_S)
        since_s *= permit.activity is not Activity.IDLE
        self.watched_s, self._last_s = self.watched_s + since_s, now_s
        self.held_s += since_s * (not permit.allowed)
        acting = (v for v in verdicts if v.response not in (Response.NONE, Response.ALERT))
        cause = next((f"{v.detector}: {v.reason}" for v in acting), permit.reason)
        if cause and self.count.note(now_s):
            self.last_cause = cause
