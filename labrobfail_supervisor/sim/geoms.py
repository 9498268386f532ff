"""Shapes for building labware, and which of them collide with which."""

from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np

from labrobfail_supervisor.protocol.shapes import Array

GEOM = mujoco.mjtGeom
Options = dict[str, Any]
Colour = Sequence[float]

# The hand is type 2 with affinity 1. To everything but a tool a vessel is solid, which is far
# cheaper than hollow; a tool meets only its inner walls.
VISUAL: Options = {"contype": 0, "conaffinity": 0, "mass": 0.0}
SOLID: Options = {"contype": 1, "conaffinity": 9}
FIXED: Options = {"contype": 1, "conaffinity": 5}
TOOL: Options = {"contype": 4, "conaffinity": 6}
TOOL_WALL: Options = {"contype": 0, "conaffinity": 4, "mass": 0.0, "group": 3}
INVISIBLE: Options = {"group": 3}


def box(body: Any, low_m: Sequence[float], high_m: Sequence[float], **options: Any) -> Any:
    low, high = np.array(low_m), np.array(high_m)
    return body.add_geom(
        type=GEOM.mjGEOM_BOX, pos=(low + high) / 2, size=np.abs(high - low) / 2, **options
    )


def disc(
    body: Any,
    radius_m: float,
    low_m: float,
    high_m: float,
    at_m: Sequence[float] = (0.0, 0.0),
    **options: Any,
) -> Any:
    """Add an upright cylinder."""
    centre_m, size_m = [*at_m, (low_m + high_m) / 2], [radius_m, (high_m - low_m) / 2, 0]
    return body.add_geom(type=GEOM.mjGEOM_CYLINDER, pos=centre_m, size=size_m, **options)


def ring_m(radius_m: float, height_m: float, sides: int) -> Array:
    """Return the corners of a level polygon."""
    angles = np.linspace(0, 2 * np.pi, sides, endpoint=False)
    return np.column_stack(
        [radius_m * np.cos(angles), radius_m * np.sin(angles), [height_m] * sides]
    )


def lathe(spec: Any, body: Any, name: str, outline_m: Array, sides: int, **options: Any) -> Any:
    """Add an outline of heights and radii, turned about the vertical. Both faces show."""
    points_m = np.concatenate([ring_m(radius_m, z_m, sides) for z_m, radius_m in outline_m])
    faces = [(0, corner + 1, corner) for corner in range(1, sides - 1)]
    for low in range(len(points_m) - sides):
        beside = low - low % sides + (low + 1) % sides
        faces += [(low, beside, beside + sides), (low, beside + sides, low + sides)]
    inner = np.array(faces)[:, ::-1] + len(points_m)
    spec.add_mesh(
        name=name,
        uservert=np.concatenate([points_m, points_m * [0.95, 0.95, 1]]).ravel(),
        userface=np.concatenate([inner, faces]).ravel(),
        inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL,
        smoothnormal=sides > 8,
    )
    return body.add_geom(name=name, type=GEOM.mjGEOM_MESH, meshname=name, **VISUAL, **options)
