"""A candidate failure, as a check reports it, and where in a picture it is."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from labrobfail_supervisor.core.taxonomy import Severity
from labrobfail_supervisor.core.verdict import State, Verdict
from labrobfail_supervisor.detectors.reflex.kalman import PoseFilter
from labrobfail_supervisor.detectors.reflex.moments import Moment
from labrobfail_supervisor.detectors.reflex.views import View
from labrobfail_supervisor.protocol.findings import Finding

REACH_M = 0.065
BELOW_TIP_M = np.array([0.0, 0.0, 0.02])
_CORNERS = np.array(list(product((-1.0, 1.0), repeat=3)))


@dataclass(frozen=True)
class Candidate:
    """A failure that a check has found, before the detector chooses among them.

    Attributes:
        severity: As things stand, while there is still time to act.
        labware: What was lost, or mistaken for the right thing.
        of_aim: It is about the final pose, which every inspection judges anew.
    """

    finding: Finding
    onset: Moment
    severity: Severity = Severity.RECOVERABLE
    labware: str = ""
    of_aim: bool = False

    def verdict(self) -> Verdict:
        finding = self.finding
        return Verdict(
            State.FAILURE,
            1.0,
            finding.failure_type,
            self.severity,
            self.onset.index,
            self.onset.stamp_ns,
            finding.reason,
            finding.remedy,
            extra={} if finding.remedy else {"advice": finding.advice},
        )


def point_at(
    found: Candidate, geometry: PoseFilter, views: Sequence[View]
) -> tuple[str, tuple[float, ...]]:
    """Return the fixed view that shows most of a failure's place, and the region there.

    The place is the labware in question if that stood on the bench at the onset, else the hand.
    """
    standing_m = found.onset.places_m.get(found.labware)
    middle_m = (
        found.onset.tip_m - BELOW_TIP_M if standing_m is None else np.append(standing_m, REACH_M)
    )
    best: tuple[str, tuple[float, ...]] = "", ()
    largest = 0.0
    for view in geometry.fixed.tolist():
        places = geometry.pinhole(view).project(middle_m + REACH_M * _CORNERS)[0].clip(0, 1)
        if (area := np.ptp(places, axis=0).prod()) > largest:
            box = np.append(places.min(axis=0), places.max(axis=0))
            best, largest = (views[view].name, tuple(box.round(3).tolist())), area
    return best
