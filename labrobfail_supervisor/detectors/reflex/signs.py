"""A sign of harm on the bench, such as labware on its side, gathered over views and frames."""

from dataclasses import dataclass

import numpy as np

from labrobfail_supervisor.detectors.reflex.geometry import Geometry
from labrobfail_supervisor.detectors.reflex.landmarks import Mark
from labrobfail_supervisor.detectors.reflex.sightings import Sightings
from labrobfail_supervisor.execution.pose import Array

SAME_PLACE_M = 0.035
FADING = 0.75
SURE = 3.0


@dataclass
class Sign:
    """Evidence for one mark at one place. It grows with each view and frame, and fades."""

    mark: Mark
    height_m: float
    place_m: Array | None = None
    weight: float = 0.0

    @property
    def shown(self) -> bool:
        return self.weight > SURE

    def update(self, seen: Sightings, geometry: Geometry, views: list[int]) -> None:
        rows = np.flatnonzero(
            (seen.mark == self.mark) & np.isin(seen.view, views) & (seen.chance > 0.5)
        )
        self.weight *= FADING
        if not len(rows):
            return
        places_m = geometry.on_level(seen.view[rows], seen.place[rows], self.height_m)
        agree = np.linalg.norm(places_m[:, None] - places_m, axis=2) < SAME_PLACE_M
        support = agree @ seen.chance[rows]
        place_m = places_m[support.argmax()]
        if self.place_m is None or np.hypot(*(place_m - self.place_m)) > SAME_PLACE_M:
            self.weight = 0.0
        self.place_m, self.weight = place_m, self.weight + support.max()
