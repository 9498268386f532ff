"""Where the seats, handles and buttons of fixed labware are.

Points are in the labware's own frame: x away from the arm's base, y anticlockwise about it, and z
up from the bench. A fixture faces -y, which is where the hand comes from.
"""

import numpy as np
from numpy.typing import ArrayLike

from labrobfail_supervisor.protocol.labware import Labware, LabwareKind
from labrobfail_supervisor.protocol.shapes import SHAFT_M, Array

FLOOR_M = 0.008
"""The height of the floor of a rack, a cabinet or a drawer."""
SLOT_PITCH_M = 0.052
BUTTON_M: Array = np.array([0.0, -0.085, 0.034])
"""The middle of a button's top."""
HANDLE_RADIUS_M = 0.007
CABINET_DEPTH_M = 0.11
HINGE_M: Array = np.array([0.09, -0.06, 0.0])
DOOR_HANDLE_M = np.array([-0.17, -0.04, 0.16])
"""From the hinge."""
DOOR_OPEN_RAD = np.radians(95)
DRAWER_DEPTH_M = 0.13
DRAWER_HANDLE_M: Array = np.array([0.0, -0.1, 0.05])
DRAWER_OPEN_M = 0.115


def turned(point_m: ArrayLike, angle_rad: float) -> Array:
    """Return a point turned about the vertical."""
    cos, sin = np.cos(angle_rad), np.sin(angle_rad)
    return np.asarray(np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]) @ np.asarray(point_m))


def bearing_rad(position_m: ArrayLike) -> float:
    x_m, y_m = np.asarray(position_m)[:2]
    return float(np.arctan2(y_m, x_m))


def seat_m(holder: Labware, slot: int = 1, openness: float = 0.0) -> Array:
    """Return where the base of a holder's content stands. `openness` runs from 0, shut, to 1."""
    match holder.kind:
        case LabwareKind.PAD:
            return np.zeros(3)
        case LabwareKind.RACK:
            return np.array([(slot - 2) * SLOT_PITCH_M, 0.0, FLOOR_M])
        case LabwareKind.STAND:
            return np.array([0.0, 0.0, holder.height_m - SHAFT_M])
        case LabwareKind.CABINET | LabwareKind.DRAWER:
            drawn_m = openness * DRAWER_OPEN_M * (holder.kind is LabwareKind.DRAWER)
            return np.array([0.0, -drawn_m, FLOOR_M])
    return np.array([0.0, 0.0, holder.height_m])


def handle_m(furniture: Labware, openness: float) -> Array:
    if furniture.kind is LabwareKind.DRAWER:
        return np.asarray(DRAWER_HANDLE_M - [0.0, openness * DRAWER_OPEN_M, 0.0])
    return HINGE_M + turned(DOOR_HANDLE_M, openness * DOOR_OPEN_RAD)
