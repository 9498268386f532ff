"""Telling that a run has begun."""

import numpy as np

from labrobfail_supervisor.detectors.taught.pace import STILL_STRIDES
from labrobfail_supervisor.detectors.taught.pixels.pictures import Map
from labrobfail_supervisor.detectors.taught.sample import Sample
from labrobfail_supervisor.detectors.taught.task import Task

START_STATES = 3
"""In these first states the bench is ready for a run."""
ADVANCE_STATES, ADVANCE_STATES_WITH_JOINTS = 5, 3
LARGEST_STEP_SHARE = 0.5
ALIKE_COST, FEWEST_MOVES = 3.0, 3
MOVED_SHARE = 0.03
"""The arm has moved once a joint is this share of its travel away from where it was."""


class StartDetector:
    """Detects a run's start: a taught step is announced, or the alignment advances steadily.

    Between runs people and the arm put things back, which can look like a part of the task. So
    after a finished run, the bench must first have looked as it does at a good run's start. The
    arm's way home may look like that too, so the alignment must also have left the task's end.
    """

    def __init__(self, task: Task) -> None:
        self._task = task
        self.under_way = self._foreign = self._at_end = False
        self._ready = True
        self._anchor: tuple[Sample, int] | None = None
        self._state = self._moves = 0
        self._resting = np.zeros(0, np.float32)
        self._run_id = self._finished_run_id = ""

    def reset(self, resumable: bool) -> None:
        """Note that a run has ended. One that is `resumable` may go on from any state."""
        self._ready, self._anchor, self.under_way = resumable, None, False
        self._at_end = not resumable
        self._finished_run_id = "" if resumable else self._run_id

    def is_anchored_at(self, sample: Sample) -> bool:
        """Return whether any advance now counts from that sample."""
        return self._anchor is not None and self._anchor[0] is sample

    def see_costs(self, costs: Map) -> None:
        """Note whether the bench fits a run's start about as well as any other state."""
        self._ready |= bool(costs[:START_STATES].min() <= costs.min() + ALIKE_COST)

    def update(
        self, sample: Sample, embedding: Map, state: int, foreign: bool
    ) -> tuple[Sample, int] | None:
        """Return the sample and the state from which a run has begun, if one has.

        It takes twice the advance with something `foreign` in view, such as a hand, or with joint
        states that say that the arm stands still.
        """
        now, leapt = sample.signals, state - self._state > LARGEST_STEP_SHARE * self._task.states
        # Somebody who comes or goes shifts the alignment too.
        disturbed = foreign != self._foreign and not now.joints
        self._state, self._run_id, self._foreign = state, now.run_id, foreign
        self._at_end &= state >= self._task.last_state - ADVANCE_STATES_WITH_JOINTS
        if self._anchor is None or leapt or disturbed or state <= self._anchor[1]:
            self._anchor, self._resting, self._moves = (sample, state), embedding, 0
        elif np.linalg.norm(embedding - self._resting) > STILL_STRIDES * self._task.stride:
            self._resting, self._moves = embedding, self._moves + 1
        announced = now.step_id in self._task.signal_costs.steps
        if self.under_way or (announced and now.run_id != self._finished_run_id):
            return sample, state
        first, first_state = self._anchor
        positions = self._task.signal_costs.positions
        shares = np.abs(positions(now.joints) - positions(first.signals.joints))
        shares = (shares / self._task.joint_travel)[np.isfinite(shares)]
        if (shares > MOVED_SHARE).any():
            begun = state - first_state >= ADVANCE_STATES_WITH_JOINTS
        else:
            needed = ADVANCE_STATES * (2 if foreign or shares.size else 1)
            # Before a still picture, the alignment drifts to the state that it shows.
            begun = state - first_state >= needed and self._moves >= FEWEST_MOVES
        return self._anchor if self._ready and begun and not self._at_end else None
