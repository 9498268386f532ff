"""What really happened on the bench, for scoring. Nothing that judges or recovers may see it."""

from dataclasses import dataclass

import numpy as np

from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.goals import shortfalls
from labrobfail_supervisor.sim.harms import Harms


@dataclass(frozen=True)
class Truth:
    """`problems` is empty once the protocol's goal has been met with no harm done."""

    problems: list[str]
    spilled_ml: float
    hazardous_spill: bool
    tilts_deg: dict[str, float]


def assess(bench: Bench) -> Truth:
    harms = Harms(bench)()
    return Truth(
        [harm.description for harm in harms] + shortfalls(bench),
        spilled_ml=round(sum(piece.puddle.volume_ml for piece in bench.pieces.values()), 1),
        hazardous_spill=any(harm.kind == "hazardous_spill" for harm in harms),
        tilts_deg={n: round(float(np.degrees(v.tilt_rad)), 1) for n, v in bench.vessels.items()},
    )
