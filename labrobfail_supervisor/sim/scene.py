"""The MuJoCo model of a bench: the arm, three cameras, and a protocol's labware."""

from collections.abc import Mapping
from typing import Any

import mujoco
import numpy as np

from labrobfail_supervisor.core.protocol import Labware, Protocol
from labrobfail_supervisor.execution.kinematics import ARM_MODEL, Array

CAMERAS = ("front", "side", "wrist")
TABLE_MATERIALS = ("plain", "tiles", "speckled", "stripes")
GLASS_KG_PER_M2 = 3.5
HIDDEN = (0.0, 0.0, -1.0)

_GEOM = mujoco.mjtGeom
_VISUAL = {"contype": 0, "conaffinity": 0, "mass": 0.0}


def build_model(protocol: Protocol, positions_m: Mapping[str, Array]) -> Any:
    spec = mujoco.MjSpec.from_file(str(ARM_MODEL))
    spec.option.timestep = 0.002
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    # With these a grasp holds by friction alone, and does not creep.
    spec.option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
    spec.option.impratio = 10
    # Software rendering costs by the face and by the sample.
    spec.visual.quality.numslices, spec.visual.quality.numstacks = 14, 4
    spec.visual.quality.numquads = 1
    spec.visual.quality.offsamples = spec.visual.quality.shadowsize = 0
    spec.stat.extent = 1.0
    _add_room(spec)
    _add_cameras(spec)
    for name, labware in protocol.labware.items():
        add = _add_pad if labware.kind == "pad" else _add_vessel
        add(spec.worldbody, name, labware, positions_m[name])
    return spec.compile()


def _add_room(spec: Any) -> None:
    builtin, mark = mujoco.mjtBuiltin, mujoco.mjtMark
    patterns = {
        "plain": (builtin.mjBUILTIN_FLAT, mark.mjMARK_NONE),
        "tiles": (builtin.mjBUILTIN_FLAT, mark.mjMARK_EDGE),
        "speckled": (builtin.mjBUILTIN_FLAT, mark.mjMARK_RANDOM),
        "stripes": (builtin.mjBUILTIN_CHECKER, mark.mjMARK_NONE),
    }
    for name in TABLE_MATERIALS:
        spec.add_texture(
            name=name,
            type=mujoco.mjtTexture.mjTEXTURE_2D,
            builtin=patterns[name][0],
            mark=patterns[name][1],
            random=0.08,
            rgb1=[1, 1, 1],
            rgb2=[0.86, 0.86, 0.86],
            markrgb=[0.7, 0.7, 0.7],
            width=64,
            height=64,
        )
        spec.add_material(name=name).textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name
    world = spec.worldbody
    world.add_geom(
        name="table",
        type=_GEOM.mjGEOM_BOX,
        pos=[0.4, 0, -0.02],
        size=[0.6, 0.6, 0.02],
        material="plain",
        friction=[0.7, 0.005, 0.001],
    )
    world.add_geom(name="floor", type=_GEOM.mjGEOM_PLANE, pos=[0, 0, -0.8], size=[8, 8, 1])
    world.add_light(
        name="ceiling",
        type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL,
        castshadow=False,
        pos=[0, 0, 2],
    )


def _looking(position: list[float], at: list[float], up: list[float]) -> dict[str, list[float]]:
    backward = np.subtract(position, at)
    right = np.cross(up, backward)
    return {"pos": position, "xyaxes": [*right, *np.cross(backward, right)]}


def _add_cameras(spec: Any) -> None:
    up = [0.0, 0.0, 1.0]
    spec.worldbody.add_camera(
        name="front", fovy=42, **_looking([1.06, 0.04, 0.44], [0.5, 0, 0.1], up)
    )
    spec.worldbody.add_camera(
        name="side", fovy=36, **_looking([0.54, 0.68, 0.46], [0.5, 0, 0.09], up)
    )
    # Straight behind the fingers it would see only them, so it sits above and looks down at them.
    spec.body("hand").add_camera(
        name="wrist", fovy=80, **_looking([0.095, 0, 0.04], [0.0, 0, 0.135], [1.0, 0.0, 0.0])
    )


def _add_pad(world: Any, name: str, pad: Labware, position_m: Array) -> None:
    body = world.add_body(name=f"labware/{name}", pos=[*position_m, 0], mocap=True)
    size = [pad.diameter_m / 2, 0.001, 0]
    body.add_geom(name=f"{name}/pad", type=_GEOM.mjGEOM_CYLINDER, size=size, **_VISUAL)


def _add_vessel(world: Any, name: str, vessel: Labware, position_m: Array) -> None:
    """The body's origin is the centre of the base. It collides as a solid cylinder."""
    radius_m, height_m = vessel.diameter_m / 2, vessel.height_m
    body = world.add_body(name=f"labware/{name}", pos=[*position_m, 0])
    body.add_freejoint()
    glass_kg = GLASS_KG_PER_M2 * np.pi * radius_m * (2 * height_m + radius_m)
    body.add_geom(
        name=f"{name}/glass",
        type=_GEOM.mjGEOM_CYLINDER,
        pos=[0, 0, height_m / 2],
        size=[radius_m, height_m / 2, 0],
        mass=glass_kg + sum(vessel.contents_ml.values()) / 1000,
        condim=6,
        friction=[0.5, 0.002, 0.0005],
    )
    angles = np.linspace(0, 2 * np.pi, 11)
    rim = np.column_stack([radius_m * np.cos(angles), radius_m * np.sin(angles), [height_m] * 11])
    for index in range(10):
        body.add_geom(
            name=f"{name}/rim{index}",
            type=_GEOM.mjGEOM_BOX,
            fromto=[*rim[index], *rim[index + 1]],
            size=[0.0014, 0.0014, 0],
            **_VISUAL,
        )
    disc = {"type": _GEOM.mjGEOM_CYLINDER, "size": [radius_m * 0.9, 0.001, 0], **_VISUAL}
    body.add_geom(name=f"{name}/liquid", pos=[0, 0, height_m / 4], **disc)
    for part in ("stream", "puddle"):
        holder = world.add_body(name=f"{name}/{part}", pos=HIDDEN, mocap=True)
        holder.add_geom(name=f"{name}/{part}", **disc)
