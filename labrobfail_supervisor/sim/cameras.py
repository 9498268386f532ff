"""Pictures of the bench."""

import copy
import os
from importlib import import_module
from typing import Any

import cv2
import mujoco
import numpy as np

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.frames import Pixels
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.liquid import Liquid
from labrobfail_supervisor.sim.scene import CAMERAS, HIDDEN

SIZE = 256
RATE_HZ = 10.0
NOISE_LEVELS = 2.0
PUDDLE_DEPTH_M = 0.004


def _headless_context() -> Any:
    """`mujoco.Renderer` settles on a backend when MuJoCo is first imported, which is too early."""
    backend = "osmesa" if os.environ.get("MUJOCO_GL") == "osmesa" else "egl"
    # The software renderer's own threads only slow down pictures this small.
    os.environ.setdefault("LP_NUM_THREADS", "0")
    try:
        context = import_module(f"mujoco.{backend}").GLContext(SIZE, SIZE)
        context.make_current()
    except Exception as error:
        raise InputError(
            f"MuJoCo cannot render with {backend} ({error}); "
            "install libegl1, libegl-mesa0 and libgl1-mesa-dri"
        ) from error
    return context


class Cameras:
    """Use from the thread that made it. `capture` reads the bench; `render` no longer does."""

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self.data = copy.copy(bench.data)
        self._gl = _headless_context()
        self._context = mujoco.MjrContext(bench.model, mujoco.mjtFontScale.mjFONTSCALE_50)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        self._scene = mujoco.MjvScene(bench.model, maxgeom=2 * bench.model.ngeom)
        noise = bench.noise_rng.normal(0, NOISE_LEVELS, (2 * SIZE, 2 * SIZE, 3))
        self._noise = noise.round().astype(np.int16)

    def capture(self) -> None:
        model = self._bench.model
        self.data.qpos[:] = self._bench.data.qpos
        self.data.mocap_pos[:] = self._bench.data.mocap_pos
        for name, vessel in self._bench.vessels.items():
            inside = model.geom(f"{name}/liquid")
            depth_m = vessel.liquid.volume_ml * 1e-6 / (np.pi * (vessel.shape.diameter_m / 2) ** 2)
            inside.size[1], inside.pos[2] = max(depth_m / 2, 1e-5), depth_m / 2 + 0.002
            inside.rgba[:] = self._colour(vessel.liquid)

            radius_m = np.sqrt(vessel.puddle.volume_ml * 1e-6 / (np.pi * PUDDLE_DEPTH_M))
            self._show(f"{name}/puddle", vessel.puddle_m, radius_m, 0.0015, vessel.puddle)
            top_m, bottom_m = vessel.stream_m or (np.array(HIDDEN), HIDDEN[2])
            half_m = (top_m[2] - bottom_m) / 2
            self._show(f"{name}/stream", top_m - [0, 0, half_m], 0.003, half_m, vessel.liquid)

    def render(self) -> dict[str, Pixels]:
        mujoco.mj_kinematics(self._bench.model, self.data)
        mujoco.mj_comPos(self._bench.model, self.data)
        mujoco.mj_camlight(self._bench.model, self.data)
        self._gl.make_current()
        pictures = {}
        for name in CAMERAS:
            row, column = self._bench.noise_rng.integers(SIZE, size=2)
            noise = self._noise[row : row + SIZE, column : column + SIZE]
            noisy = cv2.add(self._draw(name), noise, dtype=cv2.CV_8U)
            pictures[name] = np.asarray(noisy, np.uint8)
        return pictures

    def close(self) -> None:
        self._gl.make_current()
        self._context.free()
        self._gl.free()

    def _draw(self, name: str) -> Pixels:
        model, everything = self._bench.model, mujoco.mjtCatBit.mjCAT_ALL
        camera = mujoco.MjvCamera()
        camera.type, camera.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, model.camera(name).id
        options = mujoco.MjvOption()
        mujoco.mjv_updateScene(model, self.data, options, None, camera, everything, self._scene)
        window, pixels = mujoco.MjrRect(0, 0, SIZE, SIZE), np.empty((SIZE, SIZE, 3), np.uint8)
        mujoco.mjr_render(window, self._scene, self._context)
        mujoco.mjr_readPixels(pixels, None, window, self._context)
        return pixels[::-1]

    def _show(self, name: str, at_m: Any, radius_m: float, half_m: float, liquid: Liquid) -> None:
        model = self._bench.model
        self.data.mocap_pos[model.body(name).mocapid[0]] = at_m
        model.geom(name).size[:2] = max(radius_m, 1e-5), max(half_m, 1e-5)
        model.geom(name).rgba[:] = self._colour(liquid)

    def _colour(self, liquid: Liquid) -> tuple[float, ...]:
        if liquid.volume_ml < 0.3:
            return (0.0, 0.0, 0.0, 0.0)
        colours = [self._bench.protocol.reagents[name].colour for name in liquid.by_reagent_ml]
        return (*np.average(colours, axis=0, weights=list(liquid.by_reagent_ml.values())), 1.0)
