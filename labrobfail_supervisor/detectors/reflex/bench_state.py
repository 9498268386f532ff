"""What stands on what, what is in the hand and what is open, as far as the cameras have shown."""

import math
from collections.abc import Sequence

import numpy as np

from labrobfail_supervisor.detectors.reflex import landmarks
from labrobfail_supervisor.detectors.reflex.kalman import (
    ON_HAND,
    ON_NOTHING,
    Points,
    PoseFilter,
)
from labrobfail_supervisor.detectors.reflex.landmarks import LandmarkKind
from labrobfail_supervisor.detectors.reflex.views import View
from labrobfail_supervisor.execution.pose import UP, Array
from labrobfail_supervisor.execution.world_model import WorldModel
from labrobfail_supervisor.protocol import fixtures
from labrobfail_supervisor.protocol.labware import (
    FURNITURE,
    LOOSE,
    RACK_SLOTS,
    TAKES,
    Labware,
    LabwareKind,
)
from labrobfail_supervisor.protocol.shapes import grip_height_m

IN_REACH_M = 0.045
OTHER_GRASP_M = 0.009
ON_SEAT_M = 0.025
_SIDES = {LandmarkKind.FINGER_LEFT: 1.0, LandmarkKind.FINGER_RIGHT: -1.0}


class BenchState:
    """The estimated state of the labware, by its index in the protocol. It starts as `world`.

    Attributes:
        holders: For labware in a seat, the number of what it stands in.
        carried: For the held labware and then what rides on it, its landmarks in the tip's frame.
        carried_up: The held labware's upward axis, in the tip's frame.
        taken_at_m: Where each was last picked up.
        handled: The furniture whose handle the hand has been at, so that it may stand ajar.
    """

    def __init__(self, world: WorldModel, views: Sequence[View]) -> None:
        protocol = world.protocol
        self.names, self.items = list(protocol.labware), list(protocol.labware.values())
        bases_m = np.array([world.where_m(name) for name in self.names]).reshape(-1, 3)
        self.geometry = PoseFilter([view.rides for view in views], bases_m[:, :2].copy())
        self.floors_m = bases_m[:, 2].copy()
        self.holders = {
            self.names.index(name): self.names.index(holder)
            for name, (holder, _) in world.seats.items()
            if holder
        }
        self.opened = {self.names.index(name) for name in world.opened}
        self.handled: set[int] = set()
        self.carried: dict[int, Array] = {}
        self.carried_up = UP
        self.taken_at_m: dict[int, Array] = {}
        self._bearings_rad = [fixtures.bearing_rad(base_m) for base_m in bases_m]
        for owner in range(len(self.names)):
            self.geometry.forget(self.geometry.labware_row(owner), np.full(2, 0.001))
        self._regroup()

    @property
    def held(self) -> int | None:
        return next(iter(self.carried), None)

    def base_m(self, owner: int) -> Array:
        geometry = self.geometry
        if owner in self.carried:
            return np.asarray(geometry.tip_m + geometry.tip_axes @ self.carried[owner][0])
        return np.append(geometry.labware_m[owner], self.floors_m[owner])

    def as_seen(self, owner: int) -> Labware:
        """Return the labware with the height that it has been seen to have."""
        item = self.items[owner]
        return item.model_copy(update={"height_m": item.height_m + self.geometry.taller_m[owner]})

    def point_m(self, owner: int, own_m: Array) -> Array:
        """Return a point, or rows of points, of standing labware in the base frame."""
        return self.base_m(owner) + fixtures.turned(own_m.T, self._bearings_rad[owner]).T

    def landmarks_m(self, owner: int) -> list[landmarks.Landmark]:
        """Return the labware's landmarks in the base frame, whether it stands or is carried."""
        marks = landmarks.of_labware(self.as_seen(owner), owner in self.opened)
        if owner not in self.carried:
            return [(mark, self.point_m(owner, own_m)) for mark, own_m in marks]
        tip_m, axes = self.geometry.tip_m, self.geometry.tip_axes
        points_m = tip_m + self.carried[owner][1:] @ axes.T
        return [(mark, point_m) for (mark, _), point_m in zip(marks, points_m, strict=True)]

    def between_fingers(self, announced: str) -> int | None:
        """Return the nearest labware within reach, or else what the executor says that it holds."""
        gaps_m = {o: self._gap_m(o) for o, item in enumerate(self.items) if item.kind in LOOSE}
        nearest = min(gaps_m, key=gaps_m.__getitem__, default=None)
        if nearest is not None and gaps_m[nearest] < IN_REACH_M:
            return nearest
        return self.names.index(announced) if announced in self.names else None

    def _gap_m(self, owner: int) -> float:
        grip_m = (
            *self.geometry.labware_m[owner],
            self.floors_m[owner] + grip_height_m(self.items[owner]),
        )
        return math.dist(grip_m, self.geometry.tip_m)

    def take(self, owner: int) -> None:
        axes = self.geometry.tip_axes
        base_m = -grip_height_m(self.items[owner]) * UP
        if self._gap_m(owner) < IN_REACH_M:
            self.taken_at_m[owner] = self.geometry.tip_m[:2].copy()
            # A policy may take it higher, lower or deeper. The fingers centre it only sideways.
            off_m = self.base_m(owner) - self.geometry.tip_m - base_m
            off_m -= (off_m @ axes[:, 1]) * axes[:, 1]
            base_m = base_m + off_m * (np.linalg.norm(off_m) > OTHER_GRASP_M)
        riders = [rider for rider, holder in self.holders.items() if holder == owner]
        for each, rise_m in [(owner, 0.0), *((r, self.items[owner].height_m) for r in riders)]:
            own_m = [np.zeros(3), *(m for _, m in landmarks.of_labware(self.as_seen(each)))]
            self.carried[each] = (base_m + rise_m * UP + own_m) @ axes
        self.carried_up = UP @ axes
        self.holders.pop(owner, None)
        self._regroup()

    def let_go(self) -> None:
        bases_m = {owner: self.base_m(owner) for owner in self.carried}
        held, self.carried = self.held, {}
        if held is None:
            return
        self.floors_m[held] = 0.0
        for holder, item in enumerate(self.items):
            slots = RACK_SLOTS if item.kind is LabwareKind.RACK else 1
            for slot in range(slots) if self.items[held].kind in TAKES.get(item.kind, ()) else ():
                seat_m = self.point_m(
                    holder, fixtures.seat_m(item, slot + 1, holder in self.opened)
                )
                if np.hypot(*(seat_m - bases_m[held])[:2]) < ON_SEAT_M:
                    self.holders[held], self.floors_m[held] = holder, seat_m[2]
        for owner, base_m in bases_m.items():
            self.geometry.labware_m[owner] = base_m[:2]
            self.floors_m[owner] = self.floors_m[held] + (owner != held) * self.items[held].height_m
            self.geometry.forget(self.geometry.labware_row(owner), np.full(2, 0.005))
        self._regroup()

    def flip(self, furniture: int) -> None:
        """Record that furniture has been opened or shut. A drawer takes its contents along."""
        item, was_open = self.items[furniture], furniture in self.opened
        way_m = fixtures.seat_m(item, 1, not was_open) - fixtures.seat_m(item, 1, was_open)
        shift_m = fixtures.turned(way_m, self._bearings_rad[furniture])[:2]
        self.opened ^= {furniture}
        for owner in (owner for owner, holder in self.holders.items() if holder == furniture):
            self.geometry.labware_m[owner] += shift_m
            self.geometry.loosen([owner], 0.005)
        self._regroup()

    def note_handled(self, furniture: int) -> None:
        if furniture not in self.handled:
            self.handled.add(furniture)
            self._regroup()

    def _root(self, owner: int) -> int:
        return self._root(self.holders[owner]) if owner in self.holders else owner

    def _regroup(self) -> None:
        """Sets `groups`, the labware that stands together, and `points`, all that may be seen."""
        self.groups: dict[int, list[int]] = {}
        rows = [(mark, ON_NOTHING, own_m, 0.0) for mark, own_m in landmarks.PLINTH]
        rows += [(m, ON_HAND, own_m, _SIDES.get(m, 0.0)) for m, own_m in landmarks.of_hand(0.0)]
        for owner, item in enumerate(self.items):
            marks = landmarks.of_labware(item, owner in self.opened)
            if owner in self.carried:
                rows += [
                    (mark, ON_HAND, own_m, 0.0)
                    for (mark, _), own_m in zip(marks, self.carried[owner][1:], strict=True)
                ]
                continue
            self.groups.setdefault(self._root(owner), []).append(owner)
            if not self.shut_in(owner):
                rows += [
                    (mark, owner, self.point_m(owner, own_m) - self.base_m(owner) * [1, 1, 0], 0.0)
                    for mark, own_m in marks
                    if mark is not LandmarkKind.HANDLE or owner not in self.handled
                ]
        rides = self.geometry.rides
        kinds, owners, own_m, sides = (
            np.array(each * len(rides)) for each in zip(*rows, strict=True)
        )
        views, tops = np.repeat(np.arange(len(rides)), len(rows)), kinds == LandmarkKind.MOUTH
        points = Points(views, kinds, owners, own_m, sides, tops.astype(float))
        # What moves with a camera tells it nothing, except for the fingers.
        self.points = points[~rides[points.view] | (points.owner != ON_HAND) | (points.finger != 0)]

    def shut_in(self, owner: int) -> bool:
        holder = self.holders.get(owner)
        shut = holder is not None and holder not in self.opened
        return shut and self.items[self.holders[owner]].kind is LabwareKind.DRAWER

    @property
    def furniture(self) -> list[int]:
        return [owner for owner, item in enumerate(self.items) if item.kind in FURNITURE]
