"""The room that the arm and the labware take up."""

from collections.abc import Collection
from itertools import product

import numpy as np

from labrobfail_supervisor.detectors.bench_watch.outlines import Solid, capsule
from labrobfail_supervisor.detectors.reflex.bench_state import BenchState
from labrobfail_supervisor.execution import panda
from labrobfail_supervisor.execution.pose import UP, Array
from labrobfail_supervisor.protocol import fixtures
from labrobfail_supervisor.protocol.labware import Labware, LabwareKind

# Rows of a link's number, the two ends of a capsule in that link's frame, and its radius.
_LINKS = np.array(
    [
        (0, 0, 0, -0.333, 0, 0, -0.2, 0.088),
        (0, 0, 0, -0.2, 0, 0, 0, 0.06),
        (1, 0, 0, -0.045, 0, 0, 0.045, 0.07),
        (1, 0, 0, 0, 0, -0.2, 0, 0.055),
        (2, 0, 0, -0.11, 0.0825, 0, 0, 0.052),
        (3, 0, 0, -0.04, 0, 0, 0.04, 0.063),
        (3, 0, 0, 0, -0.0825, 0.12, 0, 0.05),
        (4, 0, 0, -0.26, 0, 0, 0, 0.042),
        (5, 0, 0, -0.03, 0, 0, 0.03, 0.052),
        (5, 0, 0, 0, 0.088, 0, 0, 0.038),
        (6, 0, 0, 0, 0, 0, 0.1, 0.038),
        (7, 0, -0.045, -0.08, 0, 0.045, -0.08, 0.035),
    ]
)
_RING = np.array([(np.cos(rad), np.sin(rad), 0.0) for rad in np.arange(12) * np.pi / 6])
_FOOT_M, _FOOT_SHARE, _HANDLE_M = 0.008, 1.7, 0.034


def arm(joints: Array) -> list[Solid]:
    side_m = joints[panda.FINGER] + 0.005
    fingers = [(7, 0, y_m, -0.055, 0, y_m, 0.006, 0.011) for y_m in (side_m, -side_m)]
    rows = np.vstack([_LINKS, fingers])
    frames = np.array(panda.link_frames(joints[: panda.FINGER].tolist()))[rows[:, 0].astype(int)]
    axes_m = rows[:, 1:7].reshape(-1, 2, 3) @ frames[:, :3, :3].transpose(0, 2, 1)
    axes_m += frames[:, None, :3, 3]
    return list(map(Solid, axes_m, rows[:, 7].tolist()))


def ends_m(bench: BenchState, owner: int) -> tuple[Array, Array]:
    """Return the middles of the labware's base and top, whether it stands or is carried."""
    base_m = bench.base_m(owner)
    up = bench.geometry.tip_axes @ bench.carried_up if owner in bench.carried else UP
    return base_m, base_m + bench.as_seen(owner).height_m * up


def labware(bench: BenchState, owner: int) -> list[Solid]:
    """Return its parts. Furniture that has been handled may be anywhere from shut to open."""
    item = bench.as_seen(owner)
    if owner in bench.carried:
        share = _FOOT_SHARE if item.kind is LabwareKind.CYLINDER else 1.1
        return [capsule(*ends_m(bench, owner), share * item.diameter_m / 2)]
    openness = np.linspace(0, 1, 4) if owner in bench.handled else [float(owner in bench.opened)]
    return [Solid(bench.point_m(owner, part_m), 0.0) for part_m in _parts_m(item, openness)]


def _parts_m(item: Labware, openness: Collection[float]) -> list[Array]:
    """The corners of each convex part, in the labware's own frame."""
    half_m, top_m = item.diameter_m / 2, item.height_m
    match item.kind:
        case LabwareKind.PAD:
            return []
        case LabwareKind.RACK:
            return [_box_m(half_m + 0.003, -0.032, 0.032, top_m + 0.01)]
        case LabwareKind.STAND:
            return [_box_m(half_m, -half_m, half_m, _FOOT_M), _box_m(0.023, -0.019, 0.023, top_m)]
        case LabwareKind.HOTPLATE | LabwareKind.BALANCE:
            _, button_m, button_top_m = fixtures.BUTTON_M
            ledge_m = _box_m(0.04, button_m - 0.02, 0.0, button_top_m)
            return [_box_m(half_m, -half_m, half_m, top_m), ledge_m]
        case LabwareKind.DRAWER:
            back_m = fixtures.DRAWER_DEPTH_M / 2 + 0.01
            front_m = -back_m - max(openness) * fixtures.DRAWER_OPEN_M
            handles_m = [_handle_m(item, each) for each in openness]
            return [_box_m(half_m + 0.01, front_m, back_m, top_m), np.vstack(handles_m)]
        case LabwareKind.CABINET:
            back_m, door_m = fixtures.CABINET_DEPTH_M / 2, _box_m(half_m, -0.004, 0.004, top_m)
            door_m[:, 0] -= half_m
            doors_m = [
                fixtures.HINGE_M + fixtures.turned(door_m.T, each * fixtures.DOOR_OPEN_RAD).T
                for each in openness
            ]
            handles_m = [_handle_m(item, each) for each in openness]
            return [_box_m(half_m, -back_m, back_m, top_m), *map(np.vstack, (doors_m, handles_m))]
    parts_m = [_cylinder_m(half_m, top_m)]
    if item.kind is LabwareKind.CYLINDER:
        parts_m.append(_cylinder_m(_FOOT_SHARE * half_m, _FOOT_M))
    return parts_m


def _box_m(half_m: float, front_m: float, back_m: float, top_m: float) -> Array:
    return np.array(list(product((-half_m, half_m), (front_m, back_m), (0.0, top_m))))


def _cylinder_m(radius_m: float, top_m: float) -> Array:
    return np.vstack([1.1 * radius_m * _RING + height_m * UP for height_m in (0.0, top_m)])


def _handle_m(furniture: Labware, openness: float) -> Array:
    own_m = _box_m(fixtures.HANDLE_RADIUS_M, -0.02, 0.02, 2 * _HANDLE_M) - _HANDLE_M * UP
    return np.asarray(fixtures.handle_m(furniture, openness) + own_m)


def standing(bench: BenchState) -> list[Solid]:
    """Return the parts of all the labware that is not carried."""
    owners = (owner for owner in range(len(bench.items)) if owner not in bench.carried)
    return [part for owner in owners for part in labware(bench, owner)]
