"""Checks at an inspection that every vessel is on the bench, and holds what it should."""

import math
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
from labrobfail_supervisor.protocol.shapes import hollow, mouth_radius_m, outline_m
from labrobfail_supervisor.protocol.steps import Protocol

MISSING_S = 0.5
LEAST_DEPTH_M = 0.008
SHARES = np.linspace(0.35, 0.8, 8)[:, None]
GLASS = 0.85
"""Through glass a liquid shows as one of the `SHARES` of its own colour, and the rest this grey."""
BRIGHT, BRIGHT_GAIN = 215.0, 1.4
"""A liquid that shows so bright may be lit by that much more, which clips its strongest channel."""
OTHER_TINT, IN_ONE_VIEW = 0.115, 1.25
"""How far off the tint must be, and by what factor more if only one view shows it."""
NO_LEVEL, PLAIN_LEVEL, ABOVE_LEVEL_M = 0.05, 0.4, 0.012
"""This counts as tint if the glass looks the same above the liquid, and less up to such a step."""
_WARMTH_AND_GREEN = np.array([[0.42, 0, -0.42], [-0.41, 0.82, -0.41]]).T
"""Warmth counts for less, as it is also the lamp's."""


class Inventory:
    """What the fixed views' `pictures` show of the vessels, with the arm at `joints`."""

    def __init__(self, bench: BenchState, pictures: Mapping[int, Pixels], joints: Array) -> None:
        self._bench, self._pictures, self._arm = bench, pictures, bodies.arm(joints)
        self._vessels = [
            owner
            for owner, item in enumerate(bench.items)
            if item.kind in CONTAINERS
            if owner not in bench.holders or bench.items[bench.holders[owner]].kind not in FURNITURE
        ]

    def missing(self, moment: Moment, evidence: Evidence) -> str:
        """Return a vessel whose place a view has in sight, and that no view shows."""
        for owner in self._vessels:
            name = self._bench.names[owner]
            seen = moment.unseen_s[name] < MISSING_S and evidence.shows_an_end(name)
            if owner in self._bench.carried or seen:
                continue
            _, mouth_m = bodies.ends_m(self._bench, owner)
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
        errors = []
        for view in self._views_of(owner, self._point_m(owner, middle_m := 0.6 * depth_m + 0.002)):
            liquid = self._colours(view, owner, middle_m, 0.02)
            gains = (1.0, BRIGHT_GAIN) if np.median(liquid.max(axis=1)) > BRIGHT else (1.0,)
            lit = [SHARES * np.minimum(gain * colour, 1) + (1 - SHARES) * GLASS for gain in gains]
            expected = _tints(np.vstack(lit))
            gaps = np.linalg.norm(_tints(liquid)[:, None] - expected, axis=2).min(axis=1)
            level = min(self._step_at_level(view, owner, depth_m, liquid) / PLAIN_LEVEL, 1)
            errors.append(float(np.quantile(gaps, 0.2)) + NO_LEVEL * (1 - level))
        return errors

    def _step_at_level(self, view: int, owner: int, depth_m: float, liquid: Array) -> float:
        """The difference in log colour from the empty glass above, or infinity if none shows."""
        item, camera = self._bench.as_seen(owner), self._bench.geometry.pinhole(view)
        sight_m = self._point_m(owner, depth_m) - camera.position_m
        slope = abs(sight_m[2]) / np.hypot(*sight_m[:2])
        # Seen from above, the liquid's surface reaches higher than its middle.
        above_m = depth_m + slope * np.interp(depth_m, *outline_m(item).T) + ABOVE_LEVEL_M
        in_glass = above_m < item.height_m + slope * mouth_radius_m(item) / 2
        if not (in_glass and view in self._views_of(owner, self._point_m(owner, above_m))):
            return math.inf
        glass = self._colours(view, owner, above_m, 0.012)
        return float(np.linalg.norm(np.log(np.median(liquid, axis=0) / np.median(glass, axis=0))))

    def _point_m(self, owner: int, height_m: float) -> Array:
        base_m, mouth_m = bodies.ends_m(self._bench, owner)
        return base_m + (mouth_m - base_m) * height_m / math.dist(base_m, mouth_m)

    def _colours(self, view: int, owner: int, height_m: float, widest_m: float) -> Array:
        """The pixels round a point of the vessel's axis, as rows."""
        camera, pixels = self._bench.geometry.pinhole(view), self._pictures[view]
        place, distance_m = camera.project(self._point_m(owner, height_m))
        side_m = min(np.interp(height_m, *outline_m(self._bench.as_seen(owner)).T), widest_m)
        size = np.array(pixels.shape[1::-1])
        side_px = max(round(float(side_m * camera.focal[0] * size[0] / distance_m)), 3)
        around = cv2.blur(cv2.getRectSubPix(pixels, (side_px + 2,) * 2, place * size - 0.5), (3, 3))
        return np.asarray(around[1:-1, 1:-1].reshape(-1, 3) + 1.0)

    def _views_of(self, owner: int, point_m: Array) -> list[int]:
        bench = self._bench
        others = [
            part
            for other, item in enumerate(bench.items)
            if other != owner and bench.holders.get(other) != owner
            if other != bench.holders.get(owner) or item.kind is LabwareKind.RACK
            for part in bodies.labware(bench, other)
        ]
        blocking = [solid.grown(0.004) for solid in self._arm + others]
        return [
            view
            for view in self._pictures
            for camera in [bench.geometry.pinhole(view)]
            if np.abs(camera.project(point_m)[0] - 0.5).max() < 0.46
            if not outlines.hides(camera, blocking, point_m)
        ]


def _tints(colours: NDArray[np.floating]) -> Array:
    return np.asarray(colours / colours.mean(axis=-1, keepdims=True) @ _WARMTH_AND_GREEN)
