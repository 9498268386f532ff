"""Where in a picture a person should look."""

from itertools import product

import numpy as np

from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
from labrobfail_supervisor.detectors.reflex.checks.candidate import Candidate
from labrobfail_supervisor.detectors.reflex.kalman import WRIST_VIEW, PoseFilter

REACH_M = 0.065
BELOW_TIP_M = np.array([0.0, 0.0, 0.02])
_CORNERS = np.array(list(product((-1.0, 1.0), repeat=3)) * WRIST_VIEW)
_VIEWS = np.arange(WRIST_VIEW).repeat(8)


def point_at(found: Candidate, geometry: PoseFilter) -> tuple[str, tuple[float, ...]]:
    """Return the fixed view that shows most of a failure's place, and the region there.

    The place is the labware in question if that stood on the bench at the onset, else the hand.
    """
    standing_m = found.onset.places_m.get(found.labware)
    middle_m = (
        found.onset.tip_m - BELOW_TIP_M if standing_m is None else np.append(standing_m, REACH_M)
    )
    places = geometry.in_picture(_VIEWS, middle_m + REACH_M * _CORNERS).reshape(WRIST_VIEW, -1, 2)
    boxes = np.hstack([places.min(axis=1), places.max(axis=1)]).clip(0, 1)
    areas = np.prod(boxes[:, 2:] - boxes[:, :2], axis=1)
    best = int(np.argmax(areas))
    return (CAMERAS[best], tuple(boxes[best].round(3).tolist())) if areas[best] > 0 else ("", ())
