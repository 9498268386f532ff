"""Finds pads and caps of any size, by zooming them to the one size that the network knows."""

from collections.abc import Sequence
from itertools import cycle

import cv2
import numpy as np

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.detectors.reflex.bench_state import BenchState
from labrobfail_supervisor.detectors.reflex.keypoints import SAME_POINT_PX, SIZE, Keypoints
from labrobfail_supervisor.detectors.reflex.model import KeypointNetwork
from labrobfail_supervisor.execution.pose import Array
from labrobfail_supervisor.protocol.labware import LabwareKind

KNOWN_WIDTHS_M = {LabwareKind.PAD: 0.085, LabwareKind.CAP: 0.038}
NO_ZOOM = (0.87, 1.15)
PERIOD_S = 0.19
"""A close-up takes as long as a frame set does, so they take turns."""


class CloseUps:
    def __init__(self, network: KeypointNetwork, bench: BenchState) -> None:
        self._network, self._bench = network, bench
        self._zooms = {
            name: zoom
            for name, item in zip(bench.names, bench.items, strict=True)
            if item.kind in KNOWN_WIDTHS_M
            if not NO_ZOOM[0] < (zoom := KNOWN_WIDTHS_M[item.kind] / item.diameter_m) < NO_ZOOM[1]
        }
        self._turns, self._taken_s = cycle(self._zooms), -np.inf

    def add_to(
        self, seen: Keypoints, pictures: Sequence[Pixels | None], time_s: float, sought: str
    ) -> Keypoints:
        """Return the keypoints with those of a close-up: of `sought`, or else of what is due."""
        due = self._zooms and abs(time_s - self._taken_s) > PERIOD_S
        if not (name := sought if sought in self._zooms else next(self._turns) if due else ""):
            return seen
        self._taken_s, zoom, views = time_s, self._zooms[name], np.arange(len(pictures))
        [(mark, point_m)] = self._bench.landmarks_m(self._bench.names.index(name))
        middles = self._bench.geometry.in_picture(views, np.tile(point_m, (len(views), 1)))
        middles = middles.clip(0, 1)
        found = self._network.find(
            [p if p is None else _zoomed(p, middles[n], zoom) for n, p in enumerate(pictures)]
        )
        places = middles[found.view] + (found.place - 0.5) / zoom
        found = Keypoints(found.view, found.mark, places, found.spread / zoom, found.chance)
        found = found[(found.mark == mark) & (np.abs(places - 0.5).max(axis=1) < 0.5)]
        same = np.linalg.norm(seen.place[:, None] - found.place, axis=2) < SAME_POINT_PX / SIZE
        twice = (same & (seen.view[:, None] == found.view)).any(axis=1) & (seen.mark == mark)
        return seen[~twice] + found


def _zoomed(pixels: Pixels, middle: Array, zoom: float) -> Pixels:
    scales = zoom * SIZE / np.array(pixels.shape[1::-1])
    shift = SIZE * (0.5 - zoom * middle) + (scales - 1) / 2
    warp = np.column_stack([np.diag(scales), shift])
    zoomed = cv2.warpAffine(pixels, warp, (SIZE, SIZE), borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(zoomed, np.uint8)
