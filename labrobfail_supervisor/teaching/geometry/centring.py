"""Moves a fitted camera sideways, until the hand's skeleton lies on the hand in its pictures.

Corners tell well how the hand moves, but only weakly where on the hand they are.
"""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from labrobfail_supervisor.cameras.geometry import Array, Pinhole
from labrobfail_supervisor.detectors.bench_watch import colour, outlines
from labrobfail_supervisor.detectors.bench_watch.outlines import capsule
from labrobfail_supervisor.execution.chain import ArmPose
from labrobfail_supervisor.teaching.geometry.posed import PosedRun

SIDE_PX, REACH, PICTURES = 160, 0.15, 30
CORE_M, BRIGHTER = 0.035, 1.3


def centred(camera: Pinhole, runs: Sequence[PosedRun], view: str) -> Pinhole:
    size = colour.size_for(runs[0].picture(view, 0), SIDE_PX)
    samples = [(run, sample) for run in runs for sample in range(len(run.poses))]
    samples = [samples[n] for n in _spread_out(np.concatenate([run.tips_m for run in runs]))]
    looks = [colour.levels_of(run.picture(view, sample), size) for run, sample in samples]
    everywhere = np.ones(size[::-1], bool)
    looks = [colour.relit(levels, looks[0], everywhere) for levels in looks]
    usual, reach_px = np.median(looks, axis=0), round(REACH * max(size))
    scores = np.zeros((2 * reach_px + 1,) * 2, np.float32)
    for (run, sample), levels in zip(samples, looks, strict=True):
        moving = (colour.excess(levels, usual) > 1) | (
            levels.sum(axis=2) > BRIGHTER * usual.sum(axis=2)
        )
        padded = np.pad(moving.astype(np.float32) - moving.mean(), reach_px).astype(np.float32)
        loaded = bool(run.signals[sample].holding)
        scores += cv2.matchTemplate(
            padded, _hand(camera, run.poses[sample], size, loaded), cv2.TM_CCORR
        )
    shift = (np.array(cv2.minMaxLoc(scores)[3]) - reach_px) / size
    depth_m = camera.project(np.median(runs[0].tips_m, axis=0))[1]
    aside_m = camera.axes[:, :2] @ (shift / camera.focal) * depth_m
    return replace(camera, position_m=camera.position_m - aside_m)


def _spread_out(tips_m: Array) -> list[int]:
    """The samples whose tips lie furthest apart, so that the arm is in no one place for long."""
    chosen, gaps_m = [0], np.full(len(tips_m), np.inf)
    while len(chosen) < min(PICTURES, len(tips_m)):
        gaps_m = np.minimum(gaps_m, np.linalg.norm(tips_m - tips_m[chosen[-1]], axis=1))
        chosen.append(int(gaps_m.argmax()))
    return chosen


def _hand(camera: Pinhole, pose: ArmPose, size: tuple[int, int], loaded: bool) -> colour.Levels:
    """It is positive where any arm has its wrist and fingers, and negative just beyond them."""
    points_m, tip_m = pose.skeleton_m[-4:-1], pose.tip_m
    onward = (tip_m - points_m[-1]) / (np.linalg.norm(tip_m - points_m[-1]) + 1e-9)

    def shown(start_m: float, end_m: float, radius_m: float) -> colour.Mask:
        held = capsule(tip_m + start_m * onward, tip_m + end_m * onward, radius_m)
        return outlines.covered(camera, [held], size)

    wrist = outlines.along(np.vstack([points_m, tip_m - 0.09 * onward]), CORE_M)
    core, hand = outlines.covered(camera, wrist, size), shown(-0.12, -0.035, 0.05)
    beyond = shown(-0.05, 0.02, 0.09) & ~shown(-0.15, -0.05, 0.07) & (not loaded)
    return np.asarray(np.select([core, hand, beyond], [1.0, 0.6, -0.6]), np.float32)
