"""What `teach` has learnt of a cell's geometry. All of it comes from good runs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.cameras.geometry import Pinhole
from labrobfail_supervisor.detectors.bench_watch.colour import DARK, Levels, Mask
from labrobfail_supervisor.detectors.bench_watch.outlines import Solid, capsule
from labrobfail_supervisor.detectors.taught.sample import Signals
from labrobfail_supervisor.execution.chain import ArmPose, Chain
from labrobfail_supervisor.execution.pose import UP, Array

LINK_M, HAND_M, LOAD_M, SPREAD = 0.095, 0.075, 0.055, 0.05
"""The radii that are allowed for. Each grows by `SPREAD` of its distance from the tip."""
LAG_S = 0.08


@dataclass(frozen=True, eq=False)
class FixedView:
    """A fixed camera. Its masks show the work area, and what good runs change in it."""

    name: str
    camera: Pinhole
    area: Mask
    handled: Mask

    @property
    def size(self) -> tuple[int, int]:
        return self.area.shape[1], self.area.shape[0]


@dataclass(frozen=True, eq=False)
class Backdrop:
    """What one view shows of the bench in one stage of the task, with the arm left out.

    `limits` is, in tenths, the `colour.change` above which a pixel differs from the good runs.
    """

    stage: str
    view: str
    pixels: Pixels
    limits: NDArray[np.uint8]

    @property
    def levels(self) -> Levels:
        return np.asarray(self.pixels + np.float32(DARK), np.float32)


@dataclass(frozen=True, eq=False)
class Edges:
    """Points on the edges of a step's target in one view, and their `gradients` there."""

    view: str
    points_m: Array
    gradients: Levels
    whitening: Levels


@dataclass(frozen=True, eq=False)
class Target:
    """What a step works on, at `anchor_m`. `usual` is how well good runs match its edges."""

    anchor_m: Array
    edges: tuple[Edges, ...]
    usual: float


@dataclass(frozen=True, eq=False)
class InspectedStep:
    """How good runs stand at a step's inspection. A limit is infinite where they differ widely.

    Attributes:
        loaded: The hand holds something. An inspection at which that differs is not measured.
        tip_m: Where the tip is when the target is at its anchor.
        rests_m: Where the tip stands still later in the step, from its place at the inspection.
    """

    step: str
    loaded: bool
    target: Target
    tip_m: Array
    axes: Array
    limit_m: float
    height_limit_m: float
    limit_rad: float
    rests_m: Array


@dataclass(frozen=True, eq=False)
class CellGeometry:
    """`bench_m` is the height of the bench's top, as far as the arm's motions tell it."""

    chain: Chain
    bench_m: float
    views: tuple[FixedView, ...]
    steps: tuple[InspectedStep, ...]
    backdrops: tuple[Backdrop, ...]


def stage_of(signals: Signals) -> str:
    """Return a name for the part of a task in which nothing but the arm and its load moves."""
    return f"{signals.step_id} {signals.phase} {signals.holding}" if signals.step_id else ""


def arm_capsules(pose: ArmPose, speed_m_s: float, loaded: bool) -> list[Solid]:
    """Return the room that any arm of that skeleton takes up, with what it may hold."""
    points_m, tip_m, margin_m = pose.skeleton_m, pose.tip_m, LAG_S * speed_m_s
    radii_m = np.append(np.full(len(points_m) - 2, LINK_M), HAND_M)
    radii_m += SPREAD * np.linalg.norm(points_m[1:] - tip_m, axis=1) + margin_m
    # The fingers are slimmer than the hand, and must not hide what they are about to take.
    wrist_m = tip_m + (points_m[-2] - tip_m) * min(0.045 / np.linalg.norm(points_m[-2] - tip_m), 1)
    capsules = list(map(capsule, points_m[:-1], [*points_m[1:-1], wrist_m], radii_m.tolist()))
    capsules.append(capsule(wrist_m, tip_m, 0.05 + margin_m))
    if loaded:
        capsules.append(capsule(tip_m + 0.02 * UP, tip_m - 0.08 * UP, LOAD_M + margin_m))
        capsules.append(capsule(tip_m, tip_m, 0.095 + margin_m))
    return capsules
