"""Dividing good runs into the states of their task, by aligning them to each other."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
import scipy.linalg
from numpy.typing import NDArray

from labrobfail_supervisor.detectors.taught.alignment import PictureCosts, SignalCosts
from labrobfail_supervisor.detectors.taught.pixels.pictures import Map
from labrobfail_supervisor.detectors.taught.sample import Signals

States = NDArray[np.intp]
DISCRIMINANTS, SHRINKAGE = 20, 0.3
ROUNDS, LARGEST_ADVANCE = 4, 3


@dataclass(frozen=True, eq=False)
class AlignedRun:
    """A run with the embedding, the signals and the state of each sample."""

    embeddings: Map
    signals: Sequence[Signals]
    states: States


def state_means(values: Map, states: States, count: int, width: float = 0.6) -> Map:
    """Return the mean of `values` about each state; for one that was skipped, of the nearest."""
    squares = (np.arange(count)[:, None] - states) ** 2 / width**2
    weights = np.exp(-0.5 * (squares - squares.min(axis=1, keepdims=True))).astype(np.float32)
    weights[weights < 1e-4] = 0
    means = weights / weights.sum(axis=1, keepdims=True) @ values.reshape(len(values), -1)
    return np.asarray(means.reshape(count, *values.shape[1:]), np.float32)


def segment(
    embeddings: Sequence[Map], signals: Sequence[Sequence[Signals]], joints: list[str], count: int
) -> tuple[list[AlignedRun], Map]:
    """Return the aligned runs, and the `scales` of their `PictureCosts`.

    Each run is aligned to the others, in turn, until the states settle.
    """
    runs = [
        AlignedRun(rows, each, np.minimum((_share_of_path(rows) * count).astype(int), count - 1))
        for rows, each in zip(embeddings, signals, strict=True)
    ]
    scales = np.ones(2, np.float32)
    for number in range(ROUNDS):
        others = [[other for other in runs if other is not run] for run in runs]
        pictures = [picture_costs(each, count, scales) for each in others]
        least = [
            np.min(costs.distances(run.embeddings), axis=-1)
            for run, costs in zip(runs, pictures, strict=True)
        ]
        scales = np.median(np.concatenate(least, axis=1), axis=1) + np.float32(1e-4)
        for n, run in enumerate(runs):
            of_signals = signal_costs(others[n], joints, count)
            costs = replace(pictures[n], scales=scales)(run.embeddings)
            costs += [of_signals(each.joints, each.step_id) for each in run.signals]
            runs[n] = replace(run, states=_best_path(costs))
        if 0 < number < ROUNDS - 1:
            runs = _respaced(runs, count)
    return runs, scales


def picture_costs(runs: Sequence[AlignedRun], count: int, scales: Map) -> PictureCosts:
    """Fit Fisher's linear discriminant of the states."""
    rows = np.concatenate([run.embeddings for run in runs])
    states = np.concatenate([run.states for run in runs])
    means = state_means(rows, states, count)
    residuals, offsets = rows - means[states], means - means.mean(axis=0)
    within = (residuals.T @ residuals).astype(float) / len(rows)
    within += (SHRINKAGE * np.trace(within) / len(within) + 1e-9) * np.eye(len(within))
    vectors = scipy.linalg.eigh(offsets.T @ offsets / count, within)[1]
    discriminant = vectors[:, -DISCRIMINANTS:].astype(np.float32)
    each = np.array([state_means(run.embeddings, run.states, count, 0.5) for run in runs])
    return PictureCosts(discriminant, means @ discriminant, each, scales)


def signal_costs(runs: Sequence[AlignedRun], joints: list[str], count: int) -> SignalCosts:
    signals = [each for run in runs for each in run.signals]
    states = np.concatenate([run.states for run in runs])
    positions = joint_positions(signals, joints)
    means = state_means(positions, states, count)
    squares = (positions - means[states]) ** 2
    variances = 0.9 * state_means(squares, states, count, 1.0) + 0.1 * squares.mean(axis=0)
    variances = variances * (1 + 2 / len(runs)) + 0.01 * positions.var(axis=0) + 1e-12
    announced = np.array([each.step_id for each in signals])
    steps = [step for step in dict.fromkeys(announced.tolist()) if step]
    near = np.abs(np.arange(count)[:, None] - states) <= 1
    steps_at = np.array([near[:, announced == step].any(axis=1) for step in steps], bool)
    return SignalCosts(
        np.array(joints, str), means, variances, np.array(steps, str), steps_at.reshape(-1, count)
    )


def joint_positions(signals: Sequence[Signals], joints: list[str]) -> Map:
    """Return samples x joints. A sample without a joint's reading takes that of its neighbours."""
    positions = np.zeros((len(signals), len(joints)), np.float32)
    for column, name in enumerate(joints):
        values = np.array([each.joints.get(name, np.nan) for each in signals])
        known = np.flatnonzero(np.isfinite(values))
        positions[:, column] = np.interp(np.arange(len(signals)), known, values[known])
    return positions


def _share_of_path(rows: Map) -> Map:
    strides = np.linalg.norm(np.diff(cv2.GaussianBlur(rows, (1, 5), 0), axis=0), axis=1) + 1e-9
    return np.asarray(np.append(0, np.cumsum(strides)) / strides.sum(), np.float32)


def _best_path(costs: Map) -> States:
    """Viterbi, from the first state to the last."""
    samples, count = costs.shape
    advance = np.arange(count) - np.arange(count)[:, None]
    largest = max(LARGEST_ADVANCE, 2 * count // samples + 1)
    moves = np.where((advance >= 0) & (advance <= largest), (advance - 1).clip(0), np.inf)
    totals, origins = np.where(np.arange(count) == 0, 0, np.inf), []
    for row in costs[1:]:
        options = totals[:, None] + moves
        origins.append(options.argmin(axis=0))
        totals = options.min(axis=0) + row
    path = [count - 1]
    for origin in reversed(origins):
        path.append(int(origin[path[-1]]))
    return np.array(path[::-1])


def _respaced(runs: list[AlignedRun], count: int) -> list[AlignedRun]:
    """Space the states half by how much changes between them, and half by time."""
    centres = picture_costs(runs, count, np.ones(2, np.float32)).centres
    change = np.append(0, np.cumsum(np.linalg.norm(np.diff(centres, axis=0), axis=1) + 1e-9))
    samples = np.bincount(np.concatenate([run.states for run in runs]), minlength=count)
    time = np.cumsum(samples) - samples / 2 - samples[0] / 2
    places = (change / change[-1] + time / time[-1]) / 2 * (count - 1)
    respaced = []
    for run in runs:
        first, after = (np.searchsorted(run.states, run.states, side) for side in ("left", "right"))
        exact = run.states + (np.arange(len(first)) - first + 0.5) / (after - first) - 0.5
        states = np.interp(exact, np.arange(count), places).round().astype(int)
        respaced.append(replace(run, states=states))
    return respaced
