"""Where in a picture a person should look."""

from itertools import product

import numpy as np

from labrobfail_supervisor.core.mounts import CAMERAS
from labrobfail_supervisor.detectors.reflex.checks.suspicion import Suspicion
from labrobfail_supervisor.detectors.reflex.geometry import ON_NOTHING, WRIST_VIEW, Geometry, Points

REACH_M = 0.065
BELOW_TIP_M = np.array([0.0, 0.0, 0.02])
_CORNERS = np.array(list(product((-1.0, 1.0), repeat=3)))


def point_at(found: Suspicion, geometry: Geometry) -> tuple[str, tuple[float, ...]]:
    """The fixed view that shows most of the place, and the region there.

    The place is the labware in question if that stood on the bench at the onset, else the hand.
    """
    standing_m = found.onset.places_m.get(found.labware)
    middle_m = (
        found.onset.tip_m - BELOW_TIP_M if standing_m is None else np.append(standing_m, REACH_M)
    )
    corners_m, count = middle_m + REACH_M * _CORNERS, len(_CORNERS)
    boxes = []
    for view in range(WRIST_VIEW):
        views, owners = np.full(count, view), np.full(count, ON_NOTHING)
        places, _ = geometry.project(Points(views, views * 0, owners, corners_m, np.zeros(count)))
        boxes.append(np.append(places.min(axis=0), places.max(axis=0)).clip(0, 1))
    areas = [np.prod(box[2:] - box[:2]) for box in boxes]
    best = int(np.argmax(areas))
    return (CAMERAS[best], tuple(boxes[best].round(3).tolist())) if areas[best] > 0 else ("", ())
