"""Tells a camera that has moved from something that has moved on the bench."""

import cv2
import numpy as np

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.detectors.taught.pixels import pictures
from labrobfail_supervisor.detectors.taught.pixels.pictures import Mask, Placement
from labrobfail_supervisor.detectors.taught.pixels.references import CoarseScore, View

LEAST_STAYED, LEAST_RECOGNISED, MOSTLY = 0.1, 0.2, 0.7
"""Shares of the good picture's detail."""
_LEAST_MATCHES = 15
OTHER_SCENE = "the picture is of no scene that it was taught; if the camera has moved, teach again"


def repeats(coarse: CoarseScore, view: View) -> bool:
    """Return whether most of the good picture's detail is in its place."""
    in_place, detailed = _agreement(coarse, coarse.nudge, view)
    return not detailed.any() or in_place[detailed].mean() >= MOSTLY


def mismatch(coarse: CoarseScore, view: View) -> str:
    """Return why the picture cannot be judged against the good one, or nothing."""
    in_place, detailed = _agreement(coarse, coarse.nudge, view)
    if not detailed.any() or (recognised := in_place[detailed].mean()) >= MOSTLY:
        return ""
    if view.roams:
        return OTHER_SCENE
    move = _find_move(coarse.good, coarse.seen)
    if move and move.shift > pictures.LARGEST_NUDGE:
        along, _ = _agreement(coarse, move, view)
        stayed, went = (
            (a & ~b)[detailed].mean() for a, b in ((in_place, along), (along, in_place))
        )
        if went >= LEAST_RECOGNISED:
            moved = f"the camera has moved, by {move.shift:.0%} of the picture; teach again"
            return "" if stayed >= LEAST_STAYED else moved
    return "" if recognised >= LEAST_RECOGNISED else OTHER_SCENE


def _agreement(coarse: CoarseScore, placement: Placement, view: View) -> tuple[Mask, Mask]:
    """Where the two show the same detail if so placed, and where the good one has any."""
    size = view.small
    good, seen = (pictures.texture(pictures.resized(p, size)) for p in (coarse.good, coarse.seen))
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    moved = cv2.warpAffine(seen, placement.warp * [1, 1, max(size)], size, flags=flags)
    first, second = (p - cv2.blur(p, (5, 5)) for p in np.array([good, moved], np.float32))
    shared, own, other = (
        cv2.blur(a * b, (15, 15)) for a, b in ((first, second), (first, first), (second, second))
    )
    agreeing = shared > 0.6 * np.sqrt((own * other).clip(0)) + 0.5
    return agreeing, (own > 16) & view.regions.steady(size)


def _find_move(good: Pixels, seen: Pixels) -> Placement | None:
    finder = cv2.ORB.create(600, nlevels=3, edgeThreshold=16, fastThreshold=10)
    (starts, ones), (ends, others) = (
        finder.detectAndCompute(pictures.texture(picture), None) for picture in (good, seen)
    )
    if min(len(starts), len(ends)) < _LEAST_MATCHES:
        return None
    pairs = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(ones, others)
    if len(pairs) < _LEAST_MATCHES:
        return None
    points = np.array([(starts[pair.queryIdx].pt, ends[pair.trainIdx].pt) for pair in pairs])
    warp, fitting = cv2.estimateAffinePartial2D(*points.swapaxes(0, 1).astype(np.float32).copy())
    if warp is None or fitting.sum() < _LEAST_MATCHES:
        return None
    return Placement.of(np.asarray(warp, np.float64), pictures.size_of(good))
