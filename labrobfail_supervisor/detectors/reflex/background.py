"""One fixed view's memory of the bench, put together from wherever it has been uncovered."""

import cv2
import numpy as np

from labrobfail_supervisor.detectors.bench_watch import colour
from labrobfail_supervisor.detectors.bench_watch.colour import Levels, Mask
from labrobfail_supervisor.detectors.bench_watch.masks import NEIGHBOURS, eroded

FORGETTING, OFF_BENCH = 0.02, 2.0
SMOOTHER = 0.6


class Background:
    """Keeps what was first seen at each pixel, in the light of the first picture.

    Attributes:
        known: Where the bench has been seen, with no labware on it since.
    """

    def __init__(self, levels: Levels) -> None:
        self.levels, self.known = levels.copy(), np.zeros(levels.shape[:2], bool)

    def changes(self, levels: Levels, area: Mask, arm: Mask, labware: Mask) -> Mask:
        """Take in a picture, and return where something new has come."""
        self.known &= ~labware
        free = ~(arm | labware)
        levels = colour.relit(levels, self.levels, free & self.known)
        bench = colour.median_of(levels, area & free)
        excess = colour.change(levels, self.levels, bench)
        # What a change of light does to a pad or to clutter is less well known.
        limits = np.where(colour.excess(self.levels, bench) < 1, 1, OFF_BENCH)
        # Where the bench's own colour has come back, something has gone, such as a hand.
        bare = colour.excess(levels, bench) < 1
        differs = free & self.known & (excess > 1)
        fresh = (free & ~self.known) | (differs & bare) | self._vacated(levels, differs)
        shares = np.where(fresh, 1, FORGETTING * (free & (excess < 0.5))).astype(np.float32)
        self.levels += shares[..., None] * (levels - self.levels)
        self.known |= fresh
        return np.asarray(area & free & ~fresh & (excess > limits))

    def _vacated(self, levels: Levels, differs: Mask) -> Mask:
        """On a pad too, a thing that comes brings edges, and one that goes takes them away."""
        if not differs.any():
            return differs
        count, parts = cv2.connectedComponents(differs.view(np.uint8))
        border = differs & ~eroded(differs)
        now, before = (
            cv2.morphologyEx(each, cv2.MORPH_GRADIENT, NEIGHBOURS)[border].sum(axis=1)
            for each in (levels, self.levels)
        )
        # By a vote, as part of the border may be the pad's own edge, which has come to light.
        votes = np.bincount(parts[border], np.where(now < SMOOTHER * before, 1, -1), count)
        return np.asarray((votes > 0)[parts.astype(np.intp)])
