"""Where in the task a run is: a left-to-right hidden Markov model, decoded online.

The task is a row of states. Costs are negative log-likelihoods.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.detectors.taught.pixels.pictures import Map, Mask

LAYOUT_FEATURES = 32
"""Of each patch, so many principal components describe where things are."""
NEAREST_RUNS = 2
ARM_WEIGHT, GRIPPER_WEIGHT = 0.3, 2.25
"""The arm's pose depends on where things lie, and the gripper's only on the step."""
WRONG_STEP_COST, LARGE_COST = 8.0, 6.0
EVIDENCE_WEIGHT = 0.7
"""For each state's worth of time. Pictures in a row are not independent, so it is under 1."""
STAY_COST, HASTE_COST, BACK_COST, JUMP_COST, SKIPPED_STATE_COST = 1.5, 0.75, 1.0, 15.0, 2.0
_GRIPPER = re.compile("grip|finger|knuckle|jaw", re.IGNORECASE)


def describe(reduced: Map) -> Map:
    """Return what a picture shows and where, as one row. It takes one picture, or several."""
    layout = reduced[..., :LAYOUT_FEATURES].reshape(*reduced.shape[:-3], -1)
    return np.concatenate([reduced.mean(axis=(-3, -2)), layout], axis=-1)


def squared_distances(rows: Map, others: Map) -> Map:
    squares = (rows**2).sum(axis=-1)[..., None] + (others**2).sum(axis=-1)
    return np.asarray((squares - 2 * rows @ others.T).clip(0), np.float32)


@dataclass(frozen=True, eq=False)
class PictureCosts:
    """The cost of each state given the pictures, by two measures that err in different ways.

    Attributes:
        discriminant: Projects an embedding on what tells the states apart and not the runs.
        centres: Each state's mean, so projected.
        runs: Runs x states: each good run's own embedding at that state.
        scales: The usual least distance of a left-out run, by either measure.
    """

    discriminant: Map
    centres: Map
    runs: Map
    scales: Map

    def distances(self, embeddings: Map) -> tuple[Map, Map]:
        to_runs = np.sort([squared_distances(embeddings, run) for run in self.runs], axis=0)
        to_centres = squared_distances(embeddings @ self.discriminant, self.centres)
        return to_centres, to_runs[:NEAREST_RUNS].mean(axis=0)

    def __call__(self, embeddings: Map) -> Map:
        to_centres, to_runs = self.distances(embeddings)
        costs = 4 * np.log(to_centres / self.scales[0] + 0.5)
        return np.asarray(costs + 8 * np.log(to_runs / self.scales[1] + 0.25), np.float32)


@dataclass(frozen=True, eq=False)
class SignalCosts:
    """The cost of each state given the joints and the announced step. Either may be absent.

    Attributes:
        means, variances: States x joints.
        steps_at: Steps x states: whether good runs were in that step there.
    """

    joints: NDArray[np.str_]
    means: Map
    variances: Map
    steps: NDArray[np.str_]
    steps_at: Mask

    @cached_property
    def gripper(self) -> Mask:
        """Which joints are the gripper's, by their names."""
        return np.array([bool(_GRIPPER.search(name)) for name in self.joints], bool)

    def states_of(self, step_id: str) -> Mask:
        """Return the states of a step. One that was not taught may be anywhere."""
        return np.asarray(self.steps_at[self.steps == step_id].all(axis=0))

    def positions(self, joints: Mapping[str, float]) -> Map:
        """Return the taught joints in order, with NaN for those that are not given."""
        return np.array([joints.get(name, np.nan) for name in self.joints], np.float32)

    def __call__(self, joints: Mapping[str, float], step_id: str) -> Map:
        squares = (self.positions(joints) - self.means) ** 2 / self.variances
        # Student's t: a joint that is far off must not decide alone.
        each = 2.5 * np.log1p(squares / 4) + 0.5 * np.log(self.variances)
        wrong_step = ~self.steps_at[self.steps == step_id]
        weights = np.where(self.gripper, GRIPPER_WEIGHT, ARM_WEIGHT)
        costs = np.nansum(weights * each, axis=1) + WRONG_STEP_COST * wrong_step.sum(axis=0)
        return np.asarray(costs, np.float32)


class Aligner:
    """Follows a run through the states by the forward algorithm.

    It may go back or jump, but only on good evidence. It moves once in each `period_s`, so that it
    does not depend on the cameras' rate.
    """

    def __init__(self, states: int, duration_s: float, period_s: float) -> None:
        self._states_per_s, self._period_s = states / duration_s, period_s
        self._advance = np.arange(states) - np.arange(states)[:, None]
        self._belief = np.exp(-np.arange(states, dtype=float))
        self._evidence, self._elapsed_s = np.zeros(states), 0.0
        self.state = 0

    def forget(self) -> None:
        """Make every state as likely as any other."""
        self._belief[:] = 1.0

    def allow_restart(self) -> None:
        """Make the first state as likely as any, as it is after a run."""
        self._belief[0] = self._belief.max()

    def update(self, costs: Map, elapsed_s: float) -> int:
        """Take one sample's costs, and return the median of the likely states."""
        self._elapsed_s += elapsed_s
        tamed = LARGE_COST * np.log1p((costs - costs.min()) / LARGE_COST)
        self._evidence += EVIDENCE_WEIGHT * self._states_per_s * elapsed_s * tamed
        if self._elapsed_s >= 0.75 * self._period_s:
            moves = self._move_costs(self._states_per_s * self._elapsed_s)
            belief = self._belief @ np.exp(-moves) * np.exp(self._evidence.min() - self._evidence)
            self._belief = belief / belief.sum()
            self.state = int(np.searchsorted(np.cumsum(self._belief), 0.5))
            self._evidence, self._elapsed_s = np.zeros(len(belief)), 0.0
        return self.state

    def _move_costs(self, usual: float) -> NDArray[np.float64]:
        """From each state to each, in a time in which good runs pass `usual` states."""
        advance = self._advance
        forward = HASTE_COST * (advance - usual).clip(0) ** 2 / max(usual, 0.5)
        forward = np.minimum(forward, SKIPPED_STATE_COST * advance + JUMP_COST / 3)
        back = np.minimum(-BACK_COST * advance, JUMP_COST)
        stay = STAY_COST * min(usual, 1) * (advance == 0)
        return np.asarray(np.where(advance >= 0, forward, back) + stay)
