"""What one frame set shows of the labware of a step that cannot be undone.

Earlier frames say only where to look. The fixed views decide, as the wrist camera sees the
receiver only through what the hand holds.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.detectors.reflex.bench_state import BenchState
from labrobfail_supervisor.detectors.reflex.keypoints import Keypoints
from labrobfail_supervisor.detectors.reflex.landmarks import LandmarkKind
from labrobfail_supervisor.detectors.reflex.line_contrast import rim_contrast, shaft_contrast
from labrobfail_supervisor.execution.pose import UP, Array
from labrobfail_supervisor.execution.run import LOADED
from labrobfail_supervisor.protocol import tolerances
from labrobfail_supervisor.protocol.labware import CONTAINERS, LabwareKind
from labrobfail_supervisor.protocol.shapes import mouth_radius_m
from labrobfail_supervisor.protocol.steps import Step

SURE, CLEAR, LIKELY, FAINT = 0.9, 0.8, 0.5, 0.2
BARE_LEVELS, RIM_LEVELS = 13.5, 6.0
"""A rim's contrast: in both views together to be bare, and in one to be in sight there."""
SHAFT_LEVELS, TOOL_CHANCES = 22.0, 1.5
"""Either is enough to show a rod in the receiver, and shares of the two add up."""
SPREAD_M, STANDING_M, HELD_M = 0.005, 0.009, 0.015
"""From a line of sight to its landmark: as a rule, and at most for what stands or is held."""
IN_LINE_M, NEARLY_IN_LINE_M = 0.004, 0.007
MOVED_M, ASIDE_M, CROWDED_M = 0.06, 0.025, 0.015
LEANING_RAD, LEAST_LEAN = 0.2, 0.025
"""As the network has it, which is about half of the truth; and in picture widths."""
_TOPS = (
    LandmarkKind.MOUTH,
    LandmarkKind.KNOB,
    LandmarkKind.PAD,
    LandmarkKind.HOLE,
    LandmarkKind.PLATE,
    LandmarkKind.FALLEN,
)
"""Not lower ends, as that of what the hand holds is often seen out of its place."""
_ABOVE_MOUTH_M = np.arange(0.0, 0.12, 0.005)


def _is_bare(levels: Array) -> bool:
    """By the two best views. One alone needs half as much."""
    return bool(np.sort(levels)[-2:].mean() > BARE_LEVELS / 2)


class Evidence:
    def __init__(self, bench: BenchState, seen: Keypoints, pictures: Mapping[int, Pixels]) -> None:
        """`pictures` are those of the fixed views that have been placed, by their numbers."""
        self._bench, self._geometry = bench, bench.geometry
        self._seen, self._pictures = seen, pictures
        self._fixed, self._wrist = np.array(list(pictures), np.intp), bench.geometry.wrist

    def lacking(self, step: Step, found: bool, our_grasp: bool) -> str:
        """Return what the frames fail to show for the step, or nothing.

        `found` says whether the filter has matched what the step aims at in these frames.
        """
        bench, name = self._bench, tolerances.aimed_at(step)
        if not self._pictures:
            return "it has no fixed camera to see the labware with"
        if step.skill in LOADED and not self._in_hand(step.object, our_grasp):
            return f"it cannot see {step.object} upright in the hand"
        if not name:
            return ""
        owner = bench.names.index(name)
        if bench.items[owner].kind not in CONTAINERS or owner in bench.carried:
            return "" if found else f"it cannot see {name}"
        if not self._stands(owner, bench.base_m(owner)):
            return f"it cannot see {name} standing upright with its mouth clear"
        obstructed = self._obstructed(owner) or (step.skill == "pour" and self._holds_rod(owner))
        return f"something is in the way above {name}" if obstructed else ""

    def shows_rim(self, name: str) -> bool:
        owner = self._bench.names.index(name)
        _, (_, mouth_m) = self._bench.landmarks_m(owner)
        return bool(self._pictures) and _is_bare(self._rim_levels(owner, mouth_m))

    def shows_an_end(self, name: str) -> bool:
        """Return whether any view shows a vessel's base or mouth. Fainter keypoints are guesses."""
        ends = self._bench.landmarks_m(self._bench.names.index(name))
        return any(self._chances(self._seen, *end, HELD_M).max() > FAINT for end in ends)

    def moved_m(self, owner: int) -> Array | None:
        """Return how far a vessel stands from where it was last seen, if that is plain to see."""
        bench, geometry = self._bench, self._geometry
        base_m, seen = bench.base_m(owner), self._unexplained(owner)
        ends = bench.landmarks_m(owner)
        offsets_m = np.concatenate(
            [
                geometry.on_level(seen.view[rows], seen.place[rows], point_m[2]) - base_m[:2]
                for mark, point_m in ends
                for rows in [(seen.mark == mark) & np.isin(seen.view, self._fixed)]
            ]
        )
        # Any further, and it could be a neighbour that has moved.
        gaps_m = [
            np.hypot(*(bench.base_m(other) - base_m)[:2]) / 2
            for other, item in enumerate(bench.items)
            if item.kind in CONTAINERS and other != owner and other not in bench.carried
        ]
        offsets_m = offsets_m[np.hypot(*offsets_m.T) < min([MOVED_M, *gaps_m])]
        tries_m = np.vstack([np.zeros(2), ((offsets_m[:, None] + offsets_m) / 2).reshape(-1, 2)])
        tries_m = np.pad(tries_m, [(0, 0), (0, 1)])
        support = np.zeros(len(tries_m))
        for mark, point_m in ends:
            for view in self._fixed:
                own = seen[(seen.mark == mark) & (seen.view == view)]
                misses_m = geometry.misses_m(own.view, own.place, point_m + tries_m)
                worths = own.chance * np.exp(-((misses_m / SPREAD_M) ** 2) / 2)
                support += worths.max(axis=1, initial=0.0)
        best_m = tries_m[support.argmax()]
        plain = support.max() > max(support[0] + 1, min(len(self._fixed), 2)) and self._stands(
            owner, base_m + best_m
        )
        return best_m[:2] if plain else None

    def _framed(self, point_m: Array) -> NDArray[np.bool_]:
        return self._geometry.framed(point_m)[np.isin(self._geometry.fixed, self._fixed)]

    def _rim_levels(self, owner: int, mouth_m: Array) -> Array:
        item, geometry = self._bench.items[owner], self._geometry
        contrasts = [
            rim_contrast(geometry, view, pixels, item, mouth_m)
            for view, pixels in self._pictures.items()
        ]
        return np.where(self._framed(mouth_m), contrasts, 0.0)

    def _stands(self, owner: int, base_m: Array) -> bool:
        """Its rim is bare, and its mouth shows in each view that is free to show it."""
        seen = self._unexplained(owner)
        mouth_m = base_m + self._bench.as_seen(owner).height_m * UP
        levels = self._rim_levels(owner, mouth_m)
        # One line of sight would also fit a mouth that is lower and further off.
        based = (
            self._chances(seen, LandmarkKind.BASE, base_m, STANDING_M)[self._fixed].max() > LIKELY
        )
        mouths = self._chances(seen, LandmarkKind.MOUTH, mouth_m, STANDING_M)[self._fixed] > LIKELY
        mouths |= levels > (RIM_LEVELS / 2 if based else RIM_LEVELS)
        free = self._framed(mouth_m) & ~self._crowded(owner, mouth_m)
        free |= self._chances(seen, LandmarkKind.MOUTH, mouth_m, ASIDE_M)[self._fixed] > CLEAR
        return bool(_is_bare(levels) and mouths[free].all() and (mouths.all() or based))

    def _in_hand(self, name: str, our_grasp: bool) -> bool:
        """The fingers may hide either end from both fixed views, but not both ends."""
        bench, seen = self._bench, self._seen
        if bench.held != (owner := bench.names.index(name)):
            return False
        ends = bench.landmarks_m(owner)
        sighted = any(self._chances(seen, *end, HELD_M)[self._fixed].max() > LIKELY for end in ends)
        if sighted and self._in_line(owner, IN_LINE_M):
            return True
        # Of any grasp but the skills', it is less well known where the vessel lies in the fingers.
        within_m, plainly = (HELD_M, CLEAR) if our_grasp else (2 * HELD_M, LIKELY)
        for mark, point_m in ends:
            chances = self._chances(seen, mark, point_m, within_m)
            upper = mark in (LandmarkKind.MOUTH, LandmarkKind.KNOB)
            # With the lower end in a fixed view, an exact sight from the wrist will do for the top.
            exact = self._chances(seen, mark, point_m, IN_LINE_M)[self._geometry.rides] > SURE
            top = upper and self._framed(point_m).any() and not (sighted and exact.any())
            if (chances[self._fixed] if top else chances).max() < LIKELY:
                return False
        if not our_grasp and self._in_line(owner, NEARLY_IN_LINE_M):
            return True
        # The network reports only the skills' grasps, so a plain sight of both ends does too.
        plain = all(
            self._chances(seen, *end, within_m)[self._fixed].min() > plainly for end in ends
        )
        plain = (plain and len(ends) > 1) or self._in_line(owner, NEARLY_IN_LINE_M)
        grip = seen.best_chance(LandmarkKind.GRIP, self._wrist)
        # A lean makes the skills' grasp look odd too, so then less of it is let pass.
        most = (0.55 if grip <= SURE else 0.72) if our_grasp else 1.0
        upright = all(self._lean(owner, view) < most for view in self._fixed)
        return upright and (plain or grip > LIKELY)

    def _in_line(self, owner: int, within_m: float) -> bool:
        """The wrist camera looks down through a vessel, and so sees best whether its ends agree."""
        return (
            self._wrist >= 0
            and self._bench.items[owner].kind in CONTAINERS
            and all(
                self._chances(self._seen, *end, within_m)[self._wrist] > LIKELY
                for end in self._bench.landmarks_m(owner)
            )
        )

    def _lean(self, owner: int, view: int) -> float:
        """How far its two ends are off to different sides, where 1 is a plain lean.

        The network is too unsure of its length for that to tell anything.
        """
        geometry, seen, gaps = self._geometry, self._unexplained(owner), []
        ends = self._bench.landmarks_m(owner)
        expected = geometry.in_picture(np.full(len(ends), view), np.array([m for _, m in ends]))
        for (mark, point_m), place in zip(ends, expected, strict=True):
            own = seen[(seen.view == view) & (seen.mark == mark) & (seen.chance > LIKELY)]
            misses_m = geometry.misses_m(own.view, own.place, point_m[None])[0]
            if len(ends) < 2 or misses_m.min(initial=np.inf) > MOVED_M:
                return 0.0
            gaps.append(complex(*own.place[misses_m.argmin()] - place))
        along = complex(*expected[1] - expected[0])
        return abs(((gaps[1] - gaps[0]) / along).imag) / max(LEANING_RAD, LEAST_LEAN / abs(along))

    def _obstructed(self, owner: int) -> bool:
        """Two views show the top of something else at one place above the mouth."""
        item, seen = self._bench.as_seen(owner), self._unexplained(None)
        seen = seen[(seen.chance > LIKELY) & np.isin(seen.mark, _TOPS)]
        base_m = self._bench.base_m(owner)
        # The network may take a narrow mouth for the hole of a stand.
        mouth_m = base_m + item.height_m * UP
        [misses_m] = self._geometry.misses_m(seen.view, seen.place, mouth_m[None])
        seen = seen[(seen.mark != LandmarkKind.HOLE) | (misses_m > STANDING_M)]
        seen = seen[np.isin(seen.view, self._fixed)]
        alike = (seen.mark[:, None] == seen.mark) & (seen.view[:, None] < seen.view)
        for height_m in base_m[2] + item.height_m + _ABOVE_MOUTH_M if alike.any() else ():
            spots_m = self._geometry.on_level(seen.view, seen.place, height_m)
            over = np.hypot(*(spots_m - base_m[:2]).T) < mouth_radius_m(item) + SPREAD_M
            agree = np.linalg.norm(spots_m[:, None] - spots_m, axis=2) < STANDING_M
            if (alike & agree & over[:, None]).any():
                return True
        return False

    def _holds_rod(self, owner: int) -> bool:
        """Neither the line of its shaft nor the network's sight of its ends is sure alone."""
        item, base_m = self._bench.as_seen(owner), self._bench.base_m(owner)
        seen, radius_m = self._unexplained(None), mouth_radius_m(item)
        mouth_m = base_m + item.height_m * UP
        inside_m = base_m + np.arange(0.0, item.height_m / 2, 0.005)[:, None] * UP
        above_m = mouth_m + np.arange(0.03, 0.1, 0.005)[:, None] * UP
        chances = self._chances(seen, LandmarkKind.POINT, inside_m, 0.8 * radius_m)[
            self._fixed
        ].sum()
        # Its top counts once, as the network may take the source for one in both views.
        chances += self._chances(seen, LandmarkKind.KNOB, above_m, 0.8 * radius_m)[
            self._fixed
        ].max()
        levels = shaft_contrast(self._geometry, self._pictures, mouth_m, radius_m)
        return bool(levels / SHAFT_LEVELS + chances / TOOL_CHANCES > 1)

    def _chances(self, seen: Keypoints, mark: LandmarkKind, at_m: Array, within_m: float) -> Array:
        """For each view, that it shows the mark at the point, or at one of several."""
        seen, chances = seen[seen.mark == mark], np.zeros(len(self._geometry.rides))
        misses_m = self._geometry.misses_m(seen.view, seen.place, np.atleast_2d(at_m))
        near = (misses_m < within_m).any(axis=0)
        np.maximum.at(chances, seen.view[near], seen.chance[near])
        return chances

    def _unexplained(self, but: int | None) -> Keypoints:
        """The keypoints that are of no known labware, unless of `but`."""
        bench, seen = self._bench, self._seen
        marks = [(o, *each) for o in range(len(bench.names)) for each in bench.landmarks_m(o)]
        owners, kinds, points_m = map(np.array, zip(*marks, strict=True))
        misses_m = self._geometry.misses_m(seen.view, seen.place, points_m)
        misses_m[kinds[:, None] != seen.mark] = np.inf
        return seen[(misses_m.min(axis=0) > HELD_M) | (owners[misses_m.argmin(axis=0)] == but)]

    def _crowded(self, owner: int, point_m: Array) -> NDArray[np.bool_]:
        """For each fixed view, whether other labware stands in line with the point."""
        bench, crowded = self._bench, np.zeros(len(self._fixed), bool)
        places = self._geometry.in_picture(self._fixed, np.tile(point_m, (len(self._fixed), 1)))
        for other, item in enumerate(bench.items):
            beneath = other == bench.holders.get(owner)
            flat = item.kind is LabwareKind.PAD
            if other == owner or other in bench.carried or beneath or flat:
                continue
            axis_m = bench.base_m(other) + np.linspace(0, item.height_m, 8)[:, None] * UP
            misses_m = self._geometry.misses_m(self._fixed, places, axis_m).min(axis=0)
            crowded |= misses_m < item.diameter_m / 2 + CROWDED_M
        return crowded
