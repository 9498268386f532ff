"""Checks that a correction's path keeps the hand, and what it holds, clear of the labware."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.execution.grasps import stood_off
from labrobfail_supervisor.execution.moves import Fingers, Grip, Move, Reach
from labrobfail_supervisor.execution.pose import UP, Array, Pose
from labrobfail_supervisor.execution.run import ProtocolRun
from labrobfail_supervisor.execution.world_model import HeldLabware, WorldModel
from labrobfail_supervisor.protocol import fixtures, tolerances
from labrobfail_supervisor.protocol.labware import LOOSE, TOOLS, Labware, LabwareKind
from labrobfail_supervisor.protocol.shapes import outline_m

Box = tuple[tuple[float, float, float], tuple[float, float, float]]
"""Two opposite corners, the lower first."""
_PALM_M = np.array(
    list(product((-0.022, 0, 0.022), np.linspace(-0.058, 0.058, 9), (-0.103, -0.079, -0.055)))
)
_FINGER_M = np.array(list(product((-0.01, 0.01), (0, 0.01), np.linspace(-0.055, 0.0126, 6))))
_WALL_M = 0.005
STRIDE_M = 0.004
GRAZE_M = 0.003
"""The outlines, and the places of the labware, are no more exact than this."""
IMPOSSIBLE_M = 0.008
LIFT_M = 0.01
_ENTERED = (LabwareKind.RACK, LabwareKind.STAND, LabwareKind.DRAWER)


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


class CollisionCheck:
    """Checks paths from `start`. `shift_m` is what the correction adds to the step.

    A shift means that the hand is off, or that the step's labware is. So that labware may be in its
    written place or in the shifted one, and a path must be clear in one that the hand leaves free.
    """

    def __init__(
        self, run: ProtocolRun, start: Pose, finger_m: float, loaded: bool, shift_m: Array
    ) -> None:
        self._world, self._step = run.world, run.step
        self._start, self._finger_m, self._load = start, finger_m, run.load if loaded else None
        before_m = run.adjustment.offset_m
        self._offsets_m = np.array([np.zeros(3), before_m, before_m + shift_m]) * [1, 1, 0]

    def clear_path(self, detour: list[Move], supported: bool) -> list[Move]:
        """Return the detour, or a way round to its end. Raises InputError if neither is clear."""
        ways = [detour]
        if len(detour) == 1 and isinstance(reach := detour[0], Reach):
            sideways_m = np.hypot(*(reach.pose.position_m - self._start.position_m)[:2])
            drags = self._load and supported and sideways_m > GRAZE_M
            ways = [] if drags else ways
            for poses in self._around(reach.pose):
                ways.append([*(replace(reach, pose=pose) for pose in poses), reach])
        for way in ways:
            if not self._obstacle(way):
                return way
        raise InputError(f"that would run into {self._obstacle(ways[0])}")

    def _around(self, goal: Pose) -> list[list[Pose]]:
        """A little higher or further back, and then over everything."""
        ends, load = (self._start, goal), self._load
        if load is None:
            return [list(map(stood_off, ends)), list(map(self._world.clear_of_all, ends))]
        carry_m = self._world.carry_height_m(load.name)
        return [
            [pose.moved(LIFT_M * UP) for pose in ends],
            [pose.moved(max(carry_m - load.base_m(pose)[2], LIFT_M) * UP) for pose in ends],
        ]

    def _obstacle(self, way: Sequence[Move]) -> str:
        hand_m, load_m = self._sweep(way)
        if load_m is not None and _goes_deeper(-load_m[..., 2].min(axis=1)):
            return "the bench"
        world, aimed = self._world, tolerances.aimed_at(self._step)
        for name, item in world.protocol.labware.items():
            holders = _holders(world, name)
            # A door or a drawer gives way, and what is in a drawer goes with it.
            worked = aimed in holders and self._step.skill in ("open", "close")
            if worked or world.holding in holders or not (item.position_m or item.at):
                continue
            displaced = aimed and holders[-1] == _holders(world, aimed)[-1]
            swept_m = [hand_m] if load_m is None or self._goes_into(name) else [hand_m, load_m]
            depths_m = []
            for offset_m in self._offsets_m if displaced else self._offsets_m[:1]:
                place = item, world.where_m(name) + offset_m, name in world.opened
                each_m = [depth_m(points_m, *place).max(axis=1) for points_m in swept_m]
                depths_m.append(np.max(each_m, axis=0))
            possible_m = [each for each in depths_m if each[0] < IMPOSSIBLE_M] or depths_m
            if all(map(_goes_deeper, possible_m)):
                return f"'{name}'"
        return ""

    def _sweep(self, way: Sequence[Move]) -> tuple[Array, Array | None]:
        """Points on the hand, and on its load, all along the way."""
        stations = [(self._start, self._finger_m)]
        carried, let_go = [self._start], False
        for move in way:
            hand, finger_m = stations[-1]
            if isinstance(move, Reach):
                poses = _line(hand, move.pose)
                stations += [(pose, finger_m) for pose in poses]
                carried += [carried[-1]] * len(poses) if let_go else poses
            elif isinstance(move, Grip | Fingers) and move.goal_m > finger_m:
                stations.append((hand, move.goal_m))
                carried, let_go = [*carried, carried[-1]], True
        hand_m = np.array([hand_points_m(*station) for station in stations])
        return hand_m, _load_points_m(self._load, carried) if self._load else None

    def _goes_into(self, name: str) -> bool:
        """The load belongs inside it, where the outlines know of no hole."""
        assert self._load is not None
        kind = self._load.item.kind
        its_own = name in (tolerances.aimed_at(self._step), self._world.seats[self._load.name][0])
        return its_own and (
            kind in (*TOOLS, LabwareKind.CAP) or self._world.kind_of(name) in _ENTERED
        )


def _goes_deeper(depths_m: Array) -> bool:
    """A hand that already seems to touch something may still back out of it."""
    return bool(depths_m.max() > max(depths_m[0], 0.0) + GRAZE_M)


def _holders(world: WorldModel, name: str) -> list[str]:
    """Itself, what it stands in, and what that stands in."""
    holder = world.seats[name][0]
    return [name, *(_holders(world, holder) if holder else ())]


def _line(start: Pose, end: Pose) -> list[Pose]:
    way_m, turn = end.position_m - start.position_m, end.rotation * start.rotation.inv()
    count = 1 + int((np.linalg.norm(way_m) + 0.1 * turn.magnitude()) / STRIDE_M)
    return [start.moved(share * way_m, turn**share) for share in np.linspace(0, 1, count + 1)[1:]]


def _load_points_m(load: HeldLabware, poses: list[Pose]) -> Array:
    own_m = wall_points_m(load.item)
    return np.array([load.points_m(pose, own_m) for pose in poses])
