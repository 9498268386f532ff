"""What good runs of a task are like, state by state."""

from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.detectors.taught.alignment import (
    Aligner,
    PictureCosts,
    SignalCosts,
    describe,
)
from labrobfail_supervisor.detectors.taught.memory_bank import MemoryBank
from labrobfail_supervisor.detectors.taught.pace import Pace
from labrobfail_supervisor.detectors.taught.pixels import pictures
from labrobfail_supervisor.detectors.taught.pixels.pictures import Map
from labrobfail_supervisor.detectors.taught.pixels.references import View
from labrobfail_supervisor.detectors.taught.sample import EncodedPicture, Sample, Signals

USUAL_STATES = 32
"""A long task has more, and one that takes only a few samples has fewer."""
ARM_LIKENESS, MOVING_STEADINESS, FEWEST_ARM_PATCHES = 0.3, 0.5, 4


@dataclass(frozen=True, eq=False)
class Projection:
    """Principal components: `basis` has one in each column."""

    mean: Map
    basis: Map

    def __call__(self, rows: Map) -> Map:
        flat = rows.reshape(-1, rows.shape[-1]) - self.mean
        return (flat @ self.basis).reshape(*rows.shape[:-1], -1)


@dataclass(frozen=True, eq=False)
class Template:
    """What one view shows at each state. The arrays begin with states x rows x columns.

    Attributes:
        directions: The reduced features that the good runs have in common there, of length 1.
        levels: How much of that every one of them has.
        steadiness: From 0 to 1: whether that patch stays as it is there. The arm's does not.
        pixel_changes: States x cells: the most by which good runs have changed since their start.
        start: A good run's first picture.
        arm: For a fixed camera, the direction in which a patch changes when the arm covers it.
            The arm's usual change has a length of 1 along it.
    """

    directions: Map
    levels: Map
    steadiness: Map
    pixel_changes: Map
    start: Pixels
    arm: Map

    def deficit(self, reduced: Map, states: slice) -> Map:
        """Return, for those states, how much each patch lacks of what every good run has."""
        present = np.einsum("srcf,rcf->src", self.directions[states], reduced)
        return np.asarray((self.levels[states] - present.clip(0)).clip(0), np.float32)

    def unhidden(self, reduced: Map, at_start: Map) -> Map:
        """Return, from 0 to 1 for each patch, whether the arm has stayed clear of it.

        What looks like the arm is taken for it if it is large, and reaches to where things move.
        A faint patch adds little to the size, or a small spill would hide itself with its fringe.
        """
        own = (reduced - at_start) @ self.arm / ARM_LIKENESS - 1
        likeness = cv2.dilate(own, pictures.SQUARE)
        parts = np.asarray(cv2.connectedComponents((likeness > 0).astype(np.uint8))[1], int)
        joined = np.isin(parts, parts[self.steadiness.min(axis=0) < MOVING_STEADINESS])
        large = np.bincount(parts.ravel(), own.ravel().clip(0, 1))[parts] >= FEWEST_ARM_PATCHES
        return np.asarray(1 - likeness.clip(0, 1) * (joined & large), np.float32)


@dataclass(frozen=True, eq=False)
class Encoder:
    """Turns one view's features into an `EncodedPicture`."""

    projection: Projection
    bank: MemoryBank

    def __call__(self, pixels: Pixels, features: Map, view: View) -> EncodedPicture:
        reduced = self.projection(features) * view.regions.watched(view.grid)[..., None]
        small = pictures.resized(pixels, view.small)
        return EncodedPicture(small, features, reduced, self.bank.novelty(features))


@dataclass(frozen=True, eq=False)
class Task:
    """The learnt model of a task, as a row of states.

    Attributes:
        embedding: From the descriptions of all views, in the order of `templates`, to a short row.
        joint_lows, joint_highs: States x joints: the range of the good runs about that state.
        dwell_s: For each state, the longest that a good run went without advancing about there.
        rest_s: The same, without any motion.
        stride: How far a good run's embedding usually moves in the time of one state.
        last_state: Every good run gets at least this far.
        ending_s: The longest that a good run goes on from there.
        duration_s: The median length of the good runs.
        period_s: The time between their samples.
    """

    templates: Mapping[str, Template]
    embedding: Projection
    picture_costs: PictureCosts
    signal_costs: SignalCosts
    joint_lows: Map
    joint_highs: Map
    dwell_s: Map
    rest_s: Map
    stride: float
    last_state: int
    ending_s: float
    duration_s: float
    period_s: float

    @property
    def states(self) -> int:
        return len(self.dwell_s)

    @property
    def joint_travel(self) -> Map:
        return np.asarray(
            self.joint_highs.max(axis=0) - self.joint_lows.min(axis=0) + 1e-6, np.float32
        )

    def embed(self, sample: Sample) -> Map:
        rows = [describe(sample.pictures[name].reduced) for name in self.templates]
        return self.embedding(np.concatenate(rows))

    def costs(self, embedding: Map, signals: Signals) -> Map:
        return self.picture_costs(embedding) + self.signal_costs(signals.joints, signals.step_id)

    def aligner(self) -> Aligner:
        return Aligner(self.states, self.duration_s, self.period_s)

    def pace(self, state: int, now: Signals) -> Pace:
        return Pace(state, now, self.duration_s / self.states, self.stride)
