"""Liquid as volumes: it leaves a vessel at the lip and falls straight down.

The surface is a plane that sloshes as the first mode of a cylinder does, and that stirring lifts
at the wall. `docs/simulation.md` lists what this leaves out.
"""

import cmath
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from labrobfail_supervisor.execution.pose import UP, Array
from labrobfail_supervisor.protocol.labware import Labware
from labrobfail_supervisor.protocol.shapes import hollow, mouth_radius_m
from labrobfail_supervisor.protocol.steps import Reagent

GRAVITY_M_S2 = 9.81
DRAIN_TIME_S = 0.2
"""For water. It grows as the fourth root of the viscosity, as the damping of a slosh does."""
SLOSH_DAMPING = 0.12
SWIRL_TIME_S = 0.4
UPRIGHT_RAD = 0.3
TRACE_ML = 0.01
FILM_ML = 0.05


@dataclass
class Liquid:
    by_reagent_ml: Counter[str] = field(default_factory=Counter)

    @property
    def volume_ml(self) -> float:
        return float(sum(self.by_reagent_ml.values()))

    def pour_into(self, other: "Liquid", volume_ml: float) -> None:
        share = min(volume_ml / self.volume_ml, 1.0) if self.volume_ml > 0 else 0.0
        moved = {name: amount * share for name, amount in self.by_reagent_ml.items()}
        other.by_reagent_ml.update(moved)
        self.by_reagent_ml.subtract(moved)

    def viscosity_mpa_s(self, reagents: Mapping[str, Reagent]) -> float:
        """Return the geometric mean of the reagents' viscosities, by volume."""
        logs = (ml * math.log(reagents[n].viscosity_mpa_s) for n, ml in self.by_reagent_ml.items())
        return math.exp(sum(logs) / max(self.volume_ml, TRACE_ML))


@dataclass
class Piece:
    """Loose labware, in the world frame. `puddle` is what has been spilt from it."""

    shape: Labware
    liquid: Liquid
    base_m: Array = field(default_factory=lambda: np.zeros(3))
    axis: Array = field(default_factory=lambda: UP.copy())
    velocity_m_s: Array = field(default_factory=lambda: np.zeros(3))
    puddle: Liquid = field(default_factory=Liquid)
    puddle_m: Array = field(default_factory=lambda: np.zeros(3))
    stream_m: tuple[Array, float] | None = None

    @property
    def tilt_rad(self) -> float:
        return math.acos(min(max(self.axis[2], -1.0), 1.0))

    def let_out(self, volume_ml: float, outlet_m: Array, vessels: Sequence["Vessel"]) -> None:
        """Let liquid fall into the highest vessel under the outlet, or else onto the bench."""
        catching = [vessel for vessel in vessels if vessel is not self and vessel.catches(outlet_m)]
        below = max(catching, key=lambda vessel: vessel.base_m[2], default=None)
        if below:
            below.receive(self.liquid, volume_ml)
        else:
            weight = volume_ml / (self.puddle.volume_ml + volume_ml)
            self.puddle_m = self.puddle_m + weight * (outlet_m * [1, 1, 0] - self.puddle_m)
            self.liquid.pour_into(self.puddle, volume_ml)
        if volume_ml > 0.04 and outlet_m[2] > 0.005:
            self.stream_m = (outlet_m, float(below.base_m[2]) if below else 0.0)


@dataclass
class Vessel(Piece):
    """A piece of labware that holds liquid.

    Attributes:
        slope: Of the surface, as x + iy; it rises that way.
        swirl_rad_s: How fast the liquid turns.
        turns: Made in it by a rod or by swinging; `fresh_turns` are those since the last addition.
        received: Pairs of a reagent that fell in and the one that it mostly fell on.
    """

    cracked: bool = False
    capped: bool = False
    slope: complex = 0j
    swirl_rad_s: float = 0.0
    driven_rad_s: float = 0.0
    turns: float = 0.0
    fresh_turns: float = 0.0
    heated_s: float = 0.0
    received: Counter[tuple[str, str]] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self.inside = hollow(self.shape)
        self.lip_radius_m = mouth_radius_m(self.shape)
        self._slope_rate = self._sideways_m_s = 0j
        self._disturbed = True

    @property
    def mouth_m(self) -> Array:
        return self.base_m + self.shape.height_m * self.axis

    @property
    def surface_m(self) -> float:
        """The height of the liquid above the bench, with the vessel upright."""
        return float(self.base_m[2]) + self.inside.level_m(self.liquid.volume_ml)

    def catches(self, point_m: Array) -> bool:
        if self.capped or self.tilt_rad > UPRIGHT_RAD or point_m[2] <= self.base_m[2]:
            return False
        return bool(np.hypot(*(point_m - self.mouth_m)[:2]) < self.lip_radius_m - 0.002)

    def receive(self, source: Liquid, volume_ml: float) -> None:
        if self.liquid.volume_ml > 1.0:
            [(main, _)] = self.liquid.by_reagent_ml.most_common(1)
            share = volume_ml / max(source.volume_ml, TRACE_ML)
            self.received.update({(n, main): share * ml for n, ml in source.by_reagent_ml.items()})
        source.pour_into(self.liquid, volume_ml)
        self.fresh_turns, self._disturbed = 0.0, True

    def turn(self, angle_rad: float, duration_s: float) -> None:
        """Note that a rod, or the vessel itself, has gone this far round."""
        self.driven_rad_s = abs(angle_rad) / duration_s
        self.turns += abs(angle_rad) / math.tau
        self.fresh_turns += abs(angle_rad) / math.tau

    def flow(self, vessels: Sequence["Vessel"], viscosity_mpa_s: float, duration_s: float) -> None:
        thickness = viscosity_mpa_s**0.25
        self._slosh(thickness, duration_s)
        self.swirl_rad_s += (self.driven_rad_s - self.swirl_rad_s) * duration_s / SWIRL_TIME_S
        self.driven_rad_s, self.stream_m = 0.0, None
        level = np.array([-self.slope.real, -self.slope.imag, 1.0]) / math.hypot(abs(self.slope), 1)
        upright = float(self.axis @ level)
        held_ml = self.inside.capacity_ml(math.acos(min(max(upright, -1.0), 1.0)))
        rise_m = (self.swirl_rad_s * self.lip_radius_m) ** 2 / (4 * GRAVITY_M_S2)
        held_ml = (
            0.0 if self.cracked else max(held_ml - 1e6 * math.pi * self.lip_radius_m**2 * rise_m, 0)
        )
        excess_ml = 0.0 if self.capped and not self.cracked else self.liquid.volume_ml - held_ml
        self._disturbed = excess_ml > TRACE_ML or abs(self.slope) + self.swirl_rad_s > 0.01
        if excess_ml <= TRACE_ML:
            return
        downhill = upright * self.axis - level
        downhill /= max(float(np.linalg.norm(downhill)), 1e-9)
        outlet_m = self.base_m if self.cracked else self.mouth_m + downhill * self.lip_radius_m
        self.let_out(
            excess_ml * min(duration_s / (DRAIN_TIME_S * thickness), 1.0), outlet_m, vessels
        )

    @property
    def calm(self) -> bool:
        """Whether `flow` would change nothing."""
        moving = self._sideways_m_s or self.driven_rad_s or self.velocity_m_s.any()
        return not (self._disturbed or moving)

    def _slosh(self, thickness: float, duration_s: float) -> None:
        sideways_m_s, before_m_s = complex(*self.velocity_m_s[:2]), self._sideways_m_s
        self._sideways_m_s = sideways_m_s
        if min(abs(sideways_m_s), abs(before_m_s)) > 0.02:
            # Carrying goes straight; only circling turns the velocity this fast.
            veer_rad = cmath.phase(sideways_m_s / before_m_s)
            if 2.0 * duration_s < abs(veer_rad) < 1.0:
                self.turn(veer_rad, duration_s)
        resting = -(sideways_m_s - before_m_s) / duration_s / GRAVITY_M_S2
        wave = 1.84 / (self.shape.diameter_m / 2)
        depth_m = max(self.inside.level_m(self.liquid.volume_ml), 0.005)
        natural_rad_s = math.sqrt(GRAVITY_M_S2 * wave * math.tanh(wave * depth_m))
        damping, part_s = min(SLOSH_DAMPING * thickness, 1.0), duration_s / 5
        for _ in range(5):
            pull = natural_rad_s * (resting - self.slope) - 2 * damping * self._slope_rate
            self._slope_rate += natural_rad_s * pull * part_s
            self.slope += self._slope_rate * part_s


@dataclass
class Tool(Piece):
    """A rod or a pipette, with its base at its point. Its `film` comes off in the next liquid."""

    film: Liquid = field(default_factory=Liquid)
    dipped_in: Vessel | None = None
    squeeze: float = 0.0

    def __post_init__(self) -> None:
        self._heading_m_s = 0j

    def dip(self, vessels: Sequence[Vessel], duration_s: float) -> None:
        point_m = self.base_m
        wet = (v for v in vessels if point_m[2] < v.surface_m and v.liquid.volume_ml > 1.0)
        vessel = next((vessel for vessel in wet if vessel.catches(point_m)), None)
        if vessel is not self.dipped_in:
            if self.dipped_in:
                self.dipped_in.liquid.pour_into(self.film, FILM_ML)
            if vessel:
                self.film.pour_into(vessel.liquid, self.film.volume_ml)
        self.dipped_in = vessel
        heading_m_s, before_m_s = complex(*self.velocity_m_s[:2]), self._heading_m_s
        self._heading_m_s = heading_m_s
        if vessel and min(abs(heading_m_s), abs(before_m_s)) > 0.01:
            veer_rad = cmath.phase(heading_m_s / before_m_s)
            if abs(veer_rad) < 1.0:
                vessel.turn(veer_rad, duration_s)

    def work_bulb(self, squeeze: float, vessels: Sequence[Vessel]) -> None:
        """Set the squeeze, from 0 to 1. More expels; less draws, if the point is in liquid."""
        volume_ml, self.squeeze = (squeeze - self.squeeze) * self.shape.stroke_ml, squeeze
        self.stream_m = None
        if volume_ml < 0 and self.dipped_in:
            self.dipped_in.liquid.pour_into(self.liquid, -volume_ml)
        elif (leaving_ml := min(volume_ml, self.liquid.volume_ml)) > 1e-9:
            self.let_out(leaving_ml, self.base_m, vessels)
