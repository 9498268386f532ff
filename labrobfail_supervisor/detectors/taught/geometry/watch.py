"""Watches the bench round the arm, for anything that is not as it is in the good runs."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

import cv2
import numpy as np

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.core.verdict import Verdict
from labrobfail_supervisor.detectors.bench_watch import colour, outlines
from labrobfail_supervisor.detectors.bench_watch.colour import Levels, Mask
from labrobfail_supervisor.detectors.bench_watch.outlines import Solid, capsule
from labrobfail_supervisor.detectors.bench_watch.patches import Patch, Persistence, patches_of
from labrobfail_supervisor.detectors.taught.geometry.aim import AimCheck
from labrobfail_supervisor.detectors.taught.geometry.cell import (
    Backdrop,
    CellGeometry,
    FixedView,
    InspectedStep,
)
from labrobfail_supervisor.execution.pose import Array

MOVED_M, TARGET_M, SHADOW_M, LOOK_PERIOD_S = 0.008, 0.075, 0.15, 0.5
EDGE_PX, SHADED = 2.0, 0.85
WIDE_SHADOW_M, FILLED = 0.18, 0.9
"""The arm's own shadow is too narrow to fill so much of a square of that side."""
WORDS = "the bench is not as it is in the good runs"
OF_LABWARE = "labware"
"""The `measure` of an alarm at a place that good runs change too."""


def differences(view: FixedView, backdrop: Levels, levels: Levels, free: Mask) -> Levels:
    """Return `colour.change` where the work area is `free` of the arm, and 0 elsewhere."""
    watched = view.area & free
    levels = np.where(watched[..., None], colour.relit(levels, backdrop, watched), backdrop)
    return colour.change(levels, backdrop, colour.median_of(backdrop, watched))


def _top_m(step: InspectedStep) -> Array:
    """A tall vessel reaches well above where it is grasped, towards where the hand waits."""
    anchor_m = step.target.anchor_m
    return np.append(anchor_m[:2], max(anchor_m[2], step.tip_m[2]))


class BenchWatch:
    """Follows one run. A target that has only been moved a little is left to its inspection.

    Attributes:
        uneven: For each view, where the light last differed from that of the good runs.
    """

    def __init__(self, cell: CellGeometry, aim: AimCheck) -> None:
        self._cell, self._aim, self._persistence = cell, aim, Persistence()
        self.uneven: dict[str, Mask] = {}
        self._filled: dict[str, float] = {}
        self._views = {view.name: view for view in cell.views}
        self._looked_s = dict.fromkeys((each.step for each in cell.steps), -math.inf)

    @property
    def shadowed(self) -> bool:
        """A wide shadow, such as a person's, lies over the work area."""
        return max(self._filled.values(), default=0.0) > FILLED

    def judge(
        self, views: Mapping[str, Pixels], stage: str, arm: list[Solid], time_s: float
    ) -> Verdict | None:
        backdrops = [b for b in self._cell.backdrops if b.stage == stage and b.view in views]
        self._filled.clear()
        differing = {each.view: self._differing(each, views[each.view], arm) for each in backdrops}
        if found := self._patches(differing):
            self._seek_targets(found, lambda step: self._aim.find(step, views), time_s)
            found = self._patches(differing)
        if (patch := self._persistence.update(found, time_s)) is None:
            return None
        handled = self._views[patch.view].handled[patch.mask].mean() > 0.7
        extra = {"cue": "bench", "measure": OF_LABWARE if handled else "work_area"}
        return replace(patch.verdict(WORDS), extra=extra)

    def _differing(self, backdrop: Backdrop, pixels: Pixels, arm: list[Solid]) -> Mask:
        view = self._views[backdrop.view]
        free = ~outlines.covered(view.camera, arm, view.size) & (backdrop.limits < 255)
        levels, usual = colour.levels_of(pixels, view.size), backdrop.levels
        excess = differences(view, usual, levels, free)
        gains = colour.relit(levels, usual, view.area & free)[..., 1] / usual[..., 1]
        alike = view.area & free & (excess < 1)
        # Under a shadow that covers most of the area, it is the rest that seems brighter.
        self.uneven[view.name] = uneven = alike & (np.minimum(gains, 1 / gains) < SHADED)
        self._filled[view.name] = self._most_filled(view, uneven, alike)
        return np.asarray(10 * excess > backdrop.limits)

    def _most_filled(self, view: FixedView, uneven: Mask, shown: Mask) -> float:
        """Return the largest share that is uneven of what shows of any square of the bench."""
        middle_m = view.camera.on_level(
            np.argwhere(view.area).mean(axis=0)[::-1] / view.size, self._cell.bench_m
        )
        ends = view.camera.project(middle_m + WIDE_SHADOW_M * np.eye(3)[:2])[0]
        sides_px = np.linalg.norm((ends - view.camera.project(middle_m)[0]) * view.size, axis=0)
        window = tuple(np.ceil(sides_px).astype(int).tolist())
        part, whole = (
            cv2.blur(mask.astype(np.float32), window, borderType=cv2.BORDER_CONSTANT)
            for mask in (uneven, shown)
        )
        return float((part / np.maximum(whole, 0.6)).max())

    def _patches(self, differing: Mapping[str, Mask]) -> list[Patch]:
        """Return the patches that the shift of a target does not explain."""
        shifts = [
            (step, shift_m)
            for step in self._cell.steps
            if (shift_m := self._aim.moved_m.get(step.step)) is not None
        ]
        moved = [
            at_m
            for step, shift_m in shifts
            if np.linalg.norm(shift_m) > MOVED_M
            for at_m in (_top_m(step), _top_m(step) + shift_m)
        ]
        found = []
        for name, differs in differing.items():
            view, kept = self._views[name], differs.copy()
            if differs.any():
                for step, shift_m in shifts:
                    kept &= ~self._thin_edges(view, differs, step.target.anchor_m, shift_m)
            explained, near = (
                outlines.covered(view.camera, [self._column(m, radius_m) for m in moved], view.size)
                for radius_m in (TARGET_M, SHADOW_M)
            )
            explained |= near & view.handled  # A target's shadow moves with it.
            patches = patches_of(name, view.camera, kept, self._cell.bench_m)
            found += [patch for patch in patches if explained[patch.mask].mean() < 0.5]
        return found

    def _thin_edges(self, view: FixedView, differs: Mask, anchor_m: Array, shift_m: Array) -> Mask:
        """Of a target that is barely off its place, only edges as thin as its shift differ."""
        places = view.camera.project([anchor_m, anchor_m + shift_m])[0] * view.size
        wide_px, high_px = np.ceil(np.abs(places[1] - places[0]) + EDGE_PX).astype(int)
        kernel = np.ones((high_px, wide_px), np.uint8)
        thick = cv2.morphologyEx(differs.view(np.uint8), cv2.MORPH_OPEN, kernel).view(np.bool_)
        return ~thick & outlines.covered(view.camera, [self._column(anchor_m)], view.size)

    def _seek_targets(
        self, found: Iterable[Patch], find: Callable[[str], object], time_s: float
    ) -> None:
        for each in self._cell.steps:
            due = (
                self._aim.measures(each.step) and time_s - self._looked_s[each.step] > LOOK_PERIOD_S
            )
            if due and any(self._touches(patch, each.target.anchor_m) for patch in found):
                self._looked_s[each.step] = time_s
                find(each.step)

    def _touches(self, patch: Patch, anchor_m: Array) -> bool:
        view = self._views[patch.view]
        zone = outlines.covered(view.camera, [self._column(anchor_m)], view.size)
        return cv2.countNonZero((zone & patch.mask).view(np.uint8)) > 0

    def _column(self, anchor_m: Array, radius_m: float = TARGET_M) -> Solid:
        return capsule(anchor_m, np.append(anchor_m[:2], self._cell.bench_m), radius_m)
