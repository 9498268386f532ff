"""Renders pictures of the bench."""

import os
from collections.abc import Sequence
from importlib import import_module
from typing import Any

import cv2
import mujoco
import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.cameras.frames import Pixels
from labrobfail_supervisor.cameras.sim_mounts import CAMERAS
from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.display import Display

SIZE = 256
RATE_HZ = 10.0
NOISE_LEVELS = 2.0
EXPOSED_LEVEL, GAINS, EXPOSURE_S = 118.0, (0.5, 2.5), 0.4
PENUMBRA_M = 0.05


class RendererError(InputError):
    """This machine cannot make pictures."""


def _headless_context(size_px: int) -> Any:
    """`mujoco.Renderer` settles on a backend when MuJoCo is first imported, which is too early."""
    backend = "osmesa" if os.environ.get("MUJOCO_GL") == "osmesa" else "egl"
    # The software renderer's own threads only slow down pictures this small.
    os.environ.setdefault("LP_NUM_THREADS", "0")
    try:
        context = import_module(f"mujoco.{backend}").GLContext(size_px, size_px)
        context.make_current()
    except Exception as error:
        raise RendererError(
            f"MuJoCo cannot render with {backend} ({error}); "
            "install libegl1, libegl-mesa0 and libgl1-mesa-dri"
        ) from error
    return context


class Cameras:
    """Renders the `views`, on the thread that made it. Only `capture` reads the bench.

    With an `rng` for its noise, it leaves the episode as it would be without these cameras.
    """

    def __init__(
        self,
        bench: Bench,
        size_px: int = SIZE,
        views: Sequence[str] = CAMERAS,
        rng: np.random.Generator | None = None,
    ) -> None:
        self._bench, self._size_px, self._views = bench, size_px, views
        self._rng = rng or bench.noise_rng
        self.data = mujoco.MjData(bench.model)
        self._display = Display(bench, self.data)
        self._gl = _headless_context(size_px)
        bench.model.vis.global_.offwidth = bench.model.vis.global_.offheight = size_px
        self._context = mujoco.MjrContext(bench.model, mujoco.mjtFontScale.mjFONTSCALE_50)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        self._scene = mujoco.MjvScene(bench.model, maxgeom=2 * bench.model.ngeom)
        scenery = bench.setup.scenery
        levels = scenery.noise_levels if scenery else NOISE_LEVELS
        noise = self._rng.normal(0, levels, (2 * size_px, 2 * size_px, 3))
        self._noise = noise.round().astype(np.int16)
        self._glare = {name: scenery.glare(size_px) for name in CAMERAS} if scenery else {}
        self._gains: dict[str, float] = {}
        self._captured_s = self._rendered_s = 0.0

    def capture(self) -> None:
        self.data.qpos[:] = self._bench.data.qpos
        self.data.mocap_pos[:] = self._bench.data.mocap_pos
        self._display.update()
        self._captured_s = self._bench.time_s

    def render(self) -> dict[str, Pixels]:
        mujoco.mj_kinematics(self._bench.model, self.data)
        mujoco.mj_comPos(self._bench.model, self.data)
        mujoco.mj_camlight(self._bench.model, self.data)
        self._gl.make_current()
        pictures = {}
        for name in self._views:
            row, column = self._rng.integers(self._size_px, size=2)
            noise = self._noise[row:, column:][: self._size_px, : self._size_px]
            noise = noise + self._glare[name] if self._glare else noise
            noisy = cv2.add(self._exposed(name, self._draw(name)), noise, dtype=cv2.CV_8U)
            pictures[name] = np.asarray(noisy, np.uint8)
        self._rendered_s = self._captured_s
        return pictures

    def shoot(self) -> dict[str, Pixels]:
        self.capture()
        return self.render()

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
        window = mujoco.MjrRect(0, 0, self._size_px, self._size_px)
        pixels = np.empty((self._size_px, self._size_px, 3), np.uint8)
        mujoco.mjr_render(window, self._scene, self._context)
        shadow = self._bench.appearance.shadow
        depths = np.empty(pixels.shape[:2], np.float32) if shadow else None
        mujoco.mjr_readPixels(pixels, depths, window, self._context)
        if shadow and depths is not None:
            middle_m, radius_m, darkest = shadow
            aside_m = np.linalg.norm((self._points_m(name, depths) - middle_m)[..., :2], axis=2)
            shares = np.clip((radius_m - aside_m) / PENUMBRA_M + 0.5, 0, 1)
            pixels = (pixels * (1 - darkest * shares)[..., None]).astype(np.uint8)
        return np.asarray(cv2.flip(pixels, 0), np.uint8)

    def _points_m(self, name: str, depths: NDArray[np.float32]) -> NDArray[np.float64]:
        """What each pixel shows, in the base frame. The rows run from the bottom up."""
        model, camera = self._bench.model, self.data.camera(name)
        near_m, far_m = model.stat.extent * np.array([model.vis.map.znear, model.vis.map.zfar])
        ahead_m = near_m / (1 - depths * (1 - near_m / far_m))
        slopes = np.tan(np.radians(model.camera(name).fovy[0]) / 2) * np.linspace(
            -1, 1, len(depths)
        )
        rays = np.stack([*np.meshgrid(slopes, slopes), -np.ones(depths.shape)], axis=-1)
        return np.asarray(camera.xpos + (ahead_m[..., None] * rays) @ camera.xmat.reshape(3, 3).T)

    def _exposed(self, name: str, pixels: Pixels) -> Pixels:
        """With auto-exposure, the gain follows the picture's brightness a moment behind."""
        if not self._bench.setup.auto_exposure:
            return pixels
        wanted = float(np.clip(EXPOSED_LEVEL / (pixels[::8, ::8].mean() + 1), *GAINS))
        kept = np.exp((self._rendered_s - self._captured_s) / EXPOSURE_S)
        self._gains[name] = gain = wanted + kept * (self._gains.get(name, wanted) - wanted)
        return np.asarray(cv2.convertScaleAbs(pixels, alpha=gain), np.uint8)
