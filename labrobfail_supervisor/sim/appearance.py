"""Randomises the colours, the light and the exact mounting of the cameras."""

from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
from labrobfail_supervisor.execution.pose import Array
from labrobfail_supervisor.protocol.labware import CONTAINERS, LabwareKind
from labrobfail_supervisor.sim.scene import TABLE_MATERIALS
from labrobfail_supervisor.sim.setup import Setup

CAMERA_NOISE = {"front": (0.008, 0.008), "side": (0.008, 0.008), "wrist": (0.0005, 0.003)}
"""Standard deviations of each camera's position (m) and attitude (rad)."""
BENCH_MIDDLE_M, LAMP_M = np.array([0.4, 0.0, 0.0]), 2.0
VARIANT_GLASS = ((0.75, 0.45, 0.12), (0.3, 0.65, 0.35), (0.4, 0.35, 0.75))
"""Amber, green and violet. The standard form is colourless."""


class Appearance:
    """Draws a model's looks. `shadow` is the middle, radius and depth of one over the bench."""

    def __init__(self, model: Any, setup: Setup) -> None:
        self.shadow: tuple[Array, float, float] | None = None
        self._model, self._setup = model, setup
        self._scenery, self._protocol = setup.scenery, setup.protocol
        self._mounts = {
            n: (model.camera(n).pos.copy(), model.camera(n).quat.copy()) for n in CAMERAS
        }

    def draw(self, rng: np.random.Generator) -> None:
        model, scenery = self._model, self._scenery
        table = scenery.table_colour() if scenery else _tint(rng, rng.uniform(0.2, 0.9), 0.12)
        material = model.material(scenery.pattern if scenery else str(rng.choice(TABLE_MATERIALS)))
        material.rgba[:3], material.texrepeat[:] = table, rng.uniform(3, 16, 2)
        material.specular[:] = rng.uniform(0, 0.3)
        model.geom("table").matid[:] = material.id
        model.geom("floor").rgba[:3] = _tint(rng, rng.uniform(0.2, 0.8), 0.1)

        light, given = model.light("ceiling"), self._setup.light
        drawn = [*rng.uniform(-0.6, 0.6, 2), -1.0]
        light.dir[:] = np.divide(given.direction or drawn, np.linalg.norm(given.direction or drawn))
        light.pos[:] = BENCH_MIDDLE_M - LAMP_M * light.dir
        colour = scenery.light_colour() if scenery else _tint(rng, rng.uniform(0.3, 0.6), 0.04)
        light.diffuse[:] = given.colour or colour
        ambient = rng.uniform(0.28, 0.48)
        model.vis.headlight.ambient[:] = ambient if given.ambient is None else given.ambient
        model.vis.headlight.diffuse[:] = rng.uniform(0.15, 0.35)

        for name, (position_m, quaternion) in self._mounts.items():
            sigma_m, sigma_rad = (0, 0) if name in self._setup.exact_mounts else CAMERA_NOISE[name]
            turn = Rotation.from_rotvec(rng.normal(0, sigma_rad, 3))
            mount = Rotation.from_quat(np.roll(quaternion, -1))
            model.camera(name).pos[:] = position_m + rng.normal(0, sigma_m, 3)
            model.camera(name).quat[:] = np.roll((mount * turn).as_quat(), 1)

        for name, labware in self._protocol.labware.items():
            if labware.kind is LabwareKind.PAD:
                colours = rng.uniform(0, 1, (50, 3))
                visible = colours[np.abs(colours - table).max(axis=1) > 0.3]
                model.geom(f"{name}/pad").rgba[:3] = visible[0]
            elif labware.kind in CONTAINERS:
                glass = (
                    _tint(rng, 0.85, 0.08)
                    if labware.form == "standard"
                    else rng.choice(VARIANT_GLASS)
                )
                self._glaze(name, glass, rng.uniform(0.2, 0.36), table.mean() < 0.6)

    def scale_light(self, factors: Array) -> None:
        """Change the lamp and the ambient light by these factors on red, green and blue."""
        self._model.light("ceiling").diffuse[:] *= factors
        self._model.vis.headlight.ambient[:] *= factors

    def _glaze(self, name: str, glass: Any, opacity: float, on_dark: bool) -> None:
        model, body = self._model, self._model.body(f"labware/{name}")
        model.geom(f"{name}/glass").rgba[:] = (*glass, opacity)
        for geom in map(model.geom, body.geomadr[0] + np.arange(body.geomnum[0])):
            if geom.name.startswith(f"{name}/rim"):
                geom.rgba[:3] = glass * (1.1 if on_dark else 0.5)


def _tint(rng: np.random.Generator, grey: float, spread: float) -> Any:
    return np.clip(grey + rng.uniform(-spread, spread, 3), 0, 1)
