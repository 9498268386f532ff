"""Computes the hand's grasp poses, and the paths to and from them."""

import numpy as np
from scipy.spatial.transform import Rotation

from labrobfail_supervisor.execution.panda import OPEN_M
from labrobfail_supervisor.execution.pose import UP, Array, Pose
from labrobfail_supervisor.protocol.fixtures import bearing_rad
from labrobfail_supervisor.protocol.labware import Labware, LabwareKind
from labrobfail_supervisor.protocol.shapes import grip_height_m, grip_radius_m

SIDE_PITCH_RAD = np.radians(35)
STEEP_PITCH_RAD = np.radians(70)
STANDOFF_M = 0.07
GRIPPED_M = (0.015, 0.065)
"""The widths that the fingers can take."""
PORCH_M = 0.125
"""From a cabinet's seat out to where labware clears the roof."""
BULB_HELD_M = 0.004
BULB_SQUEEZED_M = 0.012
"""How far the fingers are told to go into a pipette's bulb: to hold it, and to empty it."""


def heading(position_m: Array) -> Array:
    """Return the level direction in which the hand approaches a point: anticlockwise.

    Pointing outwards instead would put the Panda's sixth joint past its limit near the bench.
    """
    bearing = bearing_rad(position_m)
    return np.array([-np.sin(bearing), np.cos(bearing), 0.0])


def hand_at(tip_m: Array, forward: Array, pitch_rad: float = SIDE_PITCH_RAD) -> Pose:
    cos, sin = np.cos(pitch_rad), np.sin(pitch_rad)
    along, back = cos * forward - sin * UP, sin * forward + cos * UP
    return Pose(tip_m, Rotation.from_matrix(np.column_stack([back, np.cross(along, back), along])))


def grasp_pose(item: Labware, base_m: Array) -> Pose:
    """Return the grasp of labware whose base is at `base_m`. A low vial is taken steeply."""
    pitch_rad = STEEP_PITCH_RAD if item.kind is LabwareKind.VIAL else SIDE_PITCH_RAD
    return hand_at(base_m + grip_height_m(item) * UP, heading(base_m), pitch_rad)


def stood_off(grasp: Pose) -> Pose:
    return grasp.moved(grasp.rotation.apply([0.0, 0.0, -STANDOFF_M]))


def can_grip(item: Labware) -> bool:
    return GRIPPED_M[0] <= 2 * grip_radius_m(item) <= GRIPPED_M[1]


def opening_m(item: Labware) -> float:
    """Return each finger's travel around labware. Wide open, it would hit a tube's neighbours."""
    return grip_radius_m(item) + 0.012 if item.kind is LabwareKind.TEST_TUBE else OPEN_M


def holding_m(item: Labware) -> float:
    return grip_radius_m(item) - BULB_HELD_M if item.kind is LabwareKind.PIPETTE else 0.0


def circles(centre: Pose, radius_m: float, turns: float) -> list[Pose]:
    """Return level circles that spiral out from `centre` and back, eight poses to a turn."""
    done = np.linspace(0, turns, max(round(8 * turns), 8) + 1)
    radii_m = radius_m * np.clip(np.minimum(done, turns - done) / 0.75, 0, 1)
    angles = 2 * np.pi * done
    offsets_m = radii_m * np.array([np.cos(angles), np.sin(angles), 0 * angles])
    return [centre.moved(offset_m) for offset_m in offsets_m.T]
