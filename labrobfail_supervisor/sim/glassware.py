"""Builds the labware that the arm can lift. Each body's origin is the centre of its base."""

from itertools import pairwise
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from labrobfail_supervisor.protocol.labware import Labware, LabwareKind
from labrobfail_supervisor.protocol.shapes import SHAFT_M, Array, outline_m
from labrobfail_supervisor.sim import geoms
from labrobfail_supervisor.sim.geoms import GEOM, INVISIBLE, SOLID, TOOL, TOOL_WALL, VISUAL, Options

GLASS_KG_PER_M2 = 3.5
RIM_SIDES = 10
WALL_SIDES = 8
_CONTACT: Options = {"condim": 6, "friction": [0.5, 0.002, 0.0005]}
_MARKS = {LabwareKind.CYLINDER: 6, LabwareKind.BEAKER: 3, LabwareKind.FLASK: 2}


def layers_m(item: Labware) -> Array:
    """Return the heights between which liquid is drawn as one disc."""
    outline = outline_m(item)
    edges_m = [0.0]
    for (low_m, below_m), (high_m, above_m) in pairwise(outline):
        edges_m += list(np.linspace(low_m, high_m, 2 + int(abs(above_m - below_m) / 0.005))[1:])
    return np.array(edges_m)


def add_container(spec: Any, body: Any, name: str, item: Labware, hollow: bool) -> None:
    """Add a vessel that collides as solid cylinders. If `hollow`, tools meet inner walls."""
    outline, radius_m = outline_m(item), item.diameter_m / 2
    glass_kg = GLASS_KG_PER_M2 * np.pi * radius_m * (2 * item.height_m + radius_m)
    solids = [
        (max(r0, r1) if z0 == 0 else (r0 + r1) / 2, z0, z1)
        for (z0, r0), (z1, r1) in pairwise(outline)
    ]
    bulks = np.array([r**2 * (high - low) for r, low, high in solids])
    plain = (item.kind, item.form) == (LabwareKind.VESSEL, "standard")
    for (wide_m, low_m, high_m), share in zip(solids, bulks / bulks.sum(), strict=True):
        mass_kg = share * (glass_kg + sum(item.contents_ml.values()) / 1000)
        shown: Options = {"name": f"{name}/glass"} if plain else INVISIBLE
        geoms.disc(body, wide_m, low_m, high_m, mass=mass_kg, **SOLID, **_CONTACT, **shown)
    sides = 14 if item.form == "standard" else 6
    if not plain:
        geoms.lathe(spec, body, f"{name}/glass", outline, sides, material="glass")
    rim_m = geoms.ring_m(outline[-1, 1], item.height_m, min(sides, RIM_SIDES))
    for index, ends_m in enumerate(zip(rim_m, np.roll(rim_m, -1, 0), strict=True)):
        bar = {"type": GEOM.mjGEOM_BOX, "fromto": np.ravel(ends_m), "size": [0.0014, 0.0014, 0]}
        body.add_geom(name=f"{name}/rim{index}", **bar, **VISUAL)
    if item.kind is LabwareKind.CYLINDER:
        geoms.disc(body, 1.7 * radius_m, 0, 0.006, mass=0.03, **SOLID, **_CONTACT, **INVISIBLE)
        foot = np.array([[0, 1.7], [0.006, 1.7], [0.007, 0.1]]) * [1, radius_m]
        geoms.lathe(spec, body, f"{name}/foot", foot, sides, rgba=[0.2, 0.35, 0.75, 1])
    for height_m in np.linspace(0, 0.8 * item.height_m, _MARKS.get(item.kind, 0) + 1)[1:]:
        wall_m = np.interp(height_m, *outline.T)
        low_m, high_m = (wall_m, -0.005, height_m), (wall_m + 0.0005, 0.005, height_m + 0.0015)
        geoms.box(body, low_m, high_m, rgba=[1, 1, 1, 1], **VISUAL)
    for index, (low_m, high_m) in enumerate(pairwise(layers_m(item))):
        inside_m = 0.9 * float(np.interp((low_m + high_m) / 2, *outline.T))
        geoms.disc(body, inside_m, low_m, high_m, name=f"{name}/liquid{index}", **VISUAL)
    # Built askew, because MuJoCo would never look again at the attitude of a geom built upright.
    geoms.disc(body, radius_m, 0.01, 0.02, name=f"{name}/wave", quat=[1, 0.1, 0, 0], **VISUAL)
    if hollow:
        _add_walls(body, outline)


def _add_walls(body: Any, outline: Array) -> None:
    """One straight funnel, from the widest part to the rim."""
    (rim_m, mouth_m), widest_m = outline[-1], outline[:, 1].max()
    geoms.disc(body, widest_m, 0, 0.002, **TOOL_WALL)
    lean_rad = np.arctan2(mouth_m - widest_m, rim_m)
    middle_m = geoms.ring_m((mouth_m + widest_m) / 2 + 0.001, rim_m / 2, WALL_SIDES)
    for index, centre_m in enumerate(middle_m):
        turn = Rotation.from_euler("yz", [lean_rad, 2 * np.pi * index / WALL_SIDES])
        size_m = [0.001, mouth_m * np.tan(np.pi / WALL_SIDES), rim_m / 2]
        quaternion = np.roll(turn.as_quat(), 1)
        body.add_geom(type=GEOM.mjGEOM_BOX, pos=centre_m, quat=quaternion, size=size_m, **TOOL_WALL)


def add_cap(spec: Any, body: Any, name: str, item: Labware) -> None:
    radius_m, height_m = item.diameter_m / 2, item.height_m
    geoms.disc(body, radius_m, 0, height_m, mass=0.02, **SOLID, **_CONTACT, **INVISIBLE)
    standard = item.form == "standard"
    shares = np.array([[0, 1], [0.85, 1], [1, 0.9 if standard else 0.5], [1, 0.01]])
    colour = [0.1, 0.3, 0.8, 1] if standard else [0.85, 0.15, 0.1, 1]
    outline = shares * [height_m, radius_m]
    geoms.lathe(spec, body, f"{name}/cap", outline, 14 if standard else 6, rgba=colour)


def add_tool(spec: Any, body: Any, name: str, item: Labware) -> None:
    """Add a shaft, the collar that it hangs by, and a sleeve or a bulb for the fingers."""
    radius_m, top_m, standard = item.diameter_m / 2, item.height_m, item.form == "standard"
    geoms.disc(body, 0.0035, 0, SHAFT_M, mass=0.015, **TOOL, **INVISIBLE)
    collar = (-0.017, -0.017, SHAFT_M), (0.017, 0.017, SHAFT_M + 0.004)
    geoms.box(body, *collar, mass=0.005, rgba=[0.9, 0.9, 0.9, 1], **TOOL)
    geoms.disc(body, radius_m, SHAFT_M + 0.004, top_m, mass=0.01, **TOOL, **INVISIBLE)
    if item.kind is LabwareKind.PIPETTE:
        shaft = [[0, 0.0015], [0.025, 0.005], [SHAFT_M, 0.005 if standard else 0.008]]
        shares = [[0, 0.7], [0.3, 1], [0.75, 1], [1, 0.4], [1, 0.01]]
        colour = [0.8, 0.2, 0.15, 1] if standard else [0.95, 0.8, 0.1, 1]
        geoms.disc(body, 0.004, 0.02, SHAFT_M, name=f"{name}/liquid0", **VISUAL)
    else:
        shaft = [[0, 0.004 if standard else 0.007], [0.015, 0.004], [SHAFT_M, 0.004]]
        shares = [[0, 1], [1, 1], [1, 0.01]]
        colour = [0.15, 0.55, 0.3, 1] if standard else [0.5, 0.2, 0.65, 1]
    geoms.lathe(spec, body, f"{name}/shaft", np.array(shaft), 6, rgba=[0.8, 0.92, 0.95, 0.6])
    grip = np.array(shares) * [top_m - SHAFT_M, radius_m] + [SHAFT_M, 0]
    geoms.lathe(spec, body, f"{name}/grip", grip, 12 if standard else 6, rgba=colour)
