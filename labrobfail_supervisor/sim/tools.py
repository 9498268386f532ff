"""What a rod or a pipette does to the liquid that it is in."""

import cmath
from collections.abc import Sequence
from dataclasses import dataclass, field

from labrobfail_supervisor.sim.liquid import Liquid, Piece, Vessel

FILM_ML = 0.05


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
