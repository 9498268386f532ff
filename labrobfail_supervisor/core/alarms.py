"""Counting alarms as a person would: one that lasts, or comes straight back, is one."""

import math


class AlarmCount:
    QUIET_S = 10.0

    def __init__(self) -> None:
        self.alarms = 0
        self._last_s = -math.inf

    def note(self, time_s: float) -> bool:
        """Count a sign of trouble, and return whether it begins a new alarm."""
        new, self._last_s = time_s - self._last_s > self.QUIET_S, time_s
        self.alarms += new
        return new

    def per_hour(self, watched_s: float) -> float:
        return round(3600 * self.alarms / watched_s, 2) if watched_s > 0 else 0.0
