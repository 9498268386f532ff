"""Defines the moves that skills are made of."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from scipy.spatial.transform import Rotation

from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.execution.panda import OPEN_M
from labrobfail_supervisor.execution.pose import Array, Pose

SLIGHT_TILT_RAD = math.radians(5)
"""A vessel that leans by less counts as upright."""


@dataclass(frozen=True)
class Reach:
    """Take the tip straight to a pose. `speed` is a share of the configured limit."""

    phase: Phase
    pose: Pose
    speed: float = 1.0


@dataclass(frozen=True)
class Trace:
    """Go through `poses` at even intervals. The first is where the hand is."""

    phase: Phase
    poses: Sequence[Pose]
    duration_s: float


@dataclass(frozen=True)
class Grip:
    """Close on `labware`, or let go if there is none. `travel_m` is each finger's goal."""

    phase: Phase
    labware: str = ""
    travel_m: float | None = None

    @property
    def goal_m(self) -> float:
        if self.travel_m is not None:
            return self.travel_m
        return 0.0 if self.labware else OPEN_M


@dataclass(frozen=True)
class Fingers:
    """Move the fingers without taking or letting go of labware: on a handle, or on a bulb."""

    phase: Phase
    goal_m: float


@dataclass(frozen=True)
class Inspect:
    """Stand still until the supervisor has seen this pose. All that follows counts as started."""

    phase: Phase = Phase.INSPECT


@dataclass(frozen=True)
class Dwell:
    phase: Phase
    duration_s: float


@dataclass(frozen=True)
class Tilt:
    """Go through `poses`, wait, and come back. Its safe stop is to come back at once."""

    phase: Phase
    poses: Sequence[Pose]
    out_s: float
    dwell_s: float
    back_s: float


@dataclass(frozen=True)
class Follow:
    """Go wherever a policy says."""

    phase: Phase


Move = Reach | Trace | Grip | Fingers | Inspect | Dwell | Tilt | Follow


def displaced(move: Move, offset_m: Array, turn: Rotation | None = None) -> Move:
    match move:
        case Reach():
            return replace(move, pose=move.pose.moved(offset_m, turn))
        case Trace() | Tilt():
            return replace(move, poses=[pose.moved(offset_m, turn) for pose in move.poses])
    return move


def final_pose(moves: Sequence[Move]) -> Pose | None:
    """Return the pose in which a skill is inspected, if it takes one."""
    inspection = next(index for index, move in enumerate(moves) if isinstance(move, Inspect))
    reaches = [move for move in moves[:inspection] if isinstance(move, Reach)]
    return reaches[-1].pose if reaches else None
