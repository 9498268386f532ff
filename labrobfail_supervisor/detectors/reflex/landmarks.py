"""The points that the network finds in a picture, and where each is on what it belongs to."""

from enum import IntEnum, auto

import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.core import fixtures
from labrobfail_supervisor.core.labware import (
    CONTAINERS,
    FURNITURE,
    INSTRUMENTS,
    RACK_SLOTS,
    TOOLS,
    Kind,
    Labware,
)

Array = NDArray[np.float64]


class Mark(IntEnum):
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


Landmark = tuple[Mark, Array]

PLINTH: list[Landmark] = [
    (Mark.PLINTH_FOOT, np.zeros(3)),
    (Mark.PLINTH_TOP, np.array([0, 0, 0.14])),
]
"""The arm's own base, in the base frame."""


def of_hand(finger_m: float) -> list[Landmark]:
    """In the tip's frame, with each finger `finger_m` from the middle."""
    return [
        (Mark.FINGER_LEFT, np.array([0, finger_m + 0.005, 0.0126])),
        (Mark.FINGER_RIGHT, np.array([0, -finger_m - 0.005, 0.0126])),
        (Mark.PALM_LEFT, np.array([0, 0.058, -0.0554])),
        (Mark.PALM_RIGHT, np.array([0, -0.058, -0.0554])),
        (Mark.FLANGE, np.array([0, 0, -0.1034])),
    ]


def of_labware(item: Labware, openness: float = 0.0) -> list[Landmark]:
    """In the labware's own frame, as `core.fixtures` has it."""
    top_m = np.array([0, 0, item.height_m])
    if item.kind in CONTAINERS:
        return [(Mark.BASE, np.zeros(3)), (Mark.MOUTH, top_m)]
    if item.kind in TOOLS:
        return [(Mark.KNOB, top_m), (Mark.POINT, np.zeros(3))]
    if item.kind in INSTRUMENTS:
        return [(Mark.PLATE, top_m), (Mark.BUTTON, fixtures.BUTTON_M)]
    if item.kind in FURNITURE:
        drawer = item.kind is Kind.DRAWER
        depth_m = fixtures.DRAWER_DEPTH_M if drawer else fixtures.CABINET_DEPTH_M
        handle = (Mark.HANDLE, fixtures.handle_m(item, openness))
        return [(Mark.ROOF, top_m), (Mark.LINTEL, top_m - [0, depth_m / 2, 0]), handle]
    if item.kind is Kind.RACK:
        slots_m = (fixtures.seat_m(item, slot + 1) for slot in range(RACK_SLOTS))
        return [(Mark.HOLE, slot_m * [1, 1, 0] + top_m) for slot_m in slots_m]
    if item.kind is Kind.PAD:
        return [(Mark.PAD, np.zeros(3))]
    return [(Mark.KNOB if item.kind is Kind.CAP else Mark.HOLE, top_m)]
