"""Telling that another node has fallen silent, and not that this one was held up."""

import math

URGENT_S = 0.3
"""The silence that counts while the arm moves unchecked. A gate speaks three times in it."""
_CATCHING_UP_S = 0.05


class SilenceWatch:
    """Call `tick` often. After a gap in those calls, others' messages may merely be unread."""

    def __init__(self, timeout_s: float) -> None:
        self._timeout_s = timeout_s
        self._now_s = self._after_stall_s = self._after_delay_s = -math.inf

    def tick(self, now_s: float) -> None:
        gap_s, self._now_s = now_s - self._now_s, now_s
        if gap_s > self._timeout_s / 2:
            self._after_stall_s = now_s
        if gap_s > URGENT_S / 2:
            self._after_delay_s = now_s

    def silent(self, heard_s: float, urgent: bool) -> bool:
        """Return whether a node that was last heard then has been silent for too long."""
        caught_up = self._now_s - self._after_delay_s > _CATCHING_UP_S
        if urgent and caught_up and self._now_s - heard_s > URGENT_S:
            return True
        return self._now_s - max(heard_s, self._after_stall_s) > self._timeout_s
