"""One fixed view's memory of the bench, put together from wherever it has been uncovered."""

import cv2
import numpy as np

from labrobfail_supervisor.detectors.bench_watch import colour
from labrobfail_supervisor.detectors.bench_watch.colour import Levels, Mask

FORGETTING, OFF_BENCH = 0.02, 2.0
LIT_QUANTILE, OUTSHINING = 0.85, 1.3
"""So much of the bench is no brighter than in full light, and a pale thing is this much more so."""
UNSHADED_QUANTILE = 0.85
_BRIGHTNESS, _PALM = np.ones((1, 3), np.float32), np.ones((6, 6), np.uint8)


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
        was_bare = colour.excess(self.levels, bench) < 1
        pale = self._outshines(levels, area & was_bare, free & self.known)
        # Where the bench's own colour has come back, something has gone, such as a hand.
        bare = (colour.excess(levels, bench) < 1) & ~pale
        fresh = free & (~self.known | (bare & (excess > 1)))
        settled = free & (excess < 0.5) & ~pale
        shares = np.where(fresh, 1, FORGETTING * settled).astype(np.float32)
        self.levels += shares[..., None] * (levels - self.levels)
        self.known |= fresh
        # What a change of light does to a pad or to clutter is less well known.
        limits = np.where(was_bare, 1, OFF_BENCH)
        return np.asarray(area & free & ~fresh & ((excess > limits) | pale))

    def _outshines(self, levels: Levels, area: Mask, seen: Mask) -> Mask:
        """A white glove on a grey bench has no other colour, but no shadow's going is so bright."""
        before, now = (cv2.transform(each, _BRIGHTNESS) for each in (self.levels, levels))
        if not (area & seen).any():
            return area & seen
        lit = np.quantile(before[area & seen][::7], LIT_QUANTILE)
        # A shadow may cover most of the work area, so the light is judged by the whole picture.
        gain = np.quantile((now / before)[seen][::7], UNSHADED_QUANTILE)
        pale = area & (before < lit) & (now > OUTSHINING * gain * lit)
        return np.asarray(cv2.morphologyEx(pale.view(np.uint8), cv2.MORPH_OPEN, _PALM), np.bool_)
