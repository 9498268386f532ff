"""Learns what each fixed view shows of the bench in each stage of the task, without the arm."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

import cv2
import numpy as np

from labrobfail_supervisor.detectors.bench_watch import colour, outlines
from labrobfail_supervisor.detectors.bench_watch.colour import Levels, Mask
from labrobfail_supervisor.detectors.taught.geometry.cell import (
    Backdrop,
    FixedView,
    arm_capsules,
    stage_of,
)
from labrobfail_supervisor.detectors.taught.geometry.watch import differences
from labrobfail_supervisor.teaching.geometry.posed import PosedRun

MOST_A_RUN, MOST_FOR_MEDIAN = 6, 24
MARGIN = 1.3
_AROUND = np.ones((3, 3), np.uint8)


def learn_backdrops(runs: Sequence[PosedRun], view: FixedView) -> Iterator[Backdrop]:
    stages = defaultdict[str, list[tuple[PosedRun, int]]](list)
    for run in runs:
        own = defaultdict[str, list[int]](list)
        for sample, signals in enumerate(run.signals):
            own[stage_of(signals)].append(sample)
        for stage, numbers in own.items():
            picks = np.linspace(0, len(numbers) - 1, min(len(numbers), MOST_A_RUN)).round()
            stages[stage] += [(run, numbers[int(pick)]) for pick in picks]
    for stage, samples in stages.items():
        # A stage that is over between two samples of most runs would be learnt from too few.
        if stage and len({id(run) for run, _ in samples}) >= len(runs) / 2:
            yield _backdrop(stage, view, [_look(run, sample, view) for run, sample in samples])


def handled_places(backdrops: Sequence[Backdrop]) -> Mask:
    """Return where one view's backdrops differ from each other, or are unsteady."""
    handled = np.zeros(backdrops[0].limits.shape, bool)
    for first, second in combinations(backdrops[:: -(-len(backdrops) // 20)], 2):
        known = (first.limits < 255) & (second.limits < 255)
        handled |= known & (
            colour.excess(colour.relit(first.levels, second.levels, known), second.levels) > 1
        )
    solid = cv2.morphologyEx(handled.view(np.uint8), cv2.MORPH_OPEN, _AROUND)
    return np.asarray(cv2.dilate(solid, _AROUND, iterations=4), bool)


def _look(run: PosedRun, sample: int, view: FixedView) -> tuple[Levels, Mask]:
    before = max(sample - 1, 0)
    elapsed_s = max(run.times_s[sample] - run.times_s[before], 0.02)
    speed_m_s = math.dist(run.tips_m[sample], run.tips_m[before]) / elapsed_s
    arm = arm_capsules(run.poses[sample], speed_m_s, bool(run.signals[sample].holding))
    levels = colour.levels_of(run.picture(view.name, sample), view.size)
    return levels, ~outlines.covered(view.camera, arm, view.size)


def _backdrop(stage: str, view: FixedView, looks: list[tuple[Levels, Mask]]) -> Backdrop:
    some = [looks[n] for n in np.random.default_rng(0).permutation(len(looks))[:MOST_FOR_MEDIAN]]
    stack = np.array(
        [colour.relit(levels, looks[0][0], view.area & free & looks[0][1]) for levels, free in some]
    )
    counts = np.sum([free for _, free in some], axis=0)
    stack[~np.array([free for _, free in some])] = np.inf
    stack.sort(axis=0)
    middle = np.take_along_axis(stack, (counts // 2)[None, ..., None], axis=0)[0]
    known = counts >= min(3, len(some))
    middle[~known] = colour.DARK
    most = np.max(
        [differences(view, middle, levels, free & known) for levels, free in looks], axis=0
    )
    pixels = (middle - colour.DARK).round().clip(0, 255).astype(np.uint8)
    limits = (10 * np.maximum(MARGIN * cv2.dilate(most, _AROUND), 1)).clip(max=254)
    return Backdrop(stage, view.name, pixels, np.where(known, limits, 255).astype(np.uint8))
