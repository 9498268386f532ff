"""Where a camera stands and how it projects. A place in a picture runs from 0 to 1 each way."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import model_validator
from scipy.spatial.transform import Rotation

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.documents.schema import Section

Array = NDArray[np.float64]
NEAREST_M = 1e-3
FURTHEST_M = {"base": 10.0, "flange": 1.0}


class CameraPose(Section):
    """The pose of a camera's optical frame: x right, y down and z ahead."""

    frame: Literal["base", "flange"] = "base"
    position_m: tuple[float, float, float]
    quaternion_xyzw: tuple[float, float, float, float]

    @model_validator(mode="after")
    def _is_a_rotation(self) -> Self:
        if abs((length := np.linalg.norm(self.quaternion_xyzw)) - 1) > 0.05:
            raise ValueError(f"quaternion_xyzw must have a length of 1, not {length:.3g}")
        return self

    @model_validator(mode="after")
    def _is_in_metres(self) -> Self:
        if (distance_m := np.linalg.norm(self.position_m)) > FURTHEST_M[self.frame]:
            raise ValueError(
                f"position_m is {distance_m:.4g} m from the {self.frame}, and may be at most "
                f"{FURTHEST_M[self.frame]:g} m; is it in millimetres?"
            )
        return self

    @property
    def axes(self) -> Array:
        return np.asarray(Rotation.from_quat(self.quaternion_xyzw).as_matrix())


@dataclass(frozen=True)
class Lens:
    """What a camera's `CameraInfo` says. `matrix` is its K, row by row, for that size."""

    camera: str
    size: tuple[int, int]
    matrix: tuple[float, ...]
    distortion: tuple[float, ...] = ()
    fisheye: bool = False

    @property
    def focal(self) -> Array:
        return np.divide((self.matrix[0], self.matrix[4]), self.size)

    @property
    def centre(self) -> Array:
        return np.add((self.matrix[2], self.matrix[5]), 0.5) / self.size

    def undistorted(self, pixels: Pixels) -> Pixels:
        if not (any(self.distortion) or self.fisheye):
            return pixels
        return np.asarray(cv2.remap(cv2.resize(pixels, self.size), *self._maps, cv2.INTER_LINEAR))

    @cached_property
    def _maps(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        matrix, model = np.reshape(self.matrix, (3, 3)), cv2.fisheye if self.fisheye else cv2
        given = matrix, np.array(self.distortion), np.eye(3), matrix, self.size
        across, down = model.initUndistortRectifyMap(*given, cv2.CV_32FC1)
        return across, down


@dataclass(frozen=True)
class Placement:
    """What is given of a camera. Whatever is not has to be found from the pictures."""

    pose: CameraPose | None = None
    lens: Lens | None = None


@dataclass(frozen=True, eq=False)
class Pinhole:
    """A camera in the base frame. The columns of `axes` are right, down and ahead."""

    position_m: Array
    axes: Array
    focal: Array
    centre: Array

    def project(self, points_m: ArrayLike) -> tuple[Array, Array]:
        """Return each point's place in the picture, and its depth."""
        seen_m = (np.asarray(points_m) - self.position_m) @ self.axes
        depths_m = np.maximum(seen_m[..., 2], NEAREST_M)
        return seen_m[..., :2] / depths_m[..., None] * self.focal + self.centre, depths_m

    def rays(self, places: Array) -> Array:
        """Return the line of sight through each place, for a depth of 1."""
        slopes = (places - self.centre) / self.focal
        return np.asarray(slopes @ self.axes[:, :2].T + self.axes[:, 2])

    def on_level(self, places: Array, height_m: float) -> Array:
        """Return the point of that height that each place shows. Above the horizon it is far."""
        rays = self.rays(places)
        lengths = (height_m - self.position_m[2]) / np.minimum(rays[..., 2], -1e-3)
        return np.asarray(self.position_m + lengths[..., None] * rays)
