"""Randomises the room around the labware. Seen and novel scenes share no range."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import cv2
import mujoco
import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.cameras.sim_mounts import Mount
from labrobfail_supervisor.protocol.fixtures import turned
from labrobfail_supervisor.protocol.shapes import Array
from labrobfail_supervisor.sim.geoms import GEOM, VISUAL

Range = tuple[float, float]
_TEXTURE_PX = 128


@dataclass(frozen=True)
class Ranges:
    """The ranges that a room is drawn from. `camera_turn_deg` is about the bench, either way.

    `chroma` is the spread of the table's channels, and `warmth` the light's red less its blue.
    """

    patterns: tuple[str, ...]
    chroma: Range
    warmth: Range
    camera_turn_deg: Range
    noise_levels: Range
    glare_stretch: Range
    clutter: tuple[str, ...]


SEEN = Ranges(
    patterns=("plain", "tiles", "speckled", "stripes"),
    chroma=(0.0, 0.2),
    warmth=(0.0, 0.07),
    camera_turn_deg=(0.0, 7.0),
    noise_levels=(0.8, 2.6),
    glare_stretch=(1.0, 1.6),
    clutter=("carton", "notebook", "tin"),
)
NOVEL = Ranges(
    patterns=("wood", "marble", "terrazzo", "dots"),
    chroma=(0.26, 0.45),
    warmth=(0.12, 0.24),
    camera_turn_deg=(10.0, 18.0),
    noise_levels=(3.0, 4.5),
    glare_stretch=(3.0, 6.0),
    clutter=("ball", "marker", "glove"),
)

# Each piece's shape, half sizes in metres, and whether it lies on its side.
_CLUTTER = {
    "carton": (GEOM.mjGEOM_BOX, (0.03, 0.022, 0.02), False),
    "notebook": (GEOM.mjGEOM_BOX, (0.045, 0.035, 0.004), False),
    "tin": (GEOM.mjGEOM_CYLINDER, (0.024, 0.02, 0.02), False),
    "ball": (GEOM.mjGEOM_SPHERE, (0.02, 0.02, 0.02), False),
    "marker": (GEOM.mjGEOM_CAPSULE, (0.008, 0.04, 0.008), True),
    "glove": (GEOM.mjGEOM_ELLIPSOID, (0.045, 0.028, 0.008), False),
}


def _blotches(rng: np.random.Generator, cells: int) -> Array:
    size = (_TEXTURE_PX, _TEXTURE_PX)
    return np.asarray(cv2.resize(rng.random((cells, cells)), size, interpolation=cv2.INTER_CUBIC))


_ROWS, _COLUMNS = np.mgrid[:_TEXTURE_PX, :_TEXTURE_PX] * 2 * np.pi / _TEXTURE_PX
_SHADES: dict[str, Callable[[np.random.Generator], Array]] = {
    "wood": lambda rng: 0.85 + 0.13 * np.sin(9 * _ROWS + 7 * _blotches(rng, 4)),
    "marble": lambda rng: 1 - 0.35 * np.exp(-np.abs(_blotches(rng, 7) - 0.5) * 18),
    "terrazzo": lambda rng: 0.62 + 0.19 * np.digitize(_blotches(rng, 22), [0.3, 0.75]),
    "dots": lambda rng: 1 - 0.35 * (np.cos(4 * _ROWS) + np.cos(4 * _COLUMNS) > 1.2),
}


class Scenery:
    """One room drawn from `ranges`. Clutter does not collide, and stands on `free_spots_m`."""

    def __init__(self, ranges: Ranges, free_spots_m: Array, rng: np.random.Generator) -> None:
        self._rng, self._ranges = rng, ranges
        self.pattern = str(rng.choice(ranges.patterns))
        self.noise_levels = rng.uniform(*ranges.noise_levels)
        self._chroma = rng.uniform(*ranges.chroma)
        self._warmth = self._either_way(ranges.warmth)
        self._turns_deg = {n: self._either_way(ranges.camera_turn_deg) for n in ("front", "side")}
        self._spots_m = rng.permutation(free_spots_m)[: rng.integers(7)]
        self._clutter = [str(rng.choice(ranges.clutter)) for _ in self._spots_m]
        self._glare_stretch = rng.uniform(*ranges.glare_stretch)

    def describe(self) -> dict[str, Any]:
        return {
            "pattern": self.pattern,
            "chroma": round(self._chroma, 3),
            "warmth": round(abs(self._warmth), 3),
            "camera_turn_deg": [round(abs(turn), 1) for turn in self._turns_deg.values()],
            "noise_levels": round(self.noise_levels, 2),
            "glare_stretch": round(self._glare_stretch, 2),
            "clutter": self._clutter,
        }

    def moved(self, name: str, mount: Mount) -> Mount:
        """Return a fixed camera swung about what it looks at, and a little nearer or further."""
        stretch = self._rng.uniform(0.97, 1.06) * np.array([1, 1, self._rng.uniform(0.88, 1.15)])
        away_m = turned(mount.away_m * stretch, np.radians(self._turns_deg[name]))
        return replace(mount, away_m=away_m)

    def furnish(self, spec: Any) -> None:
        rng = self._rng
        if self.pattern in _SHADES:
            shades = np.clip(_SHADES[self.pattern](rng) * 255, 0, 255).astype(np.uint8)
            texture = spec.add_texture(
                name=self.pattern,
                type=mujoco.mjtTexture.mjTEXTURE_2D,
                width=_TEXTURE_PX,
                height=_TEXTURE_PX,
                nchannel=3,
            )
            texture.data = np.repeat(shades, 3).tobytes()
            material = spec.add_material(name=self.pattern)
            material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = self.pattern
        for spot_m, piece in zip(self._spots_m, self._clutter, strict=True):
            shape, half_m, lying = _CLUTTER[piece]
            size_m, turn_rad = np.multiply(half_m, rng.uniform(0.7, 1.1)), rng.uniform(0, np.pi)
            axis = [np.cos(turn_rad), np.sin(turn_rad), 0]
            quaternion = [1, *axis] if lying else [axis[0], 0, 0, axis[1]]
            spec.worldbody.add_geom(
                type=shape,
                size=size_m,
                pos=[*spot_m, size_m[2]],
                quat=quaternion,
                rgba=[*rng.uniform(0.1, 0.95, 3), 1],
                **VISUAL,
            )

    def table_colour(self) -> Array:
        channels = np.array([0.0, self._rng.random(), 1.0]) * self._chroma
        return np.asarray(
            self._rng.permutation(channels) + self._rng.uniform(0.15, 0.9 - self._chroma)
        )

    def light_colour(self) -> Array:
        return np.asarray(self._rng.uniform(0.28, 0.62) + self._warmth * np.array([0.5, 0, -0.5]))

    def glare(self, size_px: int) -> NDArray[np.int16]:
        """Draw the levels that a reflection adds to one camera's picture; half have none."""
        rng = self._rng
        rows, columns = np.mgrid[:size_px, :size_px] / size_px - rng.random((2, 1, 1))
        turn_rad, width = rng.uniform(0, np.pi), rng.uniform(0.04, 0.12)
        along = (rows * np.cos(turn_rad) + columns * np.sin(turn_rad)) / self._glare_stretch
        across = columns * np.cos(turn_rad) - rows * np.sin(turn_rad)
        levels = max(rng.uniform(-110, 110), 0) * np.exp(-(along**2 + across**2) / width**2)
        return np.repeat(levels.astype(np.int16)[:, :, None], 3, axis=2)

    def _either_way(self, magnitudes: Range) -> float:
        return float(self._rng.choice([-1, 1]) * self._rng.uniform(*magnitudes))
