"""The differences from the good runs that a correction explains."""

import math
from collections.abc import Mapping
from dataclasses import replace

import cv2
import numpy as np

from labrobfail_supervisor.detectors.taught import cues
from labrobfail_supervisor.detectors.taught.pixels.pictures import Map, size_of, stretched
from labrobfail_supervisor.detectors.taught.pixels.references import View
from labrobfail_supervisor.detectors.taught.readings import Reading

GRID = (22, 22)
NOTED_SHARE = 0.5
"""A place is explained once its reading reaches this share of the limit."""


class ExplainedPlaces:
    """Masks the readings of one run that a correction for misplaced labware explains.

    In the corrected step, no reading of where things are counts. The places that differ in that
    step stay explained, and the rest of each fixed view counts again afterwards. The arm's pose and
    a camera on the arm have no fixed places, and a later step may go back to that labware.
    """

    def __init__(self, views: Mapping[str, View]) -> None:
        self._views, self._corrected = views, False
        self._places: dict[tuple[str, bool], Map] = {}

    def clear(self) -> None:
        self._corrected, self._places = False, {}

    def rest_of(self, reading: Reading, corrected: bool, limits: Mapping[str, float]) -> Reading:
        """Return what no correction explains of a reading. `corrected` is said of its step."""
        self._corrected |= corrected
        if not self._corrected or reading.measure not in cues.OF_PLACE:
            return reading
        if not reading.view or self._views[reading.view].rides:
            return replace(reading, values=np.zeros_like(reading.values))
        # Kept apart, so that a spill counts where only the arm or the labware was out of place.
        fine = reading.measure is cues.CHANGE
        places = self._places.setdefault((reading.view, fine), np.zeros(GRID, np.float32))
        if not corrected:
            unexplained = 1 - stretched(places, size_of(reading.values))
            return replace(reading, values=reading.values * unexplained)
        # What is missing now will also be missing from the result, whose limit may be lower.
        channels = {reading.channel} | (set() if fine else {cues.RESULT.channel(reading.view)})
        limit = min(limits.get(channel, math.inf) for channel in channels)
        differs = (reading.values > NOTED_SHARE * limit).astype(np.float32)
        coarse = cv2.resize(differs, GRID, interpolation=cv2.INTER_AREA)
        places[cv2.dilate(coarse, np.ones((3, 3), np.uint8)) > 0] = 1
        return replace(reading, values=np.zeros_like(reading.values))
