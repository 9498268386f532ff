"""A step as a chain of poses a tenth of a second apart, as the executor would play it."""

from collections.abc import Iterator
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from labrobfail_supervisor.detectors.reflex.nominal_plan import PlannedStep
from labrobfail_supervisor.execution.arm import GRIP_S
from labrobfail_supervisor.execution.config import ExecutorConfig
from labrobfail_supervisor.execution.moves import (
    Dwell,
    Fingers,
    Follow,
    Grip,
    Inspect,
    Move,
    Reach,
    Tilt,
    Trace,
)
from labrobfail_supervisor.execution.pose import Array, Pose
from labrobfail_supervisor.execution.timing import minimum_jerk, reach_duration_s
from labrobfail_supervisor.protocol.shapes import grip_radius_m

SAMPLE_S, LOOK_S, LONGEST_DWELL_S = 0.1, 0.45, 30.0
_CONFIG = ExecutorConfig()
_EASED = minimum_jerk(np.linspace(0, 1, 21))


@dataclass(frozen=True)
class Chains:
    """The nominal poses of planned steps, `SAMPLE_S` apart: a row for each, step after step.

    Attributes:
        owners: The index of the planned step.
        resting: The hand may stay here for any time.
        on_way: It has not yet come to the step's first waypoint.
    """

    owners: NDArray[np.intp]
    phases: NDArray[np.str_]
    tips_m: Array
    axes: Array
    fingers_m: Array
    resting: NDArray[np.bool_]
    on_way: NDArray[np.bool_]


def chains_of(parts: list[PlannedStep]) -> Chains:
    links = [link for number, part in enumerate(parts) for link in _links(number, part)]
    return Chains(
        *(np.concatenate([getattr(link, f.name) for link in links]) for f in fields(Chains))
    )


def _links(number: int, part: PlannedStep) -> Iterator[Chains]:
    hand, finger_m, on_way = part.start, part.finger_m, True
    held = part.belief.protocol.labware.get(part.belief.holding or part.step.object)
    for move in part.moves:
        poses, shares, duration_s = _course(move, hand, finger_m)
        count = max(round(duration_s / SAMPLE_S), 1)
        done = np.arange(1, count + 1) / count
        places = np.interp(done, np.linspace(0, 1, len(shares)), shares) * (len(poses) - 1)
        low = np.minimum(places.astype(int), len(poses) - 2)
        rest = (places - low)[:, None]
        tips_m = np.array([pose.position_m for pose in poses])
        turns = Rotation.concatenate([pose.rotation for pose in poses])
        onward = Rotation.from_rotvec(rest * (turns[low + 1] * turns[low].inv()).as_rotvec())
        goal_m = move.goal_m if isinstance(move, Grip | Fingers) else finger_m
        fingers_m = finger_m + minimum_jerk(done) * (goal_m - finger_m)
        yield Chains(
            np.full(count, number),
            np.full(count, move.phase.value),
            tips_m[low] + rest * (tips_m[low + 1] - tips_m[low]),
            (onward * turns[low]).as_matrix().reshape(-1, 9),
            np.maximum(fingers_m, grip_radius_m(held) if held else 0.0),
            isinstance(move, Inspect) | ((move is part.moves[-1]) & (done == 1)),
            np.full(count, on_way),
        )
        hand, finger_m = poses[round(places[-1])], goal_m
        on_way &= isinstance(move, Grip)


def _course(move: Move, hand: Pose, finger_m: float) -> tuple[list[Pose], Array, float]:
    """The poses, the share of the way through them at even times, and how long it takes."""
    match move:
        case Reach():
            distance_m = float(np.linalg.norm(move.pose.position_m - hand.position_m))
            turn_rad = (move.pose.rotation * hand.rotation.inv()).magnitude()
            duration_s = reach_duration_s(distance_m, turn_rad, move.speed, _CONFIG)
            return [hand, move.pose], _EASED, duration_s
        case Trace():
            return list(move.poses), np.array([0.0, 1.0]), move.duration_s
        case Tilt():
            ends_s = np.cumsum([0, move.out_s, move.dwell_s, move.back_s])
            shares = np.interp(np.linspace(0, ends_s[-1], 60), ends_s, [0, 1, 1, 0])
            return list(move.poses), minimum_jerk(shares), ends_s[-1]
        case Dwell():
            return [hand, hand], _EASED, min(move.duration_s, LONGEST_DWELL_S)
        case Inspect() | Follow():
            return [hand, hand], _EASED, LOOK_S
    return [hand, hand], _EASED, GRIP_S * (move.goal_m != finger_m)
