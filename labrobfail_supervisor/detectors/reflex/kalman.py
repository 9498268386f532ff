"""A Kalman filter on the poses of the cameras and the hand, and on where labware stands.

The cameras need no calibration: they are placed by what they see. The state is, in order, the
hand's position and turn, one finger's travel, the lag of the joint states, each camera's position,
turn and logarithm of focal length, and each labware's x, y and height beyond the protocol's.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from labrobfail_supervisor.cameras.geometry import Pinhole
from labrobfail_supervisor.execution.pose import Array

HAND, FINGER, LAG, CAMERAS = 0, 6, 7, 8
PER_CAMERA, PER_LABWARE = 7, 3
MARGIN = 0.03
"""Nearer than this to a picture's edge, too little of a thing shows."""
ON_HAND, ON_NOTHING = -1, -2
_NEXT, _LAST = np.array([1, 2, 0]), np.array([2, 0, 1])

Indices = NDArray[np.intp]
Projection = tuple[Array, Array]


def turn_matrix(turn_rad: ArrayLike) -> Array:
    return np.asarray(cv2.Rodrigues(np.asarray(turn_rad, np.float64))[0])


def turn_vector(matrix: Array) -> Array:
    return np.asarray(cv2.Rodrigues(matrix)[0].ravel())


def cross(first: Array, second: Array) -> Array:
    """NumPy's own takes several times as long on so few rows."""
    onward = first.take(_NEXT, -1) * second.take(_LAST, -1)
    return onward - first.take(_LAST, -1) * second.take(_NEXT, -1)


@dataclass(frozen=True)
class Points:
    """Landmarks, a row for each in each view.

    `owner` is a labware's number, `ON_HAND` or `ON_NOTHING`. `own_m` is in the tip's frame for the
    hand, and otherwise in the base frame, less the labware's x and y. `finger` is +1 or -1 for a
    point that goes with a finger. `top` is 1 for one that rises with its labware's height.
    """

    view: Indices
    mark: Indices
    owner: Indices
    own_m: Array
    finger: Array
    top: Array

    def __getitem__(self, rows: Indices | NDArray[np.bool_]) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))


class PoseFilter:
    """Keeps the estimate. A camera that `rides` on the hand has its pose in the tip's frame.

    Attributes:
        fixed: The numbers of the other views.
        wrist: The number of the first view that rides, or -1.
        taller_m: By how much each labware is taller than the protocol says.
    """

    def __init__(self, rides: Sequence[bool], labware_m: Array) -> None:
        views = len(rides)
        self.rides = np.array(rides, bool)
        self.fixed, self.wrist = np.flatnonzero(~self.rides), [*rides, True].index(True)
        self.wrist = self.wrist if self.wrist < views else -1
        self.tip_m, self.tip_axes = np.zeros(3), np.eye(3)
        self.finger_m = self.lag_s = 0.0
        self.mounts_m, self.mount_axes = np.zeros((views, 3)), np.stack([np.eye(3)] * views)
        self.focals, self.centres = np.ones((views, 2)), np.full((views, 2), 0.5)
        self.labware_m, self.taller_m = labware_m, np.zeros(len(labware_m))
        self._labware = CAMERAS + PER_CAMERA * views
        self.covariance = np.eye(self.labware_row(len(labware_m))) * 1e-8

    def camera_row(self, view: int) -> int:
        return CAMERAS + PER_CAMERA * view

    def labware_row(self, owner: int) -> int:
        return self._labware + PER_LABWARE * owner

    @property
    def labware_sigmas_m(self) -> Array:
        variances = self.covariance.diagonal()[self._labware :].reshape(-1, PER_LABWARE)
        return np.asarray(np.sqrt(variances[:, :2].max(axis=1)))

    def mount(self, view: int, camera: Pinhole, covariance: Array) -> None:
        """Put a camera there, and forget what was known of it."""
        self.mounts_m[view], self.mount_axes[view] = camera.position_m, camera.axes
        self.focals[view], self.centres[view] = camera.focal, camera.centre
        self.forget(first := self.camera_row(view), np.zeros(PER_CAMERA))
        self.covariance[first : first + PER_CAMERA, first : first + PER_CAMERA] = covariance

    def forget(self, first: int, spreads: Array) -> None:
        """Reset the state's standard deviations, from the index `first` on, to `spreads`."""
        rows = np.arange(first, first + len(spreads))
        self.covariance[rows] = self.covariance[:, rows] = 0.0
        self.covariance[rows, rows] = spreads**2

    def loosen(self, owners: list[int], spread_m: float) -> None:
        """Add uncertainty for labware that may have moved, all together."""
        for axis in (0, 1):
            rows = self._labware + PER_LABWARE * np.array(owners) + axis
            self.covariance[rows[:, None], rows] += spread_m**2

    def place_hand(self, tip_m: Array, axes: Array, rates: Array, spreads: Array) -> None:
        """Put the hand where the joint states have it, moved on at its `rates` for their lag.

        `rates` and `spreads` are of the hand's rows of the state, and of the finger's.
        """
        self.tip_m = tip_m + self.lag_s * rates[:3]
        self.tip_axes = turn_matrix(self.lag_s * rates[3:FINGER]) @ axes
        self.finger_m += self.lag_s * rates[FINGER]
        self.forget(HAND, np.zeros(LAG))
        self.covariance[:LAG] = np.outer(rates, self.covariance[LAG])
        self.covariance[:, :LAG] = np.outer(self.covariance[:, LAG], rates)
        self.covariance[:LAG, :LAG] += np.diag(spreads**2)

    def cameras(self) -> tuple[Array, Array]:
        positions_m, axes = self.mounts_m.copy(), self.mount_axes.copy()
        positions_m[self.rides] = self.tip_m + positions_m[self.rides] @ self.tip_axes.T
        axes[self.rides] = self.tip_axes @ axes[self.rides]
        return positions_m, axes

    def pinhole(self, view: int) -> Pinhole:
        positions_m, axes = self.cameras()
        return Pinhole(positions_m[view], axes[view], self.focals[view], self.centres[view])

    def only_sight(self) -> Array:
        """Return the direction in x and y from a lone fixed camera to the hand, or else zeros."""
        if len(self.rides) != 1 or self.rides[0]:
            return np.zeros(2)
        way_m = (self.tip_m - self.mounts_m[0])[:2]
        return np.asarray(way_m / max(float(np.linalg.norm(way_m)), 1e-6))

    def in_base_m(self, points: Points) -> Array:
        points_m, carried = points.own_m.copy(), points.owner == ON_HAND
        points_m[:, 1] += points.finger * self.finger_m
        points_m[carried] = points_m[carried] @ self.tip_axes.T + self.tip_m
        standing = points.owner >= 0
        points_m[standing, :2] += self.labware_m[points.owner[standing]]
        points_m[standing, 2] += points.top[standing] * self.taller_m[points.owner[standing]]
        return points_m

    def in_picture(self, view: Indices, points_m: Array) -> Array:
        """Return where each point is in its view, from 0 to 1."""
        return np.asarray(self._rays(view, points_m)[0] * self.focals[view] + self.centres[view])

    def framed(self, point_m: Array) -> NDArray[np.bool_]:
        """Return, for each fixed view, whether the point is in its picture."""
        places = self.in_picture(self.fixed, np.tile(point_m, (len(self.fixed), 1)))
        return np.asarray(np.abs(places - 0.5).max(axis=1) < 0.5 - MARGIN)

    def _rays(self, view: Indices, points_m: Array) -> tuple[Array, Array, Array, Array]:
        """Each point's slopes and depth, its camera's axes as rows, and the way from the camera."""
        cameras_m, axes = self.cameras()
        axes, ways_m = axes[view].transpose(0, 2, 1), points_m - cameras_m[view]
        seen_m = (axes @ ways_m[:, :, None])[:, :, 0]
        depths_m = np.maximum(seen_m[:, 2:], 1e-3)
        return seen_m[:, :2] / depths_m, depths_m, axes, ways_m

    def project(self, points: Points) -> Projection:
        """Return where each point is in its picture, and the Jacobian of that by the state."""
        points_m = self.in_base_m(points)
        slopes, depths_m, axes, ways_m = self._rays(points.view, points_m)
        rows, focal = np.arange(len(points_m)), self.focals[points.view]
        by_point = (axes[:, :2] - slopes[:, :, None] * axes[:, 2:]) * (focal / depths_m)[:, :, None]

        riding, standing = self.rides[points.view], points.owner >= 0
        with_hand = (points.owner == ON_HAND).astype(float) - riding
        by_turn = cross((points_m - self.tip_m)[:, None], by_point)
        by_hand = np.concatenate([by_point, by_turn], axis=2) * with_hand[:, None, None]
        by_finger = by_point @ self.tip_axes[:, 1:2] * points.finger[:, None, None]
        own = -np.stack([by_point, cross(ways_m[:, None], by_point)], axis=2)
        own[riding] = own[riding] @ self.tip_axes
        cameras = np.zeros((len(rows), 2, len(self.rides), PER_CAMERA))
        cameras[rows, :, points.view, :6] = own.reshape(-1, 2, 6)
        cameras[rows, :, points.view, 6] = slopes * focal
        labware = np.zeros((len(rows), 2, len(self.labware_m), PER_LABWARE))
        by_point[:, :, 2] *= points.top[:, None]
        labware[rows[standing], :, points.owner[standing]] = by_point[standing]
        parts = [by_hand, by_finger, 0 * by_finger]
        parts += [each.reshape(len(rows), 2, -1) for each in (cameras, labware)]
        return slopes * focal + self.centres[points.view], np.concatenate(parts, axis=2)

    def on_level(self, view: Indices, places: Array, height_m: ArrayLike) -> Array:
        """Return the x and y at which the line of sight through each place has that height."""
        cameras_m, rays = self._lines_of_sight(view, places)
        rises_m = np.asarray(height_m, np.float64) - cameras_m[:, 2]
        lengths = rises_m / np.minimum(rays[:, 2], -1e-3)
        return np.asarray(cameras_m[:, :2] + lengths[:, None] * rays[:, :2])

    def misses_m(self, view: Indices, places: Array, points_m: Array) -> Array:
        """Return a row for each point: its distance to the line of sight through each place."""
        cameras_m, rays = self._lines_of_sight(view, places)
        areas = np.linalg.norm(cross(points_m[:, None] - cameras_m, rays), axis=2)
        return np.asarray(areas / np.linalg.norm(rays, axis=1))

    def _lines_of_sight(self, view: Indices, places: Array) -> tuple[Array, Array]:
        cameras_m, axes = self.cameras()
        slopes = (places - self.centres[view]) / self.focals[view]
        slopes = np.column_stack([slopes, np.ones(len(view))])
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
                step[LAG:] = 0.0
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
        self.tip_m = self.tip_m + step[:3]
        self.tip_axes = turn_matrix(step[3:FINGER]) @ self.tip_axes
        self.finger_m += step[FINGER]
        self.lag_s += step[LAG]
        cameras = step[CAMERAS : self._labware].reshape(-1, PER_CAMERA)
        self.mounts_m += cameras[:, :3]
        self.mount_axes = (
            np.stack([turn_matrix(turn) for turn in cameras[:, 3:6]]) @ self.mount_axes
        )
        self.focals *= np.exp(cameras[:, 6:])
        labware = step[self._labware :].reshape(-1, PER_LABWARE)
        self.labware_m += labware[:, :2]
        self.taller_m += labware[:, 2]
