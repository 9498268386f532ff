"""Checks whether loose labware has fallen, by where its top is seen and by signs of it lying."""

import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.detectors.reflex.bench_state import BenchState
from labrobfail_supervisor.detectors.reflex.keypoints import Keypoints
from labrobfail_supervisor.detectors.reflex.landmarks import LandmarkKind
from labrobfail_supervisor.detectors.reflex.moments import Moment
from labrobfail_supervisor.execution.pose import Array
from labrobfail_supervisor.protocol.labware import CONTAINERS, LOOSE

MISSING_S = 0.5
FADING, SURE = 0.75, 3.0
IN_PLACE_M, ROLLED_M, LYING_HEIGHT_M = 0.012, 0.2, 0.02
SAME_TOP_M, SAME_BODY_M = 0.015, 0.035

Rows = NDArray[np.bool_]


class ToppleCheck:
    """Adds up evidence that labware has fallen. A view that is sure of a point adds 1.

    Attributes:
        fallen_now: The labware that lies on its side.
    """

    def __init__(self, bench: BenchState) -> None:
        self.fallen_now = ""
        self._bench = bench
        self._weights = np.zeros(len(bench.names))
        self._places_m = np.zeros((len(bench.names), 2))

    def update(self, seen: Keypoints, moment: Moment) -> None:
        bench = self._bench
        usable = ~bench.geometry.rides[seen.view] | (moment.sigma_m < 0.01)
        self._weights *= FADING
        sure = (seen.mark == LandmarkKind.FALLEN) & (seen.chance > 0.5)
        for name in moment.places_m if sure.any() else ():
            owner = bench.names.index(name)
            if bench.items[owner].kind not in LOOSE or bench.shut_in(owner):
                continue
            # Clutter can look like anything, so it must also be gone. What is held can hide a top.
            topless = not moment.gripping and self._standing(owner, seen) < 0.5
            if topless or moment.unseen_s[name] > MISSING_S:
                self._gather(owner, *self._lying(owner, seen, usable & sure))
        shown = self._weights.max(initial=0.0) > SURE
        self.fallen_now = bench.names[self._weights.argmax()] if shown else ""

    def _gather(self, owner: int, worth: float, place_m: Array) -> None:
        """Only what stays in one place adds up."""
        if worth:
            stayed = np.hypot(*(place_m - self._places_m[owner])) < SAME_BODY_M
            self._weights[owner] = stayed * self._weights[owner] + worth
            self._places_m[owner] = place_m

    def _standing(self, owner: int, seen: Keypoints) -> float:
        item = self._bench.items[owner]
        rows = seen.mark == (LandmarkKind.MOUTH if item.kind in CONTAINERS else LandmarkKind.KNOB)
        height_m = self._bench.floors_m[owner] + self._bench.as_seen(owner).height_m
        return self._agreed(owner, seen, rows, height_m, IN_PLACE_M, SAME_TOP_M)[0]

    def _lying(self, owner: int, seen: Keypoints, rows: Rows) -> tuple[float, Array]:
        return self._agreed(owner, seen, rows, LYING_HEIGHT_M, ROLLED_M, SAME_BODY_M)

    def _agreed(
        self, owner: int, seen: Keypoints, rows: Rows, height_m: float, near_m: float, same_m: float
    ) -> tuple[float, Array]:
        """How many views' worth agree on a point at that height near the labware, and where."""
        geometry, views = self._bench.geometry, seen.view[rows]
        places_m = geometry.on_level(views, seen.place[rows], height_m)
        near = np.hypot(*(places_m - geometry.labware_m[owner]).T) < near_m
        if not near.any():
            return 0.0, geometry.labware_m[owner]
        agree = np.linalg.norm(places_m[near, None] - places_m, axis=2) < same_m
        chances = agree * near * seen.chance[rows]
        worths = np.sum([chances[:, views == view].max(axis=1) for view in set(views)], axis=0)
        return float(worths.max()), places_m[near][worths.argmax()]
