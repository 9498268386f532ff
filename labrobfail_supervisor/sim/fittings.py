"""Builds the labware that is fixed to the bench, in the frames of `protocol.fixtures`."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import mujoco
import numpy as np

from labrobfail_supervisor.protocol import fixtures
from labrobfail_supervisor.protocol.fixtures import BUTTON_M, FLOOR_M, HANDLE_RADIUS_M
from labrobfail_supervisor.protocol.labware import RACK_SLOTS, Labware, LabwareKind
from labrobfail_supervisor.sim.geoms import FIXED, INVISIBLE, VISUAL, Colour, Options, box, disc

DISPLAY_BARS = 8
COLD = (0.14, 0.14, 0.16, 1)
_STEEL = (0.72, 0.74, 0.78, 1)
_PANE = (0.7, 0.85, 0.9, 0.18)
_HANDLE = (0.95, 0.45, 0.05, 1)
_SLIDE, _HINGE = mujoco.mjtJoint.mjJNT_SLIDE, mujoco.mjtJoint.mjJNT_HINGE
# A moving part meets the hand and loose labware, but not the fixture that it is mounted in.
_MOVING: Options = {"contype": 8, "conaffinity": 2}


def _paint(item: Labware, standard: Colour, variant: Colour) -> list[float]:
    return [*(standard if item.form == "standard" else variant), 1.0]


def _pad(body: Any, name: str, item: Labware, hole_m: float) -> None:
    half_m, options = item.diameter_m / 2, {"name": f"{name}/pad", **VISUAL}
    if item.form == "standard":
        disc(body, half_m, -0.001, 0.001, **options)
    else:
        box(body, (-half_m, -half_m, -0.001), (half_m, half_m, 0.001), **options)


def _plate_with_holes(
    body: Any, centres_m: list[float], hole_m: float, low_m: float, top_m: float, colour: Colour
) -> None:
    half_m = hole_m / 2
    edges_m = [centres_m[0] - half_m - 0.012, centres_m[-1] + half_m + 0.012]
    edges_m[1:1] = [centre_m + side_m for centre_m in centres_m for side_m in (-half_m, half_m)]
    for side in (-1, 1):
        far_m = (edges_m[-1], side * (half_m + 0.008), top_m)
        box(body, (edges_m[0], side * half_m, low_m), far_m, rgba=colour, **FIXED)
    for left_m, right_m in list(pairwise(edges_m))[::2]:
        box(body, (left_m, -half_m, low_m), (right_m, half_m, top_m), rgba=colour, **FIXED)


def _rack(body: Any, name: str, item: Labware, hole_m: float) -> None:
    colour = _paint(item, (0.95, 0.8, 0.15), (0.5, 0.32, 0.16))
    centres_m = [fixtures.seat_m(item, slot + 1)[0] for slot in range(RACK_SLOTS)]
    _plate_with_holes(body, centres_m, hole_m, item.height_m - 0.008, item.height_m, colour)
    half_m = item.diameter_m / 2
    box(body, (-half_m, -0.028, -0.01), (half_m, 0.028, FLOOR_M), rgba=colour, **FIXED)
    cheek_m = (0.008, item.height_m) if item.form == "standard" else (0.032, item.height_m + 0.01)
    for x_m in (-half_m, half_m):
        box(body, (x_m - 0.003, -cheek_m[0], 0), (x_m + 0.003, *cheek_m), rgba=colour, **VISUAL)


def _stand(body: Any, name: str, item: Labware, hole_m: float) -> None:
    colour, top_m = _paint(item, (0.3, 0.33, 0.4), (0.85, 0.82, 0.7)), item.height_m
    _plate_with_holes(body, [0.0], 0.022, top_m - 0.008, top_m, colour)
    if item.form == "standard":
        disc(body, 0.004, 0, top_m, (0, 0.019), rgba=_STEEL, **FIXED)
        disc(body, 0.03, 0, 0.004, rgba=colour, **VISUAL)
    else:
        box(body, (-0.012, 0.015, 0), (0.012, 0.023, top_m), rgba=colour, **FIXED)
        box(body, (-0.028, -0.028, 0), (0.028, 0.028, 0.004), rgba=colour, **VISUAL)


def _instrument(body: Any, name: str, item: Labware, hole_m: float) -> None:
    half_m, top_m, heats = item.diameter_m / 2, item.height_m, item.kind is LabwareKind.HOTPLATE
    colour = _paint(item, (0.9, 0.9, 0.86), (0.15, 0.3, 0.55) if heats else (0.2, 0.2, 0.22))
    corner_m = (-half_m, -half_m, -0.01)
    box(body, corner_m, (half_m, half_m, top_m), **FIXED, **INVISIBLE)
    plate = {"name": f"{name}/plate", "rgba": COLD if heats else _STEEL, **VISUAL}
    if item.form == "standard":
        box(body, corner_m, (half_m, half_m, top_m - 0.006), rgba=colour, **VISUAL)
        disc(body, half_m - 0.004, top_m - 0.006, top_m, **plate)
    else:
        disc(body, half_m, 0, top_m - 0.006, rgba=colour, **VISUAL)
        inner_m = half_m - 0.006
        box(body, (-inner_m, -inner_m, top_m - 0.006), (inner_m, inner_m, top_m), **plate)
    ledge_m = BUTTON_M[2] - 0.012
    box(body, (-0.04, BUTTON_M[1] - 0.02, 0), (0.04, 0, ledge_m), rgba=colour, **FIXED)
    disc(body, 0.006, 0, ledge_m + 0.002, (0.028, BUTTON_M[1]), name=f"{name}/lamp", **VISUAL)
    button = body.add_body(name=f"{name}/button", pos=BUTTON_M, gravcomp=1)
    spring = {"stiffness": 300, "damping": 4, "armature": 0.05, "range": [0, 0.011]}
    button.add_joint(name=f"{name}/joint", type=_SLIDE, axis=[0, 0, -1], **spring)
    disc(button, 0.011, -0.013, 0, rgba=[0.85, 0.1, 0.1, 1], **_MOVING)
    if not heats:
        for index, left_m in enumerate(np.arange(DISPLAY_BARS) * 0.009 - 0.036):
            low_m, high_m = (half_m, left_m, 0.008), (half_m + 0.001, left_m + 0.007, 0.022)
            box(body, low_m, high_m, name=f"{name}/bar{index}", **VISUAL)


def _handle(part: Any, centre_m: Any, half_m: float, face_y_m: float) -> None:
    x_m, y_m, z_m = centre_m
    grip = {"rgba": _HANDLE, "mass": 0.02, **_MOVING}
    disc(part, HANDLE_RADIUS_M, z_m - half_m, z_m + half_m, (x_m, y_m), **grip)
    for end_m in (z_m - half_m, z_m + half_m - 0.004):
        far_m = (x_m + 0.004, face_y_m, end_m + 0.004)
        box(part, (x_m - 0.004, y_m, end_m), far_m, rgba=_HANDLE, **VISUAL)


def _cabinet(body: Any, name: str, item: Labware, hole_m: float) -> None:
    colour = _paint(item, (0.88, 0.9, 0.92), (0.9, 0.75, 0.1))
    x_m, y_m, top_m = item.diameter_m / 2, fixtures.CABINET_DEPTH_M / 2, item.height_m
    box(body, (-x_m, -y_m, -0.01), (x_m, y_m, FLOOR_M), rgba=colour, **FIXED)
    box(body, (-x_m, -y_m, top_m - 0.006), (x_m, y_m, top_m), rgba=colour, **FIXED)
    box(body, (-x_m, y_m - 0.005, 0), (x_m, y_m, top_m), rgba=colour, **FIXED)
    for side in (-1, 1):
        box(body, (side * x_m, -y_m, 0), (side * (x_m - 0.005), y_m, top_m), rgba=_PANE, **FIXED)
    door = body.add_body(name=f"{name}/door", pos=fixtures.HINGE_M)
    swing = {"range": [0, fixtures.DOOR_OPEN_RAD + 0.15], "damping": 0.03, "frictionloss": 0.08}
    door.add_joint(name=f"{name}/joint", type=_HINGE, axis=[0, 0, 1], armature=0.005, **swing)
    low_m, high_m = (-2 * x_m, -0.003, 0.004), (0, 0.003, top_m)
    box(door, low_m, high_m, rgba=_PANE, mass=0.3, **_MOVING)
    rails_m = [0.004, top_m - 0.012] + ([] if item.form == "standard" else [top_m / 2])
    for z_m in rails_m:
        box(door, (-2 * x_m, -0.004, z_m), (0, 0.004, z_m + 0.012), rgba=colour, **VISUAL)
    for left_m in (-2 * x_m, -0.012):
        box(door, (left_m, -0.004, 0.004), (left_m + 0.012, 0.004, top_m), rgba=colour, **VISUAL)
    _handle(door, fixtures.DOOR_HANDLE_M, 0.032, 0.0)


def _drawer(body: Any, name: str, item: Labware, hole_m: float) -> None:
    colour = _paint(item, (0.55, 0.62, 0.7), (0.45, 0.28, 0.14))
    x_m, y_m, top_m = item.diameter_m / 2, fixtures.DRAWER_DEPTH_M / 2, item.height_m
    box(body, (-x_m, -y_m, top_m - 0.005), (x_m, y_m, top_m), rgba=colour, **FIXED)
    box(body, (-x_m, y_m - 0.004, 0), (x_m, y_m, top_m), rgba=colour, **VISUAL)
    for side in (-1, 1):
        box(body, (side * x_m, -y_m, 0), (side * (x_m - 0.004), y_m, top_m), rgba=colour, **FIXED)
    if item.form == "variant":
        box(
            body,
            (-x_m - 0.01, -y_m, top_m - 0.004),
            (x_m + 0.01, y_m + 0.01, top_m + 0.001),
            rgba=_STEEL,
            **VISUAL,
        )
    tray = body.add_body(name=f"{name}/tray")
    rail = {"range": [0, fixtures.DRAWER_OPEN_M + 0.01], "damping": 2, "frictionloss": 1.0}
    tray.add_joint(name=f"{name}/joint", type=_SLIDE, axis=[0, -1, 0], armature=0.1, **rail)
    inner_m, lining = x_m - 0.008, {"rgba": [0.95, 0.95, 0.92, 1], "mass": 0.05, **_MOVING}
    box(tray, (-inner_m, -y_m, 0.002), (inner_m, y_m - 0.008, FLOOR_M), **lining)
    for side in (-1, 1):
        box(
            tray,
            (side * inner_m, -y_m, 0.002),
            (side * (inner_m - 0.003), y_m - 0.008, 0.03),
            **lining,
        )
    front = {**lining, "rgba": np.multiply(colour, [1.2, 1.2, 1.2, 1])}
    box(tray, (-x_m, -y_m - 0.006, 0.002), (x_m, -y_m - 0.001, top_m - 0.012), **front)
    _handle(tray, fixtures.DRAWER_HANDLE_M, 0.024, -y_m)


BUILDERS: dict[LabwareKind, Callable[[Any, str, Labware, float], None]] = {
    LabwareKind.PAD: _pad,
    LabwareKind.RACK: _rack,
    LabwareKind.STAND: _stand,
    LabwareKind.HOTPLATE: _instrument,
    LabwareKind.BALANCE: _instrument,
    LabwareKind.CABINET: _cabinet,
    LabwareKind.DRAWER: _drawer,
}
"""Each takes the body, its name, the labware, and the width of a hole for this bench's tubes."""
