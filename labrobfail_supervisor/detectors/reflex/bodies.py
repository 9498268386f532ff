"""The room that the arm and the labware take up, as capsules."""

import numpy as np

from labrobfail_supervisor.detectors.bench_watch.outlines import Capsule
from labrobfail_supervisor.detectors.reflex.bench_state import BenchState
from labrobfail_supervisor.execution import panda
from labrobfail_supervisor.execution.pose import UP, Array
from labrobfail_supervisor.protocol.labware import TOOLS, LabwareKind

# Rows of a link's number, the two ends of a capsule in that link's frame, and its radius.
_LINKS = np.array(
    [
        (0, 0, 0, -0.333, 0, 0, -0.2, 0.088),
        (0, 0, 0, -0.2, 0, 0, 0, 0.06),
        (1, 0, 0, -0.045, 0, 0, 0.045, 0.07),
        (1, 0, 0, 0, 0, -0.2, 0, 0.055),
        (2, 0, 0, -0.11, 0.0825, 0, 0, 0.052),
        (3, 0, 0, -0.04, 0, 0, 0.04, 0.063),
        (3, 0, 0, 0, -0.0825, 0.12, 0, 0.05),
        (4, 0, 0, -0.26, 0, 0, 0, 0.042),
        (5, 0, 0, -0.03, 0, 0, 0.03, 0.052),
        (5, 0, 0, 0, 0.088, 0, 0, 0.038),
        (6, 0, 0, 0, 0, 0, 0.1, 0.038),
        (7, 0, -0.045, -0.08, 0, 0.045, -0.08, 0.035),
    ]
)
_WITH_A_FOOT = (LabwareKind.CYLINDER, *TOOLS)
_SWEEPS_M = {
    LabwareKind.HOTPLATE: (0.0, 0.1),
    LabwareKind.BALANCE: (0.0, 0.1),
    LabwareKind.CABINET: (0.1, 0.22),
    LabwareKind.DRAWER: (0.13, 0.12),
}
"""For labware whose looks change: how far in front of its middle that reaches, and how widely."""


def arm_capsules(joints: Array) -> list[Capsule]:
    side_m = joints[panda.FINGER] + 0.005
    fingers = [(7, 0, y_m, -0.055, 0, y_m, 0.006, 0.011) for y_m in (side_m, -side_m)]
    rows = np.vstack([_LINKS, fingers])
    frames = np.array(panda.link_frames(joints[: panda.FINGER].tolist()))[rows[:, 0].astype(int)]
    ends_m = rows[:, 1:7].reshape(-1, 2, 3) @ frames[:, :3, :3].transpose(0, 2, 1)
    ends_m += frames[:, None, :3, 3]
    return list(map(Capsule, ends_m[:, 0], ends_m[:, 1], rows[:, 7].tolist()))


def labware_capsule(bench: BenchState, owner: int) -> Capsule:
    item, base_m = bench.as_seen(owner), bench.base_m(owner)
    if item.kind in _SWEEPS_M:
        front_m, radius_m = _SWEEPS_M[item.kind]
        middle_m = base_m + item.height_m / 2 * UP
        return Capsule(
            middle_m,
            middle_m + bench.point_m(owner, np.array([0, -front_m - 0.03, 0])) - base_m,
            radius_m,
        )
    if item.kind is LabwareKind.RACK:
        ends_m = [bench.point_m(owner, np.array([x_m, 0, 0.02])) for x_m in (-0.07, 0.07)]
        return Capsule(ends_m[0], ends_m[1], 0.035)
    radius_m = item.diameter_m / 2 * (1.7 if item.kind in _WITH_A_FOOT else 1.1)
    if owner in bench.carried:
        up = bench.geometry.tip_axes @ bench.carried_up
        return Capsule(base_m, base_m + item.height_m * up, radius_m)
    return Capsule(
        base_m, base_m + item.height_m * UP * (item.kind is not LabwareKind.PAD), radius_m
    )


def grown(capsules: list[Capsule], by_m: float) -> list[Capsule]:
    return [capsule._replace(radius_m=capsule.radius_m + by_m) for capsule in capsules]
