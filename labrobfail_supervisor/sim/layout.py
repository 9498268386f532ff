"""Works out where labware can stand so that the hand, which avoids nothing, has room."""

from dataclasses import dataclass
from itertools import permutations

import cv2
import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.protocol.expected_state import ExpectedState
from labrobfail_supervisor.protocol.fixtures import bearing_rad, turned
from labrobfail_supervisor.protocol.labware import INSTRUMENTS, LOOSE, Labware, LabwareKind
from labrobfail_supervisor.protocol.shapes import Array
from labrobfail_supervisor.protocol.steps import Protocol

Rectangle = tuple[float, float, float, float]
"""The least and most x, then y, in the labware's own frame."""

# Where every skill can be done: the least and most radius, then bearing. Wide labware is worked
# at its edges, and furniture from far in front.
_SECTOR = (0.42, 0.595, -0.52, 0.52)
_SECTORS = {
    LabwareKind.RACK: (0.455, 0.545, -0.52, 0.52),
    LabwareKind.CABINET: (0.44, 0.475, 0.2, 0.52),
    LabwareKind.DRAWER: (0.42, 0.56, 0.2, 0.52),
}
_FRONTS_M = {
    LabwareKind.HOTPLATE: -0.105,
    LabwareKind.BALANCE: -0.105,
    LabwareKind.CABINET: -0.24,
    LabwareKind.DRAWER: -0.22,
}
_POURING: Rectangle = (-0.17, 0.08, -0.1, 0.04)
_LANES: dict[LabwareKind, Rectangle] = {
    LabwareKind.RACK: (-0.12, 0.12, -0.18, 0.04),
    LabwareKind.HOTPLATE: (-0.07, 0.07, -0.19, 0.06),
    LabwareKind.BALANCE: (-0.07, 0.07, -0.19, 0.06),
    LabwareKind.CABINET: (-0.15, 0.2, -0.31, 0.06),
    LabwareKind.DRAWER: (-0.085, 0.085, -0.39, 0.07),
}
_LANE: Rectangle = (-0.066, 0.066, -0.18, 0.04)


def root_of(protocol: Protocol, name: str) -> str:
    """Return the labware with a position of its own that `name` starts in, or `name` itself."""
    while protocol.labware[name].at:
        name = protocol.labware[name].at
    return name


@dataclass(frozen=True)
class _Area:
    """`points_m` cover the labware. Nothing may be in `lane`, and nothing taller than `pours_m`
    where a vessel swings as it is poured."""

    points_m: Array
    sector: tuple[float, float, float, float]
    lane: Rectangle
    top_m: float
    pours_m: float


def _footprint_m(item: Labware) -> Array:
    x_m = y_m = item.diameter_m / 2 * (1.7 if item.kind is LabwareKind.CYLINDER else 1)
    y_m = {LabwareKind.RACK: 0.028, LabwareKind.CABINET: 0.06, LabwareKind.DRAWER: 0.07}.get(
        item.kind, y_m
    )
    front_m = _FRONTS_M.get(item.kind, -y_m)
    xs_m, ys_m = np.meshgrid(np.linspace(-x_m, x_m, 5), np.linspace(front_m, y_m, 5))
    points_m = np.column_stack([xs_m.ravel(), ys_m.ravel(), np.zeros(25)])
    if item.kind in (*LOOSE, LabwareKind.PAD):
        points_m *= np.minimum(x_m / np.maximum(np.hypot(xs_m, ys_m).ravel(), 1e-9), 1)[:, None]
    return points_m


class Layout:
    """The room that each piece of a protocol's labware needs, with all that it will hold."""

    def __init__(self, protocol: Protocol) -> None:
        items, expected = protocol.labware, ExpectedState(protocol, 0)
        self.written_m = {n: np.array(i.position_m) for n, i in items.items() if i.position_m}
        tops_m = {
            name: items[name].height_m * (items[name].kind is not LabwareKind.PAD) for name in items
        }
        pours_m = dict.fromkeys(items, np.inf)
        for step in protocol.steps:
            for name, (holder, _) in expected.seats.items():
                if holder in items:
                    raised_m = (
                        items[holder].height_m if items[holder].kind in INSTRUMENTS else 0.008
                    )
                    tops_m[holder] = max(tops_m[holder], raised_m + items[name].height_m)
            if step.skill == "pour" and step.target:
                holder = expected.seats[step.target][0]
                pours_m[holder if holder in items else step.target] = items[step.target].height_m
            expected.apply(step)
        self._areas = {
            name: _Area(
                _footprint_m(items[name]),
                _SECTORS.get(items[name].kind, _SECTOR),
                _LANES.get(items[name].kind, _LANE),
                tops_m[name],
                pours_m[name],
            )
            for name in self.written_m
        }

    def has_room(self, positions_m: dict[str, Array], only: str = "") -> bool:
        """Return whether all labware has room. With `only`, just its own pairs are checked."""
        for name, other in permutations(positions_m, 2):
            if only and only not in (name, other):
                continue
            area, points_m = self._areas[name], self._seen_from(name, other, positions_m)
            too_tall = self._areas[other].top_m > area.pours_m
            if _covers(area.lane, points_m) or (too_tall and _covers(_POURING, points_m)):
                return False
        return True

    def overlaps(self, name: str, offset_m: Array) -> bool:
        """Return whether `name`, moved from its place, would touch other labware."""
        positions_m = {**self.written_m, name: self.written_m[name] + offset_m}
        own_m = self._areas[name].points_m
        return any(
            np.linalg.norm(self._seen_from(name, other, positions_m)[:, None] - own_m, axis=2).min()
            < 0.012
            for other in positions_m
            if other != name
        )

    def gap_m(self, spot_m: Array) -> float:
        """Return how far a place on the bench is from the nearest labware, or its door's swing."""
        gaps_m = []
        for name, position_m in self.written_m.items():
            own_m = turned(spot_m - [*position_m, 0], -bearing_rad(position_m))
            hull_m = cv2.convexHull(self._areas[name].points_m[:, :2].astype(np.float32))
            gaps_m.append(-cv2.pointPolygonTest(hull_m, own_m[:2].tolist(), measureDist=True))
        return min(gaps_m)

    def shuffled(self, rng: np.random.Generator) -> dict[str, Array]:
        """Draw a layout by a random walk of moves and swaps that keep room for all."""
        positions_m, names = dict(self.written_m), list(self.written_m)
        for _ in range(8 * len(names)):
            name, other = (str(word) for word in rng.choice(names, 2))
            trial_m = {**positions_m, name: positions_m[name] + rng.normal(0, 0.035, 2)}
            if swapping := rng.random() < 0.25:
                trial_m |= {name: positions_m[other], other: positions_m[name]}
            moved = (name, other) if swapping else (name,)
            if all(self.in_reach(n, trial_m[n]) and self.has_room(trial_m, n) for n in moved):
                positions_m = trial_m
        return positions_m

    def in_reach(self, name: str, position_m: Array) -> bool:
        near_m, far_m, right_rad, left_rad = self._areas[name].sector
        return bool(
            near_m <= np.hypot(*position_m) <= far_m
            and right_rad <= bearing_rad(position_m) <= left_rad
        )

    def free_spots_m(self) -> Array:
        """Return places on the bench, out of the hand's way, with room for clutter."""
        spots_m = np.mgrid[0.28:0.72:0.085, -0.34:0.35:0.085, 0:1].reshape(3, -1).T
        free = np.ones(len(spots_m), bool)
        for name, position_m in self.written_m.items():
            own_m = turned((spots_m - [*position_m, 0]).T, -bearing_rad(position_m)).T
            low_x, high_x, low_y, high_y = self._areas[name].lane
            free &= ~_inside((low_x - 0.05, high_x + 0.05, low_y, high_y + 0.07), own_m)
        return np.asarray(spots_m[free, :2])

    def _seen_from(self, name: str, other: str, positions_m: dict[str, Array]) -> Array:
        here_m, there_m = positions_m[name], positions_m[other]
        points_m = turned(self._areas[other].points_m.T, bearing_rad(there_m)).T
        return turned((points_m + np.append(there_m - here_m, 0)).T, -bearing_rad(here_m)).T


def _inside(rectangle: Rectangle, points_m: Array) -> NDArray[np.bool_]:
    (low_x, high_x, low_y, high_y), (x_m, y_m, _) = rectangle, points_m.T
    return np.asarray((low_x < x_m) & (x_m < high_x) & (low_y < y_m) & (y_m < high_y))


def _covers(rectangle: Rectangle, points_m: Array) -> bool:
    return bool(_inside(rectangle, points_m).any())
