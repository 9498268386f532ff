"""Which frames of a recording's cameras make a set."""

import math
from collections.abc import Mapping
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")
START_S = 0.5
"""Cameras that come up within this time began together."""
LEAST_HOLD_S, ENDED_HOLD_S, LONGEST_HOLD_S = 0.5, 1.0, 2.0


class _Latest(NamedTuple, Generic[T]):
    frame: T
    time_s: float
    period_s: float


class Pair(NamedTuple, Generic[T]):
    """A set's time, and by view each frame with the time that it stands for."""

    time_s: float
    frames: dict[str, tuple[T, float]]


class Pairing(Generic[T]):
    """Gives every frame a set, in which a camera with nothing new shows its latest frame.

    Only where the cameras keep step is a single frame without a partner passed over.
    """

    def __init__(self, first_s: Mapping[str, float]) -> None:
        self._next_s = dict(first_s)
        self._latest: dict[str, _Latest[T]] = {}
        self._new: set[str] = set()
        self._deadline_s, self._sets_in_step = math.inf, 0

    def add(self, view: str, frame: T, time_s: float, next_s: float) -> Pair[T] | None:
        """Take the frames in order of time. `next_s` is that of the view's next, or infinite."""
        period_s = time_s - self._latest[view].time_s if view in self._latest else 1.0
        self._latest[view], self._next_s[view] = _Latest(frame, time_s, period_s), next_s
        self._new.add(view)
        in_step = self._sets_in_step >= 2
        gap_s = min(next_s - time_s, max(LEAST_HOLD_S, 2 * period_s))
        self._deadline_s = min(self._deadline_s, time_s + gap_s * (1.9 if in_step else 0.97))
        if any(
            due_s <= (self._deadline_s if other in self._latest else max(self._deadline_s, START_S))
            for other, due_s in self._next_s.items()
            if other not in self._new
        ):
            return None
        new, self._new, self._deadline_s = self._new, set(), math.inf
        set_s = min(self._latest[each].time_s for each in new)
        shown = [each for each in self._next_s if each in new or self._still_holds(each, set_s)]
        self._sets_in_step = self._sets_in_step + 1 if len(new) == len(self._next_s) else 0
        if in_step and len(shown) > len(new) and min(self._next_s.values()) == math.inf:
            return None
        latest = {each: self._latest[each] for each in shown}
        return Pair(set_s, {v: (it.frame, max(it.time_s, set_s)) for v, it in latest.items()})

    def _still_holds(self, view: str, time_s: float) -> bool:
        if (latest := self._latest.get(view)) is None:
            return False
        least_s = ENDED_HOLD_S if self._next_s[view] == math.inf else LEAST_HOLD_S
        return time_s - latest.time_s <= min(max(least_s, 3 * latest.period_s), LONGEST_HOLD_S)
