"""A Kalman filter on the poses of the cameras and the hand, and on where labware stands.

The fixed cameras need no calibration: they are placed by what they see. Its state is, in order,
each fixed camera's position and turn, the hand's, one finger's travel, and each labware's x and y.
"""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from labrobfail_supervisor.cameras.sim_mounts import WRIST, Mount
from labrobfail_supervisor.execution.pose import UP, Array

HAND = WRIST_VIEW = 2
"""The third of the rigid bodies is the hand, and the third view is from it."""
FIXED = np.arange(WRIST_VIEW)
MARGIN = 0.03
"""Nearer than this to a picture's edge, too little of a thing shows."""
FINGER, LABWARE = 18, 19
ON_HAND, ON_NOTHING = -1, -2
FLANGE_TO_TIP_M = 0.1034
_NEXT, _LAST = np.array([1, 2, 0]), np.array([2, 0, 1])

Indices = NDArray[np.intp]
Projection = tuple[Array, Array]


def turn_matrix(turn_rad: ArrayLike) -> Array:
    return np.asarray(cv2.Rodrigues(np.asarray(turn_rad, np.float64))[0])


def turn_vector(matrix: Array) -> Array:
    return np.asarray(cv2.Rodrigues(matrix)[0].ravel())


def _cross(first: Array, second: Array) -> Array:
    """NumPy's own takes several times as long on so few rows."""
    onward = first.take(_NEXT, -1) * second.take(_LAST, -1)
    return onward - first.take(_LAST, -1) * second.take(_NEXT, -1)


def _facing(away_m: Array, up: Array) -> Array:
    """Columns: right and down in the picture, and ahead."""
    ahead = -away_m / np.linalg.norm(away_m)
    right = _cross(ahead, up)
    right /= np.linalg.norm(right)
    return np.column_stack([right, _cross(ahead, right), ahead])


_WRIST_M = WRIST.at_m + WRIST.away_m - FLANGE_TO_TIP_M * UP
_WRIST_AXES = _facing(WRIST.away_m, np.array([1.0, 0.0, 0.0]))


@dataclass(frozen=True)
class Points:
    """Landmarks, a row for each in each view.

    `owner` is a labware's number, `ON_HAND` or `ON_NOTHING`. `own_m` is in the tip's frame for the
    hand, and otherwise in the base frame, less the labware's x and y. `finger` is +1 or -1 for a
    point that goes with a finger.
    """

    view: Indices
    mark: Indices
    owner: Indices
    own_m: Array
    finger: Array

    def __getitem__(self, rows: Indices | NDArray[np.bool_]) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))


class PoseFilter:
    def __init__(self, mounts: list[Mount], labware_m: Array) -> None:
        self.positions_m, self.axes = np.zeros((3, 3)), np.stack([np.eye(3)] * 3)
        self.finger_m = 0.0
        self.labware_m = labware_m
        self.covariance = np.eye(LABWARE + labware_m.size)
        self._mounts = mounts
        self._focal = 0.5 / np.tan(np.radians([mount.view_deg for mount in (*mounts, WRIST)]) / 2)
        for view in range(len(mounts)):
            self.swing_camera(view, 0.0, 0.2)

    def swing_camera(self, view: int, turn_rad: float, sigma_rad: float) -> None:
        """Put a fixed camera on its mount, turned that far about the bench, and forget the rest."""
        mount = self._mounts[view]
        away_m = turn_matrix(turn_rad * UP) @ mount.away_m
        self.positions_m[view], self.axes[view] = mount.at_m + away_m, _facing(away_m, UP)
        swings = [sigma_rad * UP, 0.045 * self.axes[view][:, 0]]
        ways = [np.append(_cross(swing, away_m), swing) for swing in swings]
        ways.append(np.append(0.04 * away_m, np.zeros(3)))
        self.forget(6 * view, np.full(6, 0.01))
        block = slice(6 * view, 6 * view + 6)
        self.covariance[block, block] += np.transpose(ways) @ ways

    def forget(self, first: int, spreads: Array) -> None:
        """Reset the state's standard deviations, from the index `first` on, to `spreads`."""
        rows = np.arange(first, first + len(spreads))
        self.covariance[rows] = self.covariance[:, rows] = 0.0
        self.covariance[rows, rows] = spreads**2

    def loosen(self, owners: list[int], spread_m: float) -> None:
        """Add uncertainty for labware that may have moved, all together."""
        for axis in (0, 1):
            rows = LABWARE + 2 * np.array(owners) + axis
            self.covariance[rows[:, None], rows] += spread_m**2

    def cameras(self) -> tuple[Array, Array]:
        positions_m, axes = self.positions_m.copy(), self.axes.copy()
        positions_m[WRIST_VIEW] += axes[HAND] @ _WRIST_M
        axes[WRIST_VIEW] = axes[HAND] @ _WRIST_AXES
        return positions_m, axes

    def in_base_m(self, points: Points) -> Array:
        points_m, carried = points.own_m.copy(), points.owner == ON_HAND
        points_m[:, 1] += points.finger * self.finger_m
        points_m[carried] = points_m[carried] @ self.axes[HAND].T + self.positions_m[HAND]
        standing = points.owner >= 0
        points_m[standing, :2] += self.labware_m[points.owner[standing]]
        return points_m

    def in_picture(self, view: Indices, points_m: Array) -> Array:
        """Return where each point is in its view, from 0 to 1."""
        return self._rays(view, points_m)[0] * self._focal[view, None] + 0.5

    def framed(self, point_m: Array) -> NDArray[np.bool_]:
        """Return, for each fixed view, whether the point is in its picture."""
        places = self.in_picture(FIXED, np.tile(point_m, (len(FIXED), 1)))
        return np.asarray(np.abs(places - 0.5).max(axis=1) < 0.5 - MARGIN)

    def _rays(self, view: Indices, points_m: Array) -> tuple[Array, Array, Array]:
        """Each point's slopes and depth before its camera, and that camera's axes as rows."""
        cameras_m, axes = self.cameras()
        axes = axes[view].transpose(0, 2, 1)
        seen_m = (axes @ (points_m - cameras_m[view])[:, :, None])[:, :, 0]
        depths_m = np.maximum(seen_m[:, 2:], 1e-3)
        return seen_m[:, :2] / depths_m, depths_m, axes

    def project(self, points: Points) -> Projection:
        """Return where each point is in its picture, and the Jacobian of that by the state."""
        points_m = self.in_base_m(points)
        slopes, depths_m, axes = self._rays(points.view, points_m)
        rows, focal = np.arange(len(points_m)), self._focal[points.view, None]
        by_point = (axes[:, :2] - slopes[:, :, None] * axes[:, 2:]) * (focal / depths_m)[:, :, None]

        def by_body(body: Indices | int) -> Array:
            arms_m = (points_m - self.positions_m[body])[:, None]
            return np.concatenate([by_point, _cross(arms_m, by_point)], axis=2)

        carried, standing = points.owner == ON_HAND, points.owner >= 0
        bodies = np.zeros((len(rows), 2, 3, 6))
        bodies[rows, :, points.view] = -by_body(points.view)
        bodies[:, :, HAND] += by_body(HAND) * carried[:, None, None]
        labware = np.zeros((len(rows), 2, *self.labware_m.shape))
        labware[rows[standing], :, points.owner[standing]] = by_point[standing, :, :2]
        by_finger = by_point @ self.axes[HAND][:, 1:2] * points.finger[:, None, None]
        parts = [bodies.reshape(-1, 2, FINGER), by_finger, labware.reshape(len(rows), 2, -1)]
        return slopes * focal + 0.5, np.concatenate(parts, axis=2)

    def on_level(self, view: Indices, places: Array, height_m: ArrayLike) -> Array:
        """Return the x and y at which the line of sight through each place has that height."""
        cameras_m, rays = self._lines_of_sight(view, places)
        rises_m = np.asarray(height_m, np.float64) - cameras_m[:, 2]
        lengths = rises_m / np.minimum(rays[:, 2], -1e-3)
        return np.asarray(cameras_m[:, :2] + lengths[:, None] * rays[:, :2])

    def misses_m(self, view: Indices, places: Array, points_m: Array) -> Array:
        """Return a row for each point: its distance to the line of sight through each place."""
        cameras_m, rays = self._lines_of_sight(view, places)
        areas = np.linalg.norm(_cross(points_m[:, None] - cameras_m, rays), axis=2)
        return np.asarray(areas / np.linalg.norm(rays, axis=1))

    def _lines_of_sight(self, view: Indices, places: Array) -> tuple[Array, Array]:
        cameras_m, axes = self.cameras()
        slopes = np.column_stack([(places - 0.5) / self._focal[view, None], np.ones(len(view))])
        return cameras_m[view], (axes[view] @ slopes[:, :, None])[:, :, 0]

    def fit(
        self,
        points: Points,
        places: Array,
        spreads: Array,
        leniency: list[float],
        hand_only: bool = False,
        projected: Projection | None = None,
    ) -> Array:
        """Move the state towards keypoints, and return the covariance that it would then have.

        There is one pass for each `leniency`: the misfit, in spreads, at which a weight is halved.
        `projected` spares the first pass its `project`.
        """
        if not len(places):
            return self.covariance
        prior, moved = np.linalg.inv(self.covariance), np.zeros(len(self.covariance))
        for lenient in leniency:
            (expected, slopes), projected = projected or self.project(points), None
            misfits = (places - expected) / spreads[:, None]
            roots = (1 + (misfits**2).sum(axis=1) / lenient**2)[:, None] ** -0.5
            rows = (slopes * (roots / spreads[:, None])[:, :, None]).reshape(-1, len(moved))
            information = prior + rows.T @ rows
            step = np.linalg.solve(information, rows.T @ (misfits * roots).ravel() - prior @ moved)
            if hand_only:
                step[: 6 * HAND] = step[LABWARE:] = 0.0
            self._move(step)
            moved += step
        return np.asarray(np.linalg.inv(information), np.float64)

    def measure(self, first: int, misfit: Array, spread: float) -> None:
        """Apply a measurement that the state from the index `first` on is out by `misfit`."""
        rows = slice(first, first + len(misfit))
        doubt = self.covariance[rows, rows] + spread**2 * np.eye(len(misfit))
        gain = self.covariance[:, rows] @ np.linalg.inv(doubt)
        self._move(gain @ misfit)
        self.covariance = self.covariance - gain @ self.covariance[rows]

    def _move(self, step: Array) -> None:
        bodies = step[:FINGER].reshape(3, 6)
        self.positions_m += bodies[:, :3]
        self.axes = np.stack([turn_matrix(turn) for turn in bodies[:, 3:]]) @ self.axes
        self.finger_m += step[FINGER]
        self.labware_m += step[LABWARE:].reshape(-1, 2)
