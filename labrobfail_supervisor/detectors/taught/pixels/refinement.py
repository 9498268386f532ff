"""Refines a coarse score, to tell a real change from ordinary drift.

Light, shadows, focus and a little play all change pixels, by more than a few good runs show. What
counts is a thing out of place, a thing that is new or gone, or a new colour.
"""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.detectors.taught.pixels import pictures
from labrobfail_supervisor.detectors.taught.pixels.pictures import SQUARE, Map, Placement
from labrobfail_supervisor.detectors.taught.pixels.references import CoarseScore, View

PLAY = 0.01
"""How far a thing may be from its place, as a share of the picture's longer side."""
NEW_COLOUR, NEW_EDGES = 0.1, 0.5
_THING_PX = 27


@dataclass(frozen=True, eq=False)
class Sign:
    """One kind of change. `strength` has, for each pixel, a multiple of what drift causes."""

    strength: Map
    words: str

    @property
    def excess(self) -> float:
        return float(self.strength.max())

    def region(self, nudge: Placement) -> tuple[float, ...]:
        """The box about its strongest part, in the picture that was seen."""
        strong = (self.strength >= max(0.4 * self.excess, min(self.excess, 1))).astype(np.uint8)
        _, parts = cv2.connectedComponents(cv2.dilate(strong, SQUARE, iterations=4))
        rows, columns = np.nonzero(parts == parts.flat[self.strength.argmax()])
        size = pictures.size_of(strong)
        corners = np.array([[columns.min(), columns.max() + 1], [rows.min(), rows.max() + 1]])
        moved = nudge.warp[:, :2] @ corners + nudge.warp[:, 2:] * max(size)
        return tuple((moved.T / size).clip(0, 1).round(3).ravel().tolist())


class Signs(NamedTuple):
    place: Sign
    colour: Sign
    edges: Sign

    @property
    def only_displaced(self) -> bool:
        """Whether all that has changed lies at something that is out of place."""
        moved = (self.place.strength > 1).astype(np.uint8)
        near = cv2.dilate(moved, np.ones((2 * _THING_PX, 2 * _THING_PX), np.uint8)) > 0
        changed = np.maximum(self.colour.strength, self.edges.strength) > 1
        return bool(moved.any()) and not changed[~near].any()


def refine(coarse: CoarseScore, beyond: float, view: View, allowance: float = 1.0) -> Signs:
    """Measure the cells whose ratio is over `beyond`. `allowance` widens the limit on new edges."""
    size = pictures.sized(view.size, pictures.FINE_PX, 2)
    half = size[0] // 2, size[1] // 2
    good, seen = (pictures.resized(picture, size) for picture in (coarse.good, coarse.seen))
    good, seen = pictures.matched(good, seen, coarse.nudge, view.regions.watched(size))
    suspect = (
        pictures.stretched(np.asarray(cv2.dilate(coarse.ratios, SQUARE), np.float32), half) > beyond
    )

    good = pictures.resized(good, half)
    flow, displacement = _motion(good, pictures.resized(seen, half))
    play_px = PLAY * max(half)
    allowed = flow * (play_px / np.maximum(np.linalg.norm(flow, axis=2), play_px))[..., None]
    seen = pictures.resized(_followed(seen, 2 * cv2.resize(cv2.blur(allowed, (5, 5)), size)), half)
    edges = _new_edges(good, seen) / allowance
    colours = _recolouring(good, seen)
    return Signs(
        Sign(np.where(suspect, displacement / play_px, 0), "something is out of place"),
        Sign(np.where(suspect, colours / NEW_COLOUR, 0), "something has another colour"),
        Sign(np.where(suspect, edges / NEW_EDGES, 0), "something is new, gone or changed"),
    )


def _motion(good: Pixels, seen: Pixels) -> tuple[Map, Map]:
    """The optical flow, and its length wherever it explains the change of a sizeable thing."""
    first, second = pictures.texture(good), pictures.texture(seen)
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    search.setFinestScale(0)
    search.setVariationalRefinementIterations(0)
    flow = np.asarray(
        search.calc(first, second, np.zeros((*first.shape, 2), np.float32)), np.float32
    )
    still, moved = (
        cv2.blur(cv2.absdiff(first, other).astype(np.float32), (11, 11))
        for other in (second, _followed(second, flow))
    )
    detail = cv2.blur(np.abs(first.astype(np.float32) - cv2.blur(first, (11, 11))), (11, 11))
    explained = (still > 1.5 * moved + 2) & (moved < detail + 2)
    tenths = (10 * explained * np.linalg.norm(flow, axis=2)).clip(0, 255).astype(np.uint8)
    return flow, np.asarray(
        cv2.medianBlur(np.pad(tenths, 1), _THING_PX)[1:-1, 1:-1] / 10, np.float32
    )


def _followed(picture: Pixels, flow: Map) -> Pixels:
    rows, columns = np.indices(flow.shape[:2], np.float32)
    places = columns + flow[..., 0], rows + flow[..., 1]
    moved = cv2.remap(picture, *places, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(moved, np.uint8)


def _recolouring(good: Pixels, seen: Pixels) -> Map:
    """A shadow or a glare only pales or darkens a colour, and that is not counted."""
    first, second = (
        logs - logs.mean(axis=2, keepdims=True)
        for logs in (np.log(cv2.blur(p, (5, 5)).astype(np.float32) + 48) for p in (good, seen))
    )
    side = max(good.shape) // 3 | 1
    second -= cv2.blur(second - first, (side, side))
    share = (first * second).sum(axis=2) / ((first * first).sum(axis=2) + 1e-6)
    new = second - first * share.clip(0.5, 1.5)[..., None]
    return np.asarray(cv2.erode(np.linalg.norm(new, axis=2), SQUARE, iterations=2), np.float32)


def _new_edges(good: Pixels, seen: Pixels) -> Map:
    """Sharp differences, which count for less where both pictures are busy."""
    first, second = pictures.relief(good, 0.03), pictures.relief(seen, 0.03)
    beyond_neighbours = [
        gap
        for one, other in ((first, second), (second, first))
        for gap in (one - cv2.dilate(other, SQUARE), cv2.erode(other, SQUARE) - one)
    ]
    new = cv2.blur(np.max(beyond_neighbours, axis=0).clip(0).mean(axis=2), (9, 9))
    busy = np.minimum(*(cv2.blur(np.abs(each).mean(axis=2), (9, 9)) for each in (first, second)))
    return np.asarray(new / (busy + 0.04), np.float32)
