"""Estimates where the hand and the labware are, from each frame set's keypoints."""

from dataclasses import dataclass

import numpy as np

from labrobfail_supervisor.cameras.frames import FrameSet
from labrobfail_supervisor.detectors.reflex.bench_state import BenchState
from labrobfail_supervisor.detectors.reflex.evidence import Evidence
from labrobfail_supervisor.detectors.reflex.kalman import (
    HAND,
    LABWARE,
    WRIST_VIEW,
    Indices,
    Points,
    Projection,
    turn_vector,
)
from labrobfail_supervisor.detectors.reflex.keypoints import SIZE, Keypoints
from labrobfail_supervisor.detectors.reflex.landmarks import LandmarkKind
from labrobfail_supervisor.detectors.reflex.search import (
    SAME_PLACE_M,
    alike,
    search_camera,
    search_labware,
)
from labrobfail_supervisor.execution import panda
from labrobfail_supervisor.execution.pose import Array
from labrobfail_supervisor.execution.world_model import WorldModel
from labrobfail_supervisor.protocol import fixtures
from labrobfail_supervisor.protocol.labware import CONTAINERS
from labrobfail_supervisor.protocol.shapes import grip_radius_m

GATE = 12.0
"""The largest squared distance, in spreads, at which a keypoint matches a landmark."""
LEAST_SPREAD = 0.35 / SIZE
LOST_S = 0.7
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
    """Joints, and how far the tip may have gone between them and the pictures."""

    joints: Array
    sigma_m: float


class StateEstimator:
    """Matches keypoints to landmarks, and updates the pose filter and the bench's state.

    Attributes:
        found_s: When each labware was last seen where it is thought to be.
        recognised_s: When each view last showed what was expected of it.
    """

    def __init__(self, world: WorldModel) -> None:
        self.bench = BenchState(world)
        self.geometry = self.bench.geometry
        self.found_s = np.full(len(self.bench.names), -np.inf)
        self.recognised_s = np.full(3, -np.inf)
        self.gripping = False
        self._written_m = self.geometry.labware_m.copy()
        self._unanchored = set(self.bench.groups)
        self._time_s: float | None = None
        self._velocity_m_s = np.zeros(3)
        self.geometry.positions_m[HAND], self.geometry.axes[HAND] = panda.tip_frame(panda.HOME)
        self.geometry.forget(6 * HAND, _HAND_RATES)
        for group in self.bench.groups.values():
            self.geometry.loosen(group, 0.012)

    @property
    def hand_sigma_m(self) -> float:
        return _hand_sigma_m(self.geometry.covariance)

    @property
    def labware_sigmas_m(self) -> Array:
        variances = self.geometry.covariance.diagonal()[LABWARE:].reshape(-1, 2)
        return np.asarray(np.sqrt(variances.max(axis=1)))

    def update(self, seen: Keypoints, time_s: float, arm: ArmReading | None, holding: str) -> None:
        geometry, first = self.geometry, self._time_s is None
        elapsed_s = 0.0 if self._time_s is None else min(max(time_s - self._time_s, 1e-3), 1.0)
        self._time_s, before_m = time_s, geometry.positions_m[HAND].copy()
        self._predict(elapsed_s, arm)
        seen = self._without_load(seen)
        spreads = np.hypot(1.6 * seen.spread / seen.chance, LEAST_SPREAD)
        if first and arm:
            self._search_labware(seen, time_s, [WRIST_VIEW])
        for view in np.flatnonzero(self.recognised_s[:WRIST_VIEW] < time_s - LOST_S):
            search_camera(self.bench, int(view), seen, spreads, self.hand_sigma_m < 0.02)
        rough = (
            self._follow_hand(seen, spreads) if self.hand_sigma_m > 0.005 else geometry.covariance
        )
        self._search_labware(seen, time_s, [0, 1, WRIST_VIEW][: 2 + (_hand_sigma_m(rough) < 0.01)])
        points, matches, projected = self._match(seen, spreads, rough)
        geometry.covariance = geometry.fit(
            points, seen.place[matches], spreads[matches], [6, 2], projected=projected
        )
        self._note_matches(points, seen.chance[matches], seen, time_s)
        if not first:
            self._velocity_m_s = (geometry.positions_m[HAND] - before_m) / elapsed_s
        self._anchor_labware()
        self._note_grip(seen, holding, exact=arm is not None)
        self._note_furniture(seen)

    def _predict(self, elapsed_s: float, arm: ArmReading | None) -> None:
        geometry = self.geometry
        if arm:
            geometry.positions_m[HAND], geometry.axes[HAND] = panda.tip_frame(arm.joints)
            geometry.finger_m = arm.joints[panda.FINGER]
            geometry.forget(6 * HAND, (arm.sigma_m + 0.0004) * np.array([1] * 3 + [4] * 3 + [1]))
        else:
            sure = self.hand_sigma_m < 0.01
            geometry.positions_m[HAND] += 0.6 * elapsed_s * self._velocity_m_s * sure
        drifts = np.full(len(geometry.covariance), _OWN_DRIFT_M**2 * elapsed_s)
        drifts[: 6 * HAND] = _CAMERA_DRIFT**2 * elapsed_s
        drifts[6 * HAND : LABWARE] = 0.0 if arm else (_HAND_RATES * elapsed_s) ** 2
        geometry.covariance += np.diag(drifts)
        for group in self.bench.groups.values():
            geometry.loosen(group, _GROUP_DRIFT_M * elapsed_s**0.5)

    def _without_load(self, seen: Keypoints) -> Keypoints:
        """The wrist camera would take what the hand holds for what stands beneath it."""
        for owner in self.bench.carried:
            for mark, point_m in self.bench.landmarks_m(owner):
                near = self.geometry.misses_m(seen.view, seen.place, point_m[None])[0] < LOAD_M
                seen = seen[~(near & (seen.view == WRIST_VIEW) & (seen.mark == mark))]
        return seen

    def relocate(self, name: str, seen: Keypoints, frames: FrameSet) -> None:
        """Follow a vessel that has just been moved, which the filter would be slow to believe."""
        bench, owner = self.bench, self.bench.names.index(name)
        if bench.items[owner].kind not in CONTAINERS or owner in bench.carried:
            return
        if (moved_m := Evidence(bench, seen, frames).moved_m(owner)) is not None:
            self.geometry.labware_m[owner] += moved_m
            self.geometry.forget(LABWARE + 2 * owner, np.full(2, 0.0015))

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
            (group, 1.15 if np.isinf(self.found_s[group]).all() else 2.2)
            for group in self.bench.groups.values()
            if self.found_s[group].max() < time_s - LOST_S and not self.gripping
        ]
        search_labware(self.bench, lost, seen, views)

    def _match(
        self, seen: Keypoints, spreads: Array, rough: Array
    ) -> tuple[Points, Indices, Projection | None]:
        """Each landmark's nearest keypoint, if it is also that keypoint's nearest landmark."""
        points = self.bench.points
        if not len(seen.mark):
            return points[points.view < 0], seen.mark, None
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
        return points[good], nearest[good], (expected[good], slopes[good])

    def _note_matches(self, points: Points, chances: Array, seen: Keypoints, time_s: float) -> None:
        counts = np.bincount(points.owner[points.owner >= 0], minlength=len(self.found_s))
        self.found_s[counts >= 2] = time_s
        matched = np.bincount(points.view[chances > 0.5], minlength=3)
        offered = np.bincount(
            seen.view[(seen.chance > 0.7) & (seen.mark < LandmarkKind.GRIP)], minlength=3
        )
        recognised = matched >= np.maximum(0.4 * offered, 1)
        # The wrist always sees the fingers, unless what they hold hides them.
        fingers = (points.view == WRIST_VIEW) & (points.finger != 0) & (chances > 0.5)
        hidden = self.gripping and seen.best_chance(LandmarkKind.GRIP, WRIST_VIEW) > 0.3
        # Through a vessel that is held low, the network finds them but misplaces them.
        hidden |= self.gripping and seen.best_chance(LandmarkKind.FINGER_LEFT, WRIST_VIEW) > 0.5
        recognised[WRIST_VIEW] = fingers.any() or hidden
        self.recognised_s[recognised] = time_s

    def _anchor_labware(self) -> None:
        """Labware that is found in its place shows where the cameras are."""
        sigmas_m = self.labware_sigmas_m
        for root in [root for root in self._unanchored if sigmas_m[root] < 0.006]:
            self._unanchored.remove(root)
            misfit_m = (self._written_m - self.geometry.labware_m)[root]
            if np.hypot(*misfit_m) < SAME_PLACE_M:
                self.geometry.measure(LABWARE + 2 * root, misfit_m, 0.003)

    def expect_axes(self, axes: Array) -> None:
        """Pull the hand's orientation towards its step's, if it is already near that.

        The wrist camera can hardly tell a small turn from a shift, and this settles which it is.
        """
        misfit_rad = turn_vector(axes @ self.geometry.axes[HAND].T)
        if np.linalg.norm(misfit_rad) < UNTWISTED_RAD:
            self.geometry.measure(6 * HAND + 3, misfit_rad, 0.008)

    def _note_grip(self, seen: Keypoints, holding: str, exact: bool) -> None:
        bench = self.bench
        owner = bench.between_fingers(holding) if bench.held is None else bench.held
        chance = seen.best_chance(LandmarkKind.GRIP, WRIST_VIEW)
        gap_m = (
            np.inf if owner is None else self.geometry.finger_m - grip_radius_m(bench.items[owner])
        )
        fits = abs(gap_m) < ODD_GRIP_M
        likely = (fits or chance > 0.3) if self.gripping else chance > (0.3 if fits else 0.8)
        # The network knows only the skills' grasps.
        likely |= exact and fits and owner is not None and bench.names[owner] == holding
        shut = gap_m < -NO_GRIP_M and (exact or chance < 0.5 or not self.gripping)
        self.gripping = likely and not shut and gap_m < (NO_GRIP_M if self.gripping else ODD_GRIP_M)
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
                if np.linalg.norm(handle_m - self.geometry.positions_m[HAND]) < 0.03:
                    bench.note_handled(owner)
                found_m = self.geometry.on_level(
                    seen.view[handles], seen.place[handles], handle_m[2]
                )
                support.append(
                    seen.chance[handles] @ (np.hypot(*(found_m - handle_m[:2]).T) < 0.02)
                )
            if owner in bench.handled and support[1] > support[0] + 0.8:
                bench.flip(owner)


def _hand_sigma_m(covariance: Array) -> float:
    return float(np.sqrt(covariance.diagonal()[6 * HAND : 6 * HAND + 3].max()))
