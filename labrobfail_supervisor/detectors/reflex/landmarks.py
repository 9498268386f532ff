"""The points that the network finds in a picture, and where each is on what it belongs to."""

from enum import IntEnum, auto

import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.protocol import fixtures
from labrobfail_supervisor.protocol.labware import (
    CONTAINERS,
    FURNITURE,
    INSTRUMENTS,
    RACK_SLOTS,
    TOOLS,
    Labware,
    LabwareKind,
)

Array = NDArray[np.float64]


class LandmarkKind(IntEnum):
    """The network's channels, in order. The last four are there only at times.

    Puddles and lamps are learnt, but nothing is judged by them.
    """

    FINGER_LEFT = 0
    FINGER_RIGHT = auto()
    PALM_LEFT = auto()
    PALM_RIGHT = auto()
    FLANGE = auto()
    PLINTH_FOOT = auto()
    PLINTH_TOP = auto()
    BASE = auto()
    MOUTH = auto()
    KNOB = auto()
    POINT = auto()
    PAD = auto()
    HOLE = auto()
    PLATE = auto()
    BUTTON = auto()
    HANDLE = auto()
    ROOF = auto()
    LINTEL = auto()
    GRIP = auto()
    FALLEN = auto()
    PUDDLE = auto()
    LIT_LAMP = auto()


Landmark = tuple[LandmarkKind, Array]

PLINTH: list[Landmark] = [
    (LandmarkKind.PLINTH_FOOT, np.zeros(3)),
    (LandmarkKind.PLINTH_TOP, np.array([0, 0, 0.14])),
]
"""The arm's own base, in the base frame."""


def of_hand(finger_m: float) -> list[Landmark]:
    """Return the hand's landmarks in the tip's frame, each finger `finger_m` from the middle."""
    return [
        (LandmarkKind.FINGER_LEFT, np.array([0, finger_m + 0.005, 0.0126])),
        (LandmarkKind.FINGER_RIGHT, np.array([0, -finger_m - 0.005, 0.0126])),
        (LandmarkKind.PALM_LEFT, np.array([0, 0.058, -0.0554])),
        (LandmarkKind.PALM_RIGHT, np.array([0, -0.058, -0.0554])),
        (LandmarkKind.FLANGE, np.array([0, 0, -0.1034])),
    ]


def of_labware(item: Labware, openness: float = 0.0) -> list[Landmark]:
    """Return the labware's landmarks in its own frame, which `protocol.fixtures` defines."""
    top_m = np.array([0, 0, item.height_m])
    if item.kind in CONTAINERS:
        return [(LandmarkKind.BASE, np.zeros(3)), (LandmarkKind.MOUTH, top_m)]
    if item.kind in TOOLS:
        return [(LandmarkKind.KNOB, top_m), (LandmarkKind.POINT, np.zeros(3))]
    if item.kind in INSTRUMENTS:
        return [(LandmarkKind.PLATE, top_m), (LandmarkKind.BUTTON, fixtures.BUTTON_M)]
    if item.kind in FURNITURE:
        drawer = item.kind is LabwareKind.DRAWER
        depth_m = fixtures.DRAWER_DEPTH_M if drawer else fixtures.CABINET_DEPTH_M
        lintel = (LandmarkKind.LINTEL, top_m - [0, depth_m / 2, 0])
        handle = (LandmarkKind.HANDLE, fixtures.handle_m(item, openness))
        return [(LandmarkKind.ROOF, top_m), lintel, handle]
    if item.kind is LabwareKind.RACK:
        slots_m = (fixtures.seat_m(item, slot + 1) for slot in range(RACK_SLOTS))
        return [(LandmarkKind.HOLE, slot_m * [1, 1, 0] + top_m) for slot_m in slots_m]
    if item.kind is LabwareKind.PAD:
        return [(LandmarkKind.PAD, np.zeros(3))]
    return [(LandmarkKind.KNOB if item.kind is LabwareKind.CAP else LandmarkKind.HOLE, top_m)]
