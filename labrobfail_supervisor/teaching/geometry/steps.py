"""Learns each inspected step: what it works on, and how the hand stands relative to that."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from labrobfail_supervisor.cameras.geometry import Pinhole
from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.detectors.bench_watch import outlines
from labrobfail_supervisor.detectors.bench_watch.outlines import capsule
from labrobfail_supervisor.detectors.taught.geometry.aim import OFF_REST_M
from labrobfail_supervisor.detectors.taught.geometry.cell import Edges, InspectedStep, Target
from labrobfail_supervisor.detectors.taught.geometry.matching import gradients_of, likeness, locate
from labrobfail_supervisor.detectors.taught.sample import Signals
from labrobfail_supervisor.execution.pose import UP, Array
from labrobfail_supervisor.teaching.geometry.posed import PosedRun

FEWEST_RUNS = 5
TARGET_M, AROUND_M, CLEAR_OF_HAND_M = 0.052, 0.16, 0.07
MOST_POINTS, FEWEST_POINTS, STANDING_OUT = 120, 15, 3.2
DEVIATIONS = 4.2
LEAST_M, LEAST_HEIGHT_M, LEAST_RAD = 0.005, 0.015, np.radians(6)
WIDEST_M, WIDEST_RAD = 0.04, np.radians(35)
"""Good runs that differ by more than this do not say where the hand should be."""
RESTING_M = 0.0015

Inspection = tuple[PosedRun, int]


def inspections_of(runs: Sequence[PosedRun]) -> dict[str, list[Inspection]]:
    """Return for each step the end of its first inspection in each run, if enough runs have one.

    A later inspection is told from the first by whether the hand holds something. Where that does
    not tell them apart, the step is left out.
    """
    found: dict[str, list[Inspection]] = {}
    for run in runs:
        for step, (first, *later) in _inspection_ends(run.signals).items():
            loaded = bool(run.signals[first].holding)
            if all(bool(run.signals[sample].holding) != loaded for sample in later):
                found.setdefault(step, []).append((run, first))
    return {step: each for step, each in found.items() if len(each) >= FEWEST_RUNS}


def _inspection_ends(signals: Sequence[Signals]) -> dict[str, list[int]]:
    """Return each step's samples that end an inspection. A correction does not end one."""
    ends: dict[str, list[int]] = {}
    for sample, (now, then) in enumerate(pairwise([*signals, Signals(math.inf)])):
        goes_on = then.step_id == now.step_id and then.phase in (Phase.INSPECT, Phase.CORRECT)
        if now.phase is Phase.INSPECT and not goes_on:
            ends.setdefault(now.step_id, []).append(sample)
    return ends


def anchor_m(run: PosedRun, sample: int) -> Array:
    """Return where the step works: where the tip next rests, unless it keeps hold of a load."""
    holding = {run.signals[n].holding for n in (sample, *_rest_of_step(run, sample))}
    rests_m = _rests_m(run, sample)[:-1]
    away_m = rests_m[np.linalg.norm(rests_m, axis=1) > OFF_REST_M]
    return np.asarray(run.tips_m[sample] + (away_m[0] if len(away_m) and "" in holding else 0.0))


def learn_step(
    step: str, inspections: Sequence[Inspection], cameras: Mapping[str, Pinhole], bench_m: float
) -> InspectedStep:
    tips_m = np.array([run.tips_m[sample] for run, sample in inspections])
    turns = Rotation.from_matrix([run.poses[sample].axes for run, sample in inspections])
    middling = inspections[int(np.linalg.norm(tips_m - np.median(tips_m, axis=0), axis=1).argmin())]
    at_m = anchor_m(*middling)
    found = (_edges(*middling, view, camera, at_m, bench_m) for view, camera in cameras.items())
    target = Target(at_m, tuple(filter(None, found)), 0.9)
    located = [
        locate(target, cameras, {view: gradients_of(run.picture(view, sample)) for view in cameras})
        for run, sample in inspections
    ]
    aims_m = np.array(
        [tip_m - each[0] for tip_m, each in zip(tips_m, located, strict=True) if each]
    )
    reliable = len(aims_m) >= max(FEWEST_RUNS, 0.9 * len(tips_m))
    aims_m = aims_m if reliable else tips_m
    tip_m = np.median(aims_m, axis=0)
    usual = float(np.median([each[1] for each in located if each])) if reliable else 0.0
    return InspectedStep(
        step,
        bool(middling[0].signals[middling[1]].holding),
        Target(at_m, target.edges, usual),
        tip_m,
        turns.mean().as_matrix(),
        _limit((aims_m - tip_m)[:, :2], LEAST_M, WIDEST_M) if reliable else math.inf,
        _limit((aims_m - tip_m)[:, 2:], LEAST_HEIGHT_M, WIDEST_M),
        _limit((turns * turns.mean().inv()).as_rotvec(), LEAST_RAD, WIDEST_RAD),
        _usual_rests_m(inspections),
    )


def _limit(errors: Array, least: float, widest: float) -> float:
    spread = float(np.sqrt((errors**2).mean())) * (1 + 2 / len(errors))
    limit = max(DEVIATIONS * spread, 1.2 * float(np.linalg.norm(errors, axis=1).max()), least)
    return limit if limit < widest else math.inf


def _rest_of_step(run: PosedRun, sample: int) -> list[int]:
    step_id = run.signals[sample].step_id
    return [n for n in range(sample + 1, len(run.signals)) if run.signals[n].step_id == step_id]


def _rests_m(run: PosedRun, sample: int) -> Array:
    """Where the tip stands still from the inspection on, from its place at that."""
    later = np.array([sample, *_rest_of_step(run, sample)])
    still = np.linalg.norm(run.tips_m[later] - run.tips_m[later - 1], axis=1) < RESTING_M
    still[[0, -1]] = True
    return np.asarray(run.tips_m[later[still]] - run.tips_m[sample])


def _usual_rests_m(inspections: Sequence[Inspection]) -> Array:
    """Nothing, unless every run rests only where some other does too."""
    each = [_rests_m(run, sample) for run, sample in inspections]
    for number, own_m in enumerate(each):
        others_m = np.concatenate(each[:number] + each[number + 1 :])
        gaps_m = np.linalg.norm(own_m[:-1, None] - others_m, axis=2).min(axis=1)
        if gaps_m.max(initial=0.0) > 0.8 * OFF_REST_M:
            return np.empty((0, 3))
    return np.concatenate(each)


def _edges(
    run: PosedRun, sample: int, view: str, camera: Pinhole, at_m: Array, bench_m: float
) -> Edges | None:
    """The edges beneath the anchor that stand out, and were there before the hand came."""
    gradients = gradients_of(run.picture(view, sample))
    size, foot_m = gradients.shape[1::-1], np.append(at_m[:2], bench_m + 0.015)
    column, around = (
        outlines.covered(camera, [capsule(at_m, foot_m, r)], size) for r in (TARGET_M, AROUND_M)
    )
    grain = gradients[around & ~column].reshape(-1, 3)
    if len(grain) < 100 or not column.any():
        return None
    # The bench's grain is mostly one of brightness, so a faint change of colour outweighs it.
    grain = grain[np.linalg.norm(grain, axis=1) <= np.quantile(np.linalg.norm(grain, axis=1), 0.85)]
    variances, ways = np.linalg.eigh(grain.T @ grain / len(grain))
    whitening = (ways / np.sqrt(variances + 0.04**2)).astype(np.float32)
    own = (gradients @ whitening).reshape(*column.shape, 6)

    step_id, stayed = run.signals[sample].step_id, np.zeros(column.shape, np.float32)
    earlier = [
        n
        for n in range(sample)
        if run.signals[n].step_id == step_id
        if math.dist(run.tips_m[n], run.tips_m[sample]) > CLEAR_OF_HAND_M
    ]
    for number in earlier[:: max(len(earlier) // 3, 1)]:
        before = (gradients_of(run.picture(view, number)) @ whitening).reshape(own.shape)
        stayed = np.maximum(stayed, cv2.erode(likeness(own, before), np.ones((2, 2), np.uint8)))
    strengths = np.linalg.norm(own, axis=2)
    rows, columns = np.nonzero(column & (stayed > 0.6) & (strengths > STANDING_OUT))
    if len(rows) < FEWEST_POINTS:
        return None
    chosen = np.argsort(-strengths[rows, columns])[: 3 * MOST_POINTS]
    chosen = chosen[:: -(-len(chosen) // MOST_POINTS)]
    rows, columns = rows[chosen], columns[chosen]
    # Each is taken to lie on the upright plane through the anchor that faces the camera.
    rays, facing = (
        camera.rays((np.column_stack([columns, rows]) + 0.5) / size),
        (at_m - camera.position_m) * (1 - UP),
    )
    depths_m = np.minimum(
        facing @ facing / np.maximum(rays @ facing, 1e-6),
        (bench_m - camera.position_m[2]) / np.minimum(rays[:, 2], -1e-6),
    )
    return Edges(view, camera.position_m + depths_m[:, None] * rays, own[rows, columns], whitening)
