"""Liquid as volumes: it leaves a tilted vessel at the lip and falls straight down.

Left out: sloshing, viscosity, splashes, and the weight that a vessel loses as it empties.
"""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from labrobfail_supervisor.core.protocol import Labware
from labrobfail_supervisor.execution.kinematics import Array

DRAIN_TIME_S = 0.2
_SLICES = (np.arange(32) + 0.5) / 16 - 1
_SLICE_SHARES = np.sqrt(1 - _SLICES**2) / np.sqrt(1 - _SLICES**2).sum()


def capacity_ml(vessel: Labware, tilt_rad: float) -> float:
    """What a tilted cylinder holds, with the surface level with the lowest point of its rim."""
    if tilt_rad >= np.pi / 2:
        return 0.0
    radius_m = vessel.diameter_m / 2
    depths_m = np.maximum(vessel.height_m - (1 - _SLICES) * radius_m * np.tan(tilt_rad), 0)
    return float(np.pi * radius_m**2 * depths_m @ _SLICE_SHARES * 1e6)


@dataclass
class Liquid:
    by_reagent_ml: Counter[str] = field(default_factory=Counter)

    @property
    def volume_ml(self) -> float:
        return float(sum(self.by_reagent_ml.values()))

    def pour_into(self, other: "Liquid", volume_ml: float) -> None:
        share = min(volume_ml / self.volume_ml, 1.0) if self.volume_ml else 0.0
        moved = {name: amount * share for name, amount in self.by_reagent_ml.items()}
        other.by_reagent_ml.update(moved)
        self.by_reagent_ml.subtract(moved)


@dataclass
class Vessel:
    """`base_m` and `axis` are in the world frame. `puddle` is what has been spilt from it."""

    shape: Labware
    liquid: Liquid
    base_m: Array = field(default_factory=lambda: np.zeros(3))
    axis: Array = field(default_factory=lambda: np.array([0.0, 0.0, 1.0]))
    cracked: bool = False
    puddle: Liquid = field(default_factory=Liquid)
    puddle_m: Array = field(default_factory=lambda: np.zeros(3))
    stream_m: tuple[Array, float] | None = None

    @property
    def tilt_rad(self) -> float:
        return float(np.arccos(min(max(self.axis[2], -1.0), 1.0)))

    @property
    def mouth_m(self) -> Array:
        return self.base_m + self.shape.height_m * self.axis

    @property
    def lip_m(self) -> Array:
        """The lowest point of the rim."""
        downhill = self.axis[2] * self.axis - [0.0, 0.0, 1.0]
        length = max(float(np.linalg.norm(downhill)), 1e-9)
        return np.asarray(self.mouth_m + downhill / length * self.shape.diameter_m / 2)

    def catches(self, point_m: Array) -> bool:
        mouth_m = self.mouth_m
        inside = np.hypot(*(point_m - mouth_m)[:2]) < self.shape.diameter_m / 2 - 0.002
        return bool(inside and point_m[2] > mouth_m[2] and self.tilt_rad < 0.3)


def flow(vessels: list[Vessel], duration_s: float) -> None:
    for vessel in vessels:
        vessel.stream_m = None
        held_ml = 0.0 if vessel.cracked else capacity_ml(vessel.shape, vessel.tilt_rad)
        excess_ml = vessel.liquid.volume_ml - held_ml
        if excess_ml <= 0.01:
            continue
        leaving_ml = excess_ml * min(duration_s / DRAIN_TIME_S, 1.0)
        outlet_m = vessel.base_m if vessel.cracked else vessel.lip_m
        below = next((v for v in vessels if v is not vessel and v.catches(outlet_m)), None)
        if below is None:
            weight = leaving_ml / (vessel.puddle.volume_ml + leaving_ml)
            vessel.puddle_m = vessel.puddle_m + weight * (outlet_m * [1, 1, 0] - vessel.puddle_m)
        vessel.liquid.pour_into(below.liquid if below else vessel.puddle, leaving_ml)
        if excess_ml > 0.5 and outlet_m[2] > 0.005:
            vessel.stream_m = (outlet_m, float(below.base_m[2]) if below else 0.0)
