"""Builds the MuJoCo model of a bench: the arm, three cameras, and a protocol's labware."""

from collections.abc import Mapping
from typing import Any

import mujoco
import numpy as np

from labrobfail_supervisor.cameras.sim_mounts import Mount
from labrobfail_supervisor.execution.arm_model import ARM_MODEL
from labrobfail_supervisor.execution.pose import Array
from labrobfail_supervisor.protocol import fixtures
from labrobfail_supervisor.protocol.labware import CONTAINERS, LOOSE, TOOLS, LabwareKind
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.sim import fittings, geoms, glassware
from labrobfail_supervisor.sim.geoms import FIXED, GEOM, VISUAL
from labrobfail_supervisor.sim.layout import root_of
from labrobfail_supervisor.sim.setup import Setup

TABLE_MATERIALS = ("plain", "tiles", "speckled", "stripes")
HIDDEN = (0.0, 0.0, -1.0)
SHADOW_PX = 448


def build_model(setup: Setup) -> Any:
    """Compile the model. Labware stands `errors_m` from its position, with all that it holds."""
    protocol = setup.actual
    spec = mujoco.MjSpec.from_file(str(ARM_MODEL))
    spec.option.timestep = 0.002
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    # With these a grasp holds by friction alone, and does not creep.
    spec.option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
    spec.option.impratio = 10
    # Labware at rest then costs nothing.
    spec.option.enableflags |= mujoco.mjtEnableBit.mjENBL_SLEEP
    # Software rendering costs by the face and by the sample.
    spec.visual.quality.numslices, spec.visual.quality.numstacks = 14, 4
    spec.visual.quality.numquads = 1
    spec.visual.quality.offsamples = 0
    spec.visual.quality.shadowsize = SHADOW_PX * setup.shadows
    spec.visual.map.shadowclip = 0.8
    spec.stat.extent = 1.0
    _add_room(spec, setup.shadows)
    _add_cameras(spec, setup.mounts)
    for name in protocol.labware:
        _add_labware(spec, protocol, name, setup.errors_m[root_of(protocol, name)])
    _add_cap_locks(spec, protocol)
    if setup.scenery:
        setup.scenery.furnish(spec)
    if setup.disturbance and setup.disturbance.prop:
        setup.disturbance.prop.add_to(spec)
    return spec.compile()


def _add_room(spec: Any, shadows: bool) -> None:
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
    spec.add_material(name="glass", specular=1.0, shininess=0.6)
    world = spec.worldbody
    top = {"name": "table", "material": "plain", "friction": [0.7, 0.005, 0.001], **FIXED}
    geoms.box(world, (-0.2, -0.6, -0.04), (1.0, 0.6, 0.0), **top)
    world.add_geom(name="floor", type=GEOM.mjGEOM_PLANE, pos=[0, 0, -0.8], size=[8, 8, 1], **FIXED)
    world.add_light(
        name="ceiling",
        type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL,
        castshadow=shadows,
        pos=[0, 0, 2],
    )


def _add_cameras(spec: Any, mounts: Mapping[str, Mount]) -> None:
    for name, mount in mounts.items():
        right, down, _ = mount.axes.T
        carrier = spec.body("hand") if name == "wrist" else spec.worldbody
        carrier.add_camera(
            name=name, fovy=mount.view_deg, pos=mount.position_m, xyaxes=[*right, *-down]
        )


def _place(protocol: Protocol, name: str) -> tuple[Array, float]:
    """Where the protocol has its base, and which way its holder faces."""
    item = protocol.labware[name]
    if item.position_m:
        return np.array([*item.position_m, 0.0]), fixtures.bearing_rad(item.position_m)
    holder, (base_m, facing_rad) = protocol.labware[item.at], _place(protocol, item.at)
    seat_m = fixtures.seat_m(holder, item.slot, holder.open)
    return base_m + fixtures.turned(seat_m, facing_rad), facing_rad


def _add_labware(spec: Any, protocol: Protocol, name: str, error_m: Array) -> None:
    item, everything = protocol.labware[name], protocol.labware.values()
    base_m, facing_rad = _place(protocol, name)
    body = spec.worldbody.add_body(
        name=f"labware/{name}",
        pos=base_m + np.append(error_m, 0.0),
        quat=[np.cos(facing_rad / 2), 0, 0, np.sin(facing_rad / 2)],
        mocap=item.kind is LabwareKind.PAD,
    )
    if item.kind not in LOOSE:
        tubes_m = [tube.diameter_m for tube in everything if tube.kind is LabwareKind.TEST_TUBE]
        hole_m = min(max(tubes_m, default=0.024) + 0.012, fixtures.SLOT_PITCH_M - 0.004)
        fittings.BUILDERS[item.kind](body, name, item, hole_m)
        return
    body.add_freejoint()
    if item.kind is LabwareKind.CAP:
        glassware.add_cap(spec, body, name, item)
        return
    if item.kind in CONTAINERS:
        glassware.add_container(spec, body, name, item, any(i.kind in TOOLS for i in everything))
    else:
        glassware.add_tool(spec, body, name, item)
    for part in ("stream", "puddle"):
        holder = spec.worldbody.add_body(name=f"{name}/{part}", pos=HIDDEN, mocap=True)
        geoms.disc(holder, 0.02, -0.001, 0.001, name=f"{name}/{part}", **VISUAL)


def _add_cap_locks(spec: Any, protocol: Protocol) -> None:
    items = protocol.labware.items()
    for cap in (name for name, item in items if item.kind is LabwareKind.CAP):
        for bottle in (name for name, item in items if item.kind is LabwareKind.BOTTLE):
            weld = spec.add_equality(
                name=f"{cap}/on/{bottle}",
                type=mujoco.mjtEq.mjEQ_WELD,
                objtype=mujoco.mjtObj.mjOBJ_BODY,
                name1=f"labware/{bottle}",
                name2=f"labware/{cap}",
                active=protocol.labware[cap].at == bottle,
                solref=[0.006, 1],
            )
            # The anchor, then the cap's place and attitude on the bottle.
            weld.data[:10] = 0, 0, 0, 0, 0, protocol.labware[bottle].height_m + 0.0005, 1, 0, 0, 0
