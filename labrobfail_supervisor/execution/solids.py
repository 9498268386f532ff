"""The room that the hand and the labware take up."""

from itertools import product

import numpy as np

from labrobfail_supervisor.execution.pose import Array, Pose
from labrobfail_supervisor.protocol import fixtures
from labrobfail_supervisor.protocol.labware import LOOSE, Labware, LabwareKind
from labrobfail_supervisor.protocol.shapes import outline_m

Box = tuple[tuple[float, float, float], tuple[float, float, float]]
"""Two opposite corners, the lower first."""

_PALM_M = np.array(
    list(product((-0.022, 0, 0.022), np.linspace(-0.058, 0.058, 9), (-0.103, -0.079, -0.055)))
)
_FINGER_M = np.array(list(product((-0.01, 0.01), (0, 0.01), np.linspace(-0.055, 0.0126, 6))))
_WALL_M = 0.005


def hand_points_m(hand: Pose, finger_m: float) -> Array:
    """Return points all over the palm and the fingers of a Panda's hand."""
    left_m = _FINGER_M + np.array([0.0, finger_m, 0.0])
    own_m = np.vstack([_PALM_M, left_m, left_m * [1, -1, 1]])
    return np.asarray(hand.position_m + own_m @ hand.rotation.as_matrix().T)


def wall_points_m(item: Labware) -> Array:
    """Return points all over loose labware, from its base."""
    heights_m = np.linspace(0, item.height_m, 8)
    rings_m = np.outer(
        np.interp(heights_m, *outline_m(item).T), np.exp(2j * np.pi * np.arange(12) / 12)
    )
    return np.column_stack([rings_m.real.ravel(), rings_m.imag.ravel(), heights_m.repeat(12)])


def depth_m(points_m: Array, item: Labware, base_m: Array, is_open: bool = False) -> Array:
    """Return how far each point is inside the labware; negative if it is outside."""
    own_m = points_m - base_m
    if item.kind in LOOSE:
        z_m = own_m[..., 2]
        inwards_m = np.interp(z_m, *outline_m(item).T) - np.hypot(own_m[..., 0], own_m[..., 1])
        return np.asarray(np.minimum(inwards_m, np.minimum(z_m, item.height_m - z_m)))
    own_m = own_m @ fixtures.turned(np.eye(3), fixtures.bearing_rad(base_m))
    depths_m = [
        np.minimum(own_m - low_m, high_m - own_m).min(axis=-1)
        for low_m, high_m in np.array(_boxes(item, is_open))
    ]
    return np.asarray(np.max([np.full(own_m.shape[:-1], -np.inf), *depths_m], axis=0))


def _boxes(item: Labware, is_open: bool) -> list[Box]:
    x_m, top_m = item.diameter_m / 2, item.height_m
    if item.kind is LabwareKind.PAD:
        return []
    if item.kind is not LabwareKind.CABINET:
        deep_m = {
            LabwareKind.RACK: 0.028,
            LabwareKind.STAND: 0.02,
            LabwareKind.DRAWER: fixtures.DRAWER_DEPTH_M / 2,
        }
        y_m = deep_m.get(item.kind, x_m)
        return [((-x_m, -y_m, -top_m), (x_m, y_m, top_m))]
    y_m, wall_m = fixtures.CABINET_DEPTH_M / 2, _WALL_M
    shut = ((-x_m, -y_m - 2 * wall_m, 0.0), (x_m, -y_m, top_m))
    ajar = ((x_m, -y_m - 2 * x_m, 0.0), (x_m + 4 * wall_m, -y_m, top_m))
    return [
        ((-x_m, -y_m, top_m - wall_m), (x_m, y_m, top_m + wall_m)),
        ((-x_m, y_m - wall_m, 0.0), (x_m, y_m + wall_m, top_m)),
        ((-x_m - wall_m, -y_m, 0.0), (wall_m - x_m, y_m, top_m)),
        ((x_m - wall_m, -y_m, 0.0), (x_m + wall_m, y_m, top_m)),
        ajar if is_open else shut,
    ]
