"""One view's reference pictures, and the coarse score of a new picture against them."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.cameras.decoding import Decoder
from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.core.signals import StepEvent
from labrobfail_supervisor.detectors.taught.pixels import pictures
from labrobfail_supervisor.detectors.taught.pixels.pictures import Map, Mask, Placement, Size
from labrobfail_supervisor.detectors.taught.regions import Regions
from labrobfail_supervisor.documents.schema import Section

StepPhase = tuple[str, str]
"""A step and its phase; both empty without step events."""

NEIGHBOURS, CANDIDATES = 8, 3
SAME_STATION = 0.25
"""How much less alike than the nearest a good picture may be, and still be its neighbour."""
NOISE = 0.04
"""The change that a sensor, JPEG and resampling cause, as a difference of log brightness."""


def step_phase_of(event: StepEvent | None) -> StepPhase:
    return (event.step_id, str(event.phase)) if event else ("", "")


class View(Section):
    """One camera's settings in a taught model.

    Attributes:
        rides: The camera moves with the arm.
        roams: Its stills are often taken from a place that no good one was.
        grid: The columns and rows of the backbone's patches.
    """

    topic: str = ""
    size: Size
    rides: bool = False
    regions: Regions = Regions()
    roams: bool = False
    grid: Size = (0, 0)

    @property
    def small(self) -> Size:
        return pictures.sized(self.size, pictures.SMALL_PX, pictures.CELL_PX)

    def gist(self, small: Pixels) -> Map:
        """Return the descriptor for finding similar pictures. It omits the rim, which shifts."""
        relief = pictures.relief(pictures.grey(small)) * self.regions.steady(self.small)
        coarse = cv2.resize(relief, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
        inner = coarse[1:-1, 1:-1].ravel()
        return np.asarray(inner / max(float(np.linalg.norm(inner)), 1e-6), np.float32)


@dataclass(frozen=True, eq=False)
class CoarseScore:
    """The comparison of a picture with the good one that it is most like.

    Attributes:
        contrast: The one's relief less the other's, in the good picture's frame.
        ratios: For each cell, the change as a multiple of what good runs show there.
    """

    seen: Pixels
    good: Pixels
    nudge: Placement
    contrast: Map
    ratios: Map

    @property
    def ratio(self) -> float:
        return float(self.ratios.max())


def compare(view: View, good: Pixels, seen: Pixels, tolerance: Map | float = 1.0) -> CoarseScore:
    """Lay two pictures over each other, and measure their difference in units of `tolerance`."""
    size, regions = view.small, view.regions
    smalls = pictures.resized(good, size), pictures.resized(seen, size)
    nudge = pictures.find_nudge(*smalls, regions.steady(size))
    first, second = map(pictures.relief, pictures.matched(*smalls, nudge, regions.watched(size)))
    ratios = pictures.cells(pictures.change(first, second)) / tolerance
    return CoarseScore(seen, good, nudge, second - first, ratios)


@dataclass(eq=False)
class ReferencePictures:
    """One view's good pictures. `variation` is each cell's difference from the nearest run."""

    view: View
    jpegs: Sequence[bytes]
    steps: NDArray[np.str_]
    phases: NDArray[np.str_]
    gists: Map
    variation: Map

    def picture(self, index: int) -> Pixels:
        return Decoder().compressed(self.jpegs[index])

    def step_phase(self, index: int) -> StepPhase:
        return self.steps[index], self.phases[index]

    def nearest(
        self, gist: Map, step_phase: StepPhase, allowed: Mask | None
    ) -> tuple[list[int], float]:
        """Return the most similar of that phase, else step, else any; and the best likeness."""
        usable = np.ones(len(self.jpegs), bool) if allowed is None else allowed
        of_step = usable & (self.steps == step_phase[0])
        choices = (of_step & (self.phases == step_phase[1]), of_step, usable)
        indices = np.flatnonzero(next((choice for choice in choices if choice.any()), usable))
        likeness = self.gists[indices] @ gist
        best = float(likeness.max(initial=-1))
        order = np.argsort(-likeness, kind="stable")[:NEIGHBOURS]
        return [int(indices[n]) for n in order if likeness[n] >= best - SAME_STATION], best

    def coarse_score(
        self, pixels: Pixels, step_phase: StepPhase, enough: float, allowed: Mask | None = None
    ) -> CoarseScore:
        """Compare with the nearest pictures, until one brings the ratio down to `enough`."""
        seen = pictures.resized(pixels, self.view.size)
        small = pictures.resized(seen, self.view.small)
        neighbours, _ = self.nearest(self.view.gist(small), step_phase, allowed)
        tolerance = self._tolerance(neighbours)
        scores = []
        for index in neighbours[:CANDIDATES]:
            scores.append(compare(self.view, self.picture(index), seen, tolerance))
            if scores[-1].ratio <= enough:
                break
        return min(scores, key=lambda coarse: coarse.ratio)

    def _tolerance(self, neighbours: list[int]) -> Map | float:
        """What at least two of them show, so that one odd run excuses nothing."""
        if len(neighbours) < 2:
            return NOISE
        spread = [cv2.dilate(self.variation[index], pictures.SQUARE) for index in neighbours]
        return np.asarray(np.maximum(np.sort(spread, axis=0)[-2], NOISE), np.float32)
