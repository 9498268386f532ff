"""Estimates where the hand and the labware are, from each frame set's keypoints."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.detectors.reflex.bench_state import BenchState
from labrobfail_supervisor.detectors.reflex.camera_search import Matches, search_camera
from labrobfail_supervisor.detectors.reflex.evidence import Evidence
from labrobfail_supervisor.detectors.reflex.kalman import (
    FINGER,
    HAND,
    LAG,
    ON_HAND,
    Indices,
    Points,
    Projection,
    turn_vector,
)
from labrobfail_supervisor.detectors.reflex.keypoints import SIZE, Keypoints
from labrobfail_supervisor.detectors.reflex.labware_search import (
    SAME_PLACE_M,
    alike,
    search_labware,
)
from labrobfail_supervisor.detectors.reflex.landmarks import LandmarkKind
from labrobfail_supervisor.detectors.reflex.views import View, focal_of
from labrobfail_supervisor.execution import panda
from labrobfail_supervisor.execution.pose import Array
from labrobfail_supervisor.execution.world_model import WorldModel
from labrobfail_supervisor.protocol import fixtures
from labrobfail_supervisor.protocol.labware import CONTAINERS
from labrobfail_supervisor.protocol.shapes import grip_radius_m

GATE = 12.0
"""The largest squared distance, in spreads, at which a keypoint matches a landmark."""
LEAST_SPREAD = 0.35 / SIZE
RELIABLE = 0.7
"""The chance above which a keypoint is seldom an accident."""
REPEATED = 2.0
"""A fixed camera makes the same error in frame after frame, so in a cell that it has to calibrate
the filter takes its spreads to be this much wider, and what stands to drift this much less.

With fewer than three cameras it would then match keypoints to the wrong landmarks.
"""
LOST_S, SEARCH_PERIOD_S = 0.7, 0.25
LEAST_MERIT, SURE_MERIT = 2.8, 5.0
"""How many keypoints' worth must agree on a camera's pose, and to overrule one that is given."""
SURE_RAD = 0.012
# The spreads of labware's true size, of the joint states' lag, and of what the lag leaves over.
OFF_SIZE, LAG_S, UNEVEN_S = 0.055, 0.04, 0.012
KINEMATIC_ERROR_M = 0.001
UNTWISTED_RAD = 0.15
LOAD_M = 0.008
ODD_GRIP_M, NO_GRIP_M = 0.003, 0.009
"""How far the fingers are from the labware's sides: when a grip is in doubt, and when gone."""
# What each may change by in a second's random walk.
_CAMERA_DRIFT, _GROUP_DRIFT_M, _OWN_DRIFT_M = 0.0003, 0.0008, 0.0004
# How fast the hand's position, its turn and a finger may depart from their course.
_HAND_RATES = np.array([0.2] * 3 + [0.5] * 3 + [0.08])


@dataclass(frozen=True)
class ArmReading:
    """Joints, how fast the hand and a finger move, and how far they may be from the pictures."""

    joints: Array
    sigma_m: float = 0.0
    rates: Array = field(default_factory=lambda: np.zeros(LAG))


class StateEstimator:
    """Matches keypoints to landmarks, and updates the pose filter and the bench's state.

    With no joint states, too little is known to calibrate a cell. It is then taken to be
    `as_built`, with the simulator's own lenses and wrist mount, and with labware to size.

    Attributes:
        found_s: When each labware was last seen where it is thought to be.
        recognised_s: When each view last showed what was expected of it.
        placed: Whether each camera's pose is given or has been found.
    """

    def __init__(self, world: WorldModel, views: Sequence[View], as_built: bool) -> None:
        self.bench, self.views = BenchState(world, views), views
        self.geometry = geometry = self.bench.geometry
        self.found_s = np.full(len(self.bench.names), -np.inf)
        self.recognised_s = np.full(len(views), -np.inf)
        self.placed = np.zeros(len(views), bool)
        self.gripping = False
        self._as_built, self._searched_s = as_built, self.recognised_s.copy()
        self._repeated = 1.0 if as_built or len(views) < 3 else REPEATED
        self._written_m = geometry.labware_m.copy()
        self._unanchored = set(self.bench.groups)
        self._time_s: float | None = None
        self._velocity_m_s = np.zeros(3)
        geometry.tip_m, geometry.tip_axes = panda.tip_frame(panda.HOME)
        geometry.forget(HAND, np.append(_HAND_RATES, LAG_S))
        for number, view in enumerate(views):
            if guess := view.first_guess(as_built):
                geometry.mount(number, *guess)
                self.placed[number] = True
            elif usual := view.usual:
                focal = np.full(2, focal_of(usual.view_deg))
                geometry.mount(number, view.pinhole(usual.position_m, usual.axes, focal), np.eye(7))
        for owner, item in enumerate(self.bench.items):
            if item.kind in CONTAINERS and not as_built:
                geometry.forget(
                    geometry.labware_row(owner) + 2, np.array([OFF_SIZE * item.height_m])
                )
        for group in self.bench.groups.values():
            geometry.loosen(group, 0.012)

    @property
    def hand_sigma_m(self) -> float:
        return _hand_sigma_m(self.geometry.covariance)

    def update(
        self,
        seen: Keypoints,
        pictures: Sequence[Pixels | None],
        time_s: float,
        arm: ArmReading | None,
        holding: str,
    ) -> None:
        geometry, first = self.geometry, self._time_s is None
        elapsed_s = 0.0 if self._time_s is None else min(max(time_s - self._time_s, 1e-3), 1.0)
        self._time_s, before_m = time_s, geometry.tip_m.copy()
        self._predict(elapsed_s, arm)
        seen = self._without_load(seen)
        if first and arm and self._as_built:
            self._search_labware(seen, time_s, [geometry.wrist])
        for view in geometry.fixed[self.recognised_s[geometry.fixed] < time_s - LOST_S]:
            if (pixels := pictures[view]) is not None:
                self._search_camera(view, seen, pixels.shape[1] / pixels.shape[0], time_s)
        self._note_unplaced(seen, time_s)
        seen = seen[self.placed[seen.view]]
        spreads = _spreads(seen) * np.where(geometry.rides[seen.view], 1.0, self._repeated)
        rough = (
            self._follow_hand(seen, spreads) if self.hand_sigma_m > 0.005 else geometry.covariance
        )
        usable = self.placed & (
            ~geometry.rides | (_hand_sigma_m(rough) < 0.01 and self._wrist_sure)
        )
        self._search_labware(seen, time_s, np.flatnonzero(usable).tolist())
        points, matches, sure, projected = self._match(seen, spreads, rough)
        used = matches[sure]
        geometry.covariance = geometry.fit(
            points[sure], seen.place[used], spreads[used], [6, 2], projected=projected
        )
        self._note_matches(points, seen.chance[matches], seen, time_s)
        if not first:
            self._velocity_m_s = (geometry.tip_m - before_m) / elapsed_s
        self._anchor_labware()
        self._note_grip(seen, holding, exact=arm is not None)
        self._note_furniture(seen)

    def fixed_pictures(self, pictures: Sequence[Pixels | None]) -> dict[int, Pixels]:
        """Return the pictures of the fixed cameras that have been placed, by their numbers."""
        placed = (int(view) for view in self.geometry.fixed if self.placed[view])
        return {view: pixels for view in placed if (pixels := pictures[view]) is not None}

    @property
    def _wrist_sure(self) -> bool:
        first = self.geometry.camera_row(self.geometry.wrist) + 3
        return bool(self.geometry.covariance.diagonal()[first : first + 3].max() < SURE_RAD**2)

    def _predict(self, elapsed_s: float, arm: ArmReading | None) -> None:
        geometry = self.geometry
        if arm:
            geometry.finger_m = arm.joints[panda.FINGER]
            least_m = 0.0004 if self._as_built else KINEMATIC_ERROR_M
            sigma_m = arm.sigma_m + least_m + UNEVEN_S * np.linalg.norm(arm.rates[:3])
            spreads = sigma_m * np.array([1] * 3 + [4] * 3 + [1])
            geometry.place_hand(*panda.tip_frame(arm.joints), arm.rates, spreads)
        else:
            sure = self.hand_sigma_m < 0.01
            geometry.tip_m = geometry.tip_m + 0.6 * elapsed_s * self._velocity_m_s * sure
        drifted_s = elapsed_s / self._repeated**2
        drifts = np.full(len(geometry.covariance), _CAMERA_DRIFT**2 * drifted_s)
        drifts[:LAG] = 0.0 if arm else (_HAND_RATES * elapsed_s) ** 2
        for view in np.flatnonzero(geometry.rides).tolist() if self._as_built else ():
            drifts[geometry.camera_row(view) : geometry.camera_row(view + 1)] = 0.0
        own = np.array([_OWN_DRIFT_M, _OWN_DRIFT_M, 0.0]) ** 2 * drifted_s
        drifts[geometry.labware_row(0) :] = np.tile(own, len(self.found_s))
        geometry.covariance += np.diag(drifts)
        for group in self.bench.groups.values():
            geometry.loosen(group, _GROUP_DRIFT_M * drifted_s**0.5)

    def _search_camera(self, view: int, seen: Keypoints, aspect: float, time_s: float) -> None:
        """One that has been placed is moved only if that explains plainly more."""
        geometry, points, own = self.geometry, self.bench.points, self.views[view]
        as_built = self._as_built and own.usual is not None and not own.given.pose
        visible = (points.owner != ON_HAND) | (self.hand_sigma_m < 0.02)
        rows, columns = np.nonzero(alike(points, seen) & (visible & (points.view == view))[:, None])
        if not len(rows) or (not as_built and time_s - self._searched_s[view] < SEARCH_PERIOD_S):
            return
        self._searched_s[view], points = time_s, points[rows]
        matches = Matches(
            geometry.in_base_m(points), seen.place[columns], seen.chance[columns], columns
        )
        found = search_camera(own, matches, aspect, as_built)
        least = matches.support(geometry.pinhole(view)) + 1 if self.placed[view] else 0.0
        if own.given.pose and np.isinf(self.recognised_s[view]):
            least = np.inf if found is None or found.merit < SURE_MERIT else least
        if found is None or not (as_built or found.merit > max(least, LEAST_MERIT)):
            return
        geometry.mount(
            view, found.camera, own.covariance_as_found(found.camera, found.at_m, as_built)
        )
        near, self.placed[view] = found.explained, True
        geometry.fit(points[near], matches.places[near], 2 * _spreads(seen)[columns[near]], [9, 3])

    def _note_unplaced(self, seen: Keypoints, time_s: float) -> None:
        """A camera may show too little to be placed until the arm has moved into its picture."""
        shown = np.bincount(seen.view[seen.chance > RELIABLE], minlength=len(self.placed)) > 0
        if self.placed[self.geometry.fixed].any():
            self.recognised_s[~self.placed & shown] = time_s - LOST_S

    def _without_load(self, seen: Keypoints) -> Keypoints:
        """The wrist camera would take what the hand holds for what stands beneath it."""
        for owner in self.bench.carried:
            for mark, point_m in self.bench.landmarks_m(owner):
                near = self.geometry.misses_m(seen.view, seen.place, point_m[None])[0] < LOAD_M
                seen = seen[~(near & self.geometry.rides[seen.view] & (seen.mark == mark))]
        return seen

    def relocate(self, name: str, seen: Keypoints, pictures: Sequence[Pixels | None]) -> None:
        """Follow a vessel that has just been moved, which the filter would be slow to believe."""
        bench, owner = self.bench, self.bench.names.index(name)
        if bench.items[owner].kind not in CONTAINERS or owner in bench.carried:
            return
        fixed = self.fixed_pictures(pictures)
        if fixed and (moved_m := Evidence(bench, seen, fixed).moved_m(owner)) is not None:
            self.geometry.labware_m[owner] += moved_m
            self.geometry.forget(self.geometry.labware_row(owner), np.full(2, 0.0015))

    def _follow_hand(self, seen: Keypoints, spreads: Array) -> Array:
        """Put the hand roughly in place, and give the covariance of that.

        Its own landmarks are one of a kind, so they are found however far it has gone.
        """
        points = self.bench.points
        points = points[points.mark <= LandmarkKind.FLANGE]
        chances = alike(points, seen) * seen.chance
        found = chances.max(axis=1, initial=0.0) > 0.6
        matches = chances.argmax(axis=1)[found] if found.any() else seen.mark[:0]
        return self.geometry.fit(
            points[found], seen.place[matches], spreads[matches], [100, 5], True
        )

    def _search_labware(self, seen: Keypoints, time_s: float, views: list[int]) -> None:
        """Not while the hand holds any, which would be taken for it."""
        lost = [
            (group, 1.15 if np.isinf(self.found_s[group]).all() else min(2.2, 1.4 * len(views)))
            for group in self.bench.groups.values()
            if self.found_s[group].max() < time_s - LOST_S and not self.gripping
        ]
        search_labware(self.bench, lost, seen, views)

    def _match(
        self, seen: Keypoints, spreads: Array, rough: Array
    ) -> tuple[Points, Indices, NDArray[np.bool_], Projection | None]:
        """Each landmark's nearest keypoint, if it is also that keypoint's nearest landmark.

        A match is sure if the keypoint could be no other's, and only the sure ones are projected. A
        rack's holes and tubes look alike, and one wrong match would misplace the cameras.
        """
        points = self.bench.points
        if not len(seen.mark):
            return points[points.view < 0], seen.mark, seen.mark < 0, None
        expected, slopes = self.geometry.project(points)
        doubts = slopes @ rough @ slopes.transpose(0, 2, 1)
        rows, columns = np.nonzero(alike(points, seen))
        right, down = (seen.place[columns] - expected[rows]).T
        noise = spreads[columns] ** 2 + (0.8 / SIZE) ** 2
        wide, high = doubts[rows, 0, 0] + noise, doubts[rows, 1, 1] + noise
        skew = doubts[rows, 0, 1]
        distances = np.full((len(expected), len(seen.mark)), np.inf)
        distances[rows, columns] = (high * right**2 - 2 * skew * right * down + wide * down**2) / (
            wide * high - skew**2
        )
        distances[np.abs(expected - 0.5).max(axis=1) > 0.6] = np.inf
        nearest, rows = distances.argmin(axis=1), np.arange(len(expected))
        good = (distances[rows, nearest] < GATE) & (distances.argmin(axis=0)[nearest] == rows)
        sure = good & ((distances < GATE).sum(axis=0)[nearest] == 1)
        return points[good], nearest[good], sure[good], (expected[sure], slopes[sure])

    def _note_matches(self, points: Points, chances: Array, seen: Keypoints, time_s: float) -> None:
        counts = np.bincount(points.owner[points.owner >= 0], minlength=len(self.found_s))
        self.found_s[counts >= 2] = time_s
        views, wrist = len(self.views), self.geometry.wrist
        matched = np.bincount(points.view[chances > 0.5], minlength=views)
        # Any picture may have a faint keypoint where a landmark should be.
        clear = np.bincount(points.view[chances > RELIABLE], minlength=views) > 0
        recognised = clear & (matched >= 0.4 * self._clear_counts(seen))
        # The wrist always sees the fingers, unless what they hold hides them.
        fingers = (points.view == wrist) & (points.finger != 0) & (chances > 0.5)
        hidden = self.gripping and seen.best_chance(LandmarkKind.GRIP, wrist) > 0.3
        # Through a vessel that is held low, the network finds them but misplaces them.
        hidden |= self.gripping and seen.best_chance(LandmarkKind.FINGER_LEFT, wrist) > 0.5
        hidden |= self.gripping and self._wrist_covered(seen)
        if wrist >= 0:
            recognised[wrist] = fingers.any() or hidden
        self.recognised_s[recognised] = time_s

    def _clear_counts(self, seen: Keypoints) -> Indices:
        clear = (seen.chance > RELIABLE) & (seen.mark < LandmarkKind.GRIP)
        return np.bincount(seen.view[clear], minlength=len(self.views))

    def _wrist_covered(self, seen: Keypoints) -> bool:
        """An opaque load, such as a bottle's cap, may fill the view and hide the grip."""
        wrist = self.geometry.wrist
        return bool(wrist >= 0 and self._clear_counts(seen)[wrist] == 0)

    def _anchor_labware(self) -> None:
        """Labware that is found in its place shows where the cameras are."""
        sigmas_m = self.geometry.labware_sigmas_m
        for root in [root for root in self._unanchored if sigmas_m[root] < 0.006]:
            self._unanchored.remove(root)
            misfit_m = (self._written_m - self.geometry.labware_m)[root]
            if np.hypot(*misfit_m) < SAME_PLACE_M:
                self.geometry.measure(self.geometry.labware_row(root), misfit_m, 0.003)

    def expect_axes(self, axes: Array) -> None:
        """Pull the hand's orientation towards its step's, if it is already near that.

        The wrist camera can hardly tell a small turn from a shift, and this settles which it is.
        """
        misfit_rad = turn_vector(axes @ self.geometry.tip_axes.T)
        if np.linalg.norm(misfit_rad) < UNTWISTED_RAD:
            self.geometry.measure(HAND + 3, misfit_rad, 0.008)

    def _note_grip(self, seen: Keypoints, holding: str, exact: bool) -> None:
        bench = self.bench
        owner = bench.between_fingers(holding) if bench.held is None else bench.held
        chance = seen.best_chance(LandmarkKind.GRIP, self.geometry.wrist)
        radius_m = 0.0 if owner is None else grip_radius_m(bench.items[owner])
        gap_m = self.geometry.finger_m - radius_m if radius_m else np.inf
        odd_m = max(ODD_GRIP_M, 0.0 if self._as_built else 0.001 + 2 * OFF_SIZE * radius_m)
        fits = abs(gap_m) < odd_m
        likely = (fits or chance > 0.3) if self.gripping else chance > (0.3 if fits else 0.8)
        # The network knows only the skills' grasps.
        likely |= exact and fits and owner is not None and bench.names[owner] == holding
        # From the fixed views alone, the fingers' gap is known only roughly.
        likely |= (fits or (self.gripping and not exact)) and self._wrist_covered(seen)
        doubt_m = 0.0 if exact else 3 * self.geometry.covariance[FINGER, FINGER] ** 0.5
        shut = gap_m < -max(NO_GRIP_M, doubt_m) and (exact or chance < 0.5 or not self.gripping)
        self.gripping = likely and not shut and gap_m < (NO_GRIP_M if self.gripping else odd_m)
        if not self.gripping:
            bench.let_go()
        elif bench.held is None and owner is not None:
            bench.take(owner)
            self._unanchored -= set(bench.carried)

    def _note_furniture(self, seen: Keypoints) -> None:
        bench, handles = self.bench, seen.mark == LandmarkKind.HANDLE
        for owner in bench.furniture:
            is_open, support = owner in bench.opened, []
            for openness in (is_open, not is_open):
                handle_m = bench.point_m(owner, fixtures.handle_m(bench.items[owner], openness))
                if np.linalg.norm(handle_m - self.geometry.tip_m) < 0.03:
                    bench.note_handled(owner)
                found_m = self.geometry.on_level(
                    seen.view[handles], seen.place[handles], handle_m[2]
                )
                support.append(
                    seen.chance[handles] @ (np.hypot(*(found_m - handle_m[:2]).T) < 0.02)
                )
            if owner in bench.handled and support[1] > support[0] + 0.8:
                bench.flip(owner)


def _spreads(seen: Keypoints) -> Array:
    return np.asarray(np.hypot(1.6 * seen.spread / seen.chance, LEAST_SPREAD))


def _hand_sigma_m(covariance: Array) -> float:
    return float(np.sqrt(covariance.diagonal()[HAND : HAND + 3].max()))
