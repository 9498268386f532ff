"""The keyframes that skills are made of, and what a skill knows when it plans them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.transform import Rotation

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.protocol import Labware, Protocol, Step
from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.execution.kinematics import OPEN_M, Array, Pose

UP = np.array([0.0, 0.0, 1.0])
GRASP_PITCH_RAD = np.radians(35)
GRASP_BELOW_RIM_M = 0.035
STANDOFF_M = 0.07
CLEARANCE_M = 0.035
LEVEL_RAD = 0.12


@dataclass(frozen=True)
class Reach:
    """Take the tip straight to a pose. `speed` is a share of the configured limit."""

    phase: Phase
    pose: Pose
    speed: float = 1.0


@dataclass(frozen=True)
class Grip:
    """Close on `labware`, or open if there is none."""

    phase: Phase
    labware: str = ""


@dataclass(frozen=True)
class Look:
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


Move = Reach | Grip | Look | Dwell | Tilt


@dataclass
class Belief:
    """Where the executor takes things to be: the protocol, plus what it has moved since."""

    protocol: Protocol
    holding: str = ""
    grasped_at: Pose | None = None
    moved: dict[str, Array] = field(default_factory=dict)

    def find(self, step: Step, role: str, kind: str) -> tuple[Labware, Array]:
        """The labware in the step's `object` or `target` role, and where its base stands."""
        name = getattr(step, role)
        if not name:
            raise InputError(f"a {step.skill} needs its '{role}'")
        labware = self.protocol.labware[name]
        if labware.kind != kind:
            raise InputError(f"the {role} '{name}' must be a {kind}, not a {labware.kind}")
        if labware.position_m is None:
            raise InputError(f"labware '{name}' needs a position_m")
        if role == "object" and not 0.015 <= labware.diameter_m <= 2 * OPEN_M - 0.015:
            raise InputError(f"'{name}' needs a diameter_m from 0.015 to 0.065 to be gripped")
        return labware, self.moved.get(name, np.array([*labware.position_m, 0.0]))

    def is_level(self, hand: Pose) -> bool:
        """Whether a vessel in the hand is as upright as when it was taken."""
        turn = hand.rotation * (self.grasped_at or hand).rotation.inv()
        return bool(turn.apply(UP)[2] >= np.cos(LEVEL_RAD))

    def is_supported(self, hand: Pose) -> bool:
        """Whether it also stands on the bench, so that letting go would not drop it."""
        rise_m = hand.position_m[2] - (self.grasped_at or hand).position_m[2]
        return self.is_level(hand) and bool(rise_m <= 0.004)

    @property
    def carry_height_m(self) -> float:
        """How high a vessel's base is carried: clear of everything on the bench."""
        vessels = [item for item in self.protocol.labware.values() if item.kind == "vessel"]
        return max(vessel.height_m for vessel in vessels) + CLEARANCE_M


def heading(position_m: Array) -> Array:
    """The level direction in which the hand comes at a point: anticlockwise about the base.

    Pointing outwards instead would put the Panda's sixth joint past its limit near the bench.
    """
    bearing = np.arctan2(position_m[1], position_m[0])
    return np.array([-np.sin(bearing), np.cos(bearing), 0.0])


def grasp_pose(vessel: Labware, base_m: Array) -> Pose:
    """The hand around a vessel whose base is at `base_m`, from the side and a little above."""
    cos, sin = np.cos(GRASP_PITCH_RAD), np.sin(GRASP_PITCH_RAD)
    along = cos * heading(base_m) - sin * UP
    back = sin * heading(base_m) + cos * UP
    rotation = Rotation.from_matrix(np.column_stack([back, np.cross(along, back), along]))
    return Pose(base_m + (vessel.height_m - GRASP_BELOW_RIM_M) * UP, rotation)


def stood_off(grasp: Pose) -> Pose:
    return grasp.moved(grasp.rotation.apply([0.0, 0.0, -STANDOFF_M]))
