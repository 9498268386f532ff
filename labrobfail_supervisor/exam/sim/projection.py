"""Between the front picture and the bench, by the simulator's true camera."""

from contextlib import closing

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.execution.pose import Array
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.cameras import Cameras

VIEW = "front"
STILL_PX = 512


def photographed(bench: Bench) -> dict[str, Pixels]:
    with closing(Cameras(bench, STILL_PX)) as cameras:
        return cameras.shoot()


class CameraProjection:
    def __init__(self, bench: Bench) -> None:
        # Not `bench.data`, which keeps the camera where it was before the seed displaced it.
        camera = bench.model.camera(VIEW)
        self.position_m = np.array(camera.pos)
        self._axes = Rotation.from_quat(np.roll(camera.quat, -1)).as_matrix() * [1, -1, -1]
        self._focal = 0.5 / np.tan(np.radians(camera.fovy[0]) / 2)

    def places(self, points_m: ArrayLike) -> Array:
        seen_m = (np.asarray(points_m) - self.position_m) @ self._axes
        return np.asarray(0.5 + self._focal * seen_m[..., :2] / seen_m[..., 2:])

    def on_plane(self, place: ArrayLike, through_m: Array, normal: Array) -> Array | None:
        """Return where a place's line of sight meets a plane, or None if it does not."""
        ray = self._axes @ np.append((np.asarray(place) - 0.5) / self._focal, 1.0)
        ahead, closing_in = (through_m - self.position_m) @ normal, ray @ normal
        return self.position_m + ray * ahead / closing_in if ahead * closing_in > 0 else None
