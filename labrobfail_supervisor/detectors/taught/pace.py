"""How a run moves through the states: whether it goes back, jumps ahead or stands still."""

from collections import deque
from typing import NamedTuple

import numpy as np

from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.detectors.taught.pixels.pictures import Map
from labrobfail_supervisor.detectors.taught.sample import Signals

STILL_STRIDES = 0.6
WINDOWS_STATES = (3, 8)
"""A jump must show over both: the times in which good runs pass so many states. A run that only
catches up after the alignment has lagged is fast over the short one alone."""
MEMORY_STATES, MOTION_STATES = 12, 5
UNSEEN_COST = 6.0


class StepRepeat:
    """Notices a step that comes in again after an interruption, as a pour does after any hold.

    Attributes:
        under_way: The step is going over its own ground again, until it ends.
        just_ended: That was so until this sample.
    """

    def __init__(self) -> None:
        self.under_way = self.just_ended = self._acted = self._interrupted = False
        self._step = "", ""

    def update(self, now: Signals) -> None:
        is_new, self._step = (now.run_id, now.step_id) != self._step, (now.run_id, now.step_id)
        self.just_ended = is_new and self.under_way
        if is_new:
            self.under_way = self._acted = self._interrupted = False
        self._acted |= now.phase is Phase.ACT
        self._interrupted |= self._acted and now.paused
        self.under_way |= self._interrupted and now.phase in (Phase.APPROACH, Phase.INSPECT)


class _Moment(NamedTuple):
    """`clock` counts in the time that good runs take for a state."""

    clock: float
    furthest: int
    embedding: Map
    misfits: Map


class Pace:
    """Tracks a run's progress. Good runs take `state_s` for a state, and move by `stride` in it.

    Attributes:
        furthest: The furthest state that the run has been in twice in a row.
        advanced: When it got there.
        stalled_s: The time since then in which it was meant to advance.
        moved, still_s: The same for the last time at which the pictures changed at all.
    """

    def __init__(self, state: int, now: Signals, state_s: float, stride: float) -> None:
        self.state = self.furthest = self._first_state = state
        self.advanced, self.stalled_s = now, 0.0
        self.moved, self.still_s = now, 0.0
        self._state_s, self._stride, self._clock = state_s, stride, 0.0
        self._resting: Map | None = None
        self._history: deque[_Moment] = deque()

    def update(
        self, state: int, embedding: Map, costs: Map, now: Signals, elapsed_s: float
    ) -> None:
        counted_s = 0.0 if now.waiting else elapsed_s
        if self._resting is None or self._strides(embedding, self._resting) > STILL_STRIDES:
            self._resting, self.moved, self.still_s = embedding, now, 0.0
        else:
            self.still_s += counted_s
        reached, self.state = min(state, self.state), state
        if reached > self.furthest:
            self.furthest, self.advanced, self.stalled_s = reached, now, 0.0
        else:
            self.stalled_s += counted_s
        self._clock += elapsed_s / self._state_s
        self._history.append(_Moment(self._clock, self.furthest, embedding, costs - costs.min()))
        while self._history[0].clock < self._clock - MEMORY_STATES:
            self._history.popleft()

    @property
    def retreat(self) -> int:
        """The states by which it is now behind its furthest."""
        return max(self.furthest - self.state, 0)

    @property
    def jump(self) -> float:
        """The states that it has lately passed too fast or without ever looking like them.

        They count by how fast the pictures changed, as an alignment that only changes its mind
        has skipped nothing.
        """
        clocks, furthest, embeddings, misfits = map(np.array, zip(*self._history, strict=True))
        windows = np.array(WINDOWS_STATES)
        early = (self.furthest - np.interp(self._clock - windows, clocks, furthest) - windows).min()
        passed = slice(max(self.furthest - 10, self._first_state, furthest[0]), self.furthest + 1)
        unseen = (misfits[:, passed].min(axis=0) / UNSEEN_COST).clip(max=1).sum()
        a_state_ago = np.abs(clocks - (clocks[:, None] - 1)).argmin(axis=1)
        lately = clocks >= self._clock - MOTION_STATES
        motion = self._strides(embeddings[lately], embeddings[a_state_ago[lately]])
        return float((max(early, 0) + unseen / 2) * min(motion / 2, 1))

    def _strides(self, embeddings: Map, others: Map) -> float:
        return float(np.linalg.norm(embeddings - others, axis=-1).max()) / self._stride
