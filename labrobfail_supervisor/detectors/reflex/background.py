"""One fixed view's memory of the bench, put together from wherever it has been uncovered."""

import cv2
import numpy as np

from labrobfail_supervisor.detectors.bench_watch import colour
from labrobfail_supervisor.detectors.bench_watch.colour import Levels, Mask
from labrobfail_supervisor.detectors.bench_watch.masks import NEIGHBOURS, dilated, eroded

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
        differs = free & self.known & (excess > 1)
        gone = self._gone(levels, bench, differs, free & self.known & ~differs)
        fresh = (free & ~self.known) | gone
        shares = np.where(fresh, 1, FORGETTING * (free & (excess < 0.5))).astype(np.float32)
        self.levels += shares[..., None] * (levels - self.levels)
        self.known |= fresh
        return np.asarray(area & free & ~fresh & (excess > limits))

    def _gone(self, levels: Levels, bench: Levels, differs: Mask, same: Mask) -> Mask:
        """Return where the picture differs because something has left, such as a hand.

        Each patch is judged by a vote, or specks of a sleeve that is still there would be learnt.
        """
        if not differs.any():
            return differs
        count, parts = cv2.connectedComponents(differs.view(np.uint8))

        def mostly(voters: Mask, ayes: Mask) -> Mask:
            votes = np.bincount(parts[voters], np.where(ayes, 1, -1), count)
            return np.asarray((votes > 0)[parts.astype(np.intp)])

        bare = colour.excess(levels, bench) < 1
        # On a pad too, a thing that comes brings edges, and one that goes takes them away. Where
        # the arm cuts a patch off, there is no edge either way.
        border = differs & ~eroded(differs) & dilated(eroded(same), 2)
        now, before = (
            cv2.morphologyEx(each, cv2.MORPH_GRADIENT, NEIGHBOURS)[border].sum(axis=1)
            for each in (levels, self.levels)
        )
        return (bare & mostly(differs, bare[differs])) | mostly(border, now < SMOOTHER * before)
