"""Labware that is not where the protocol has it.

It is still there on a retry, and the joint states look nominal until contact.
"""

from functools import partial

import numpy as np

from labrobfail_supervisor.core.taxonomy import FailureType
from labrobfail_supervisor.protocol.expected_state import TAKING
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.protocol.tolerances import MISS_OF_SKILL, aimed_at, tolerance_m
from labrobfail_supervisor.sim.faults.fault import Cause, Fault, Site
from labrobfail_supervisor.sim.layout import Layout, root_of

WEIGHT = 4.0
"""So that well over half of the misses are of this kind."""
DRAWS = 50


def _fits(kind: FailureType, protocol: Protocol, index: int) -> bool:
    """One misplacement is to be one failure, so no later step may aim at the same wrong place."""
    step = protocol.steps[index]
    if MISS_OF_SKILL.get(step.skill) is not kind or not aimed_at(step):
        return False
    root = root_of(protocol, aimed_at(step))
    aiming = [
        number
        for number, other in enumerate(protocol.steps)
        if aimed_at(other) and root_of(protocol, aimed_at(other)) == root
    ]
    taken_away = step.skill in TAKING and all(
        aimed_at(protocol.steps[number]) == step.object for number in aiming
    )
    return aiming == [index] or (taken_away and aiming[0] == index)


def _draw(distances_m: tuple[float, float], off_sideways_rad: float, site: Site) -> Fault:
    root, layout = root_of(site.protocol, aimed_at(site.step)), Layout(site.protocol)
    (x_m, y_m), least_m = layout.written_m[root], tolerance_m(site.protocol, site.step)
    for _ in range(DRAWS):
        # The fingers close along the line from the arm's base through the labware.
        sideways_rad = np.arctan2(y_m, x_m) + site.rng.choice([0.0, np.pi])
        bearing_rad = sideways_rad + site.rng.uniform(-1, 1) * off_sideways_rad
        distance_m = site.miss(least_m, distances_m[1]) if site.graded else site.size(*distances_m)
        offset_m = distance_m * np.array([np.cos(bearing_rad), np.sin(bearing_rad)])
        if not layout.overlaps(root, offset_m):
            return Fault(root, tuple(offset_m.tolist()), tolerances=distance_m / least_m)
    return Fault(root)


CAUSES = tuple(
    Cause(
        name, "bench", kind, partial(_fits, kind), partial(_draw, distances_m, spread_rad), WEIGHT
    )
    for name, kind, distances_m, spread_rad in (
        ("misplaced_object", FailureType.GRASP_TARGET_MISALIGNMENT, (0.032, 0.048), 0.6),
        ("misplaced_seat", FailureType.TARGET_POSITIONING_DEVIATION, (0.028, 0.05), np.pi / 2),
        ("misplaced_workplace", FailureType.OPERATION_POSITION_ERROR, (0.042, 0.06), np.pi / 2),
    )
)
