"""Checks at an inspection that every vessel is on the bench, and holds what it should."""

from collections import Counter
from collections.abc import Mapping

import cv2
import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.detectors.bench_watch import outlines
from labrobfail_supervisor.detectors.reflex import bodies
from labrobfail_supervisor.detectors.reflex.bench_state import BenchState
from labrobfail_supervisor.detectors.reflex.evidence import Evidence
from labrobfail_supervisor.detectors.reflex.moments import Moment
from labrobfail_supervisor.execution.pose import Array
from labrobfail_supervisor.protocol.labware import CONTAINERS, FURNITURE, LabwareKind
from labrobfail_supervisor.protocol.shapes import hollow, outline_m
from labrobfail_supervisor.protocol.steps import Protocol

MISSING_S = 0.5
LEAST_DEPTH_M = 0.008
SHARES = np.linspace(0.5, 0.8, 6)[:, None]
GLASS = 0.85
"""Through glass a liquid shows as one of the `SHARES` of its own colour, and the rest this grey."""
OTHER_TINT, IN_ONE_VIEW = 0.125, 1.25
"""How far off the tint must be, and by what factor more if only one view shows it."""
_WARMTH_AND_GREEN = np.array([[0.42, 0, -0.42], [-0.41, 0.82, -0.41]]).T
"""Warmth counts for less, as it is also the lamp's."""


class Inventory:
    """What the fixed views' `pictures` show of the vessels, with the arm at `joints`."""

    def __init__(self, bench: BenchState, pictures: Mapping[int, Pixels], joints: Array) -> None:
        self._bench, self._pictures, self._arm = bench, pictures, bodies.arm_capsules(joints)
        self._vessels = [
            owner
            for owner, item in enumerate(bench.items)
            if item.kind in CONTAINERS
            if owner not in bench.holders or bench.items[bench.holders[owner]].kind not in FURNITURE
        ]

    def missing(self, moment: Moment, evidence: Evidence) -> str:
        """Return a vessel that the views have had in sight for a while, and do not show."""
        for owner in self._vessels:
            name = self._bench.names[owner]
            if owner in self._bench.carried or moment.unseen_s[name] < MISSING_S:
                continue
            mouth_m = bodies.labware_capsule(self._bench, owner).end_m
            if self._views_of(owner, mouth_m) and not evidence.shows_rim(name):
                return name
        return ""

    def wrongly_filled(
        self, protocol: Protocol, volumes_ml: Mapping[str, Counter[str]], moment: Moment
    ) -> str:
        """Return a vessel whose liquid has the wrong colour in every view that shows it."""
        for owner in self._vessels:
            name = self._bench.names[owner]
            in_sight = owner in self._bench.carried or moment.unseen_s[name] == 0
            tints = self.tint_errors(owner, protocol, +volumes_ml[name]) if in_sight else []
            racked = (
                self._bench.items[owner].kind is LabwareKind.TEST_TUBE
                and owner not in self._bench.carried
            )
            # A rack's own colour shows through a tube.
            if len(tints) > racked and min(tints) > OTHER_TINT * (
                1 if len(tints) > 1 else IN_ONE_VIEW
            ):
                return name
        return ""

    def tint_errors(self, owner: int, protocol: Protocol, contents_ml: Counter[str]) -> list[float]:
        """Only a liquid whose colours the protocol gives, in colourless glass, can be judged."""
        item, reagents = self._bench.as_seen(owner), [protocol.reagents[n] for n in contents_ml]
        depth_m = hollow(self._bench.items[owner]).level_m(contents_ml.total())
        named = all("colour" in reagent.model_fields_set for reagent in reagents)
        if depth_m < LEAST_DEPTH_M or item.form != "standard" or not named:
            return []
        colour = np.average(
            [r.colour for r in reagents], axis=0, weights=list(contents_ml.values())
        )
        expected = _tints(SHARES * colour + (1 - SHARES) * GLASS)
        base_m, mouth_m, _ = bodies.labware_capsule(self._bench, owner)
        middle_m = base_m + (mouth_m - base_m) * (0.6 * depth_m + 0.002) / item.height_m
        reach_m = min(float(np.interp(depth_m, *outline_m(item).T)), 0.02)
        errors = []
        for view in self._views_of(owner, middle_m):
            camera, pixels = self._bench.geometry.pinhole(view), self._pictures[view]
            (place, distance_m), size = camera.project(middle_m), np.array(pixels.shape[1::-1])
            side_px = max(round(float(reach_m * camera.focal[0] * size[0] / distance_m)), 3)
            around = cv2.blur(
                cv2.getRectSubPix(pixels, (side_px + 2,) * 2, place * size - 0.5), (3, 3)
            )
            seen = _tints(around[1:-1, 1:-1].reshape(-1, 3) + 1.0)
            errors.append(
                float(
                    np.quantile(np.linalg.norm(seen[:, None] - expected, axis=2).min(axis=1), 0.2)
                )
            )
        return errors

    def _views_of(self, owner: int, point_m: Array) -> list[int]:
        bench = self._bench
        others = [
            bodies.labware_capsule(bench, other)
            for other, item in enumerate(bench.items)
            if other != owner and item.kind is not LabwareKind.PAD
            if other != bench.holders.get(owner) or item.kind is LabwareKind.RACK
        ]
        blocking = bodies.grown(self._arm + others, 0.004)
        return [
            view
            for view in self._pictures
            for camera in [bench.geometry.pinhole(view)]
            if np.abs(camera.project(point_m)[0] - 0.5).max() < 0.46
            if not outlines.hides(camera, blocking, point_m)
        ]


def _tints(colours: NDArray[np.floating]) -> Array:
    return np.asarray(colours / colours.mean(axis=-1, keepdims=True) @ _WARMTH_AND_GREEN)
