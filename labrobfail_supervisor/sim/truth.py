"""What really happened on the bench, for scoring. Nothing that judges or recovers may see it."""

from dataclasses import dataclass

import numpy as np

from labrobfail_supervisor.sim.bench import Bench

PLACE_TOLERANCE_M = 0.02
UPRIGHT_RAD = np.radians(10)
SPILL_ML = 1.0
POURED_SHARE = 0.95


@dataclass(frozen=True)
class Truth:
    """`problems` is empty once the protocol's goal has been met with no harm done."""

    problems: list[str]
    spilled_ml: float
    hazardous_spill: bool
    tilts_deg: dict[str, float]


def assess(bench: Bench) -> Truth:
    protocol, vessels = bench.protocol, bench.vessels
    problems = []
    for name, vessel in vessels.items():
        if vessel.cracked:
            problems.append(f"{name} fell and cracked")
        elif vessel.tilt_rad > UPRIGHT_RAD:
            problems.append(f"{name} is not upright")
        if vessel.puddle.volume_ml > SPILL_ML:
            problems.append(f"{vessel.puddle.volume_ml:.0f} ml was spilt from {name}")

    due_ml = {name: sum(vessel.shape.contents_ml.values()) for name, vessel in vessels.items()}
    gained_ml: dict[str, float] = {}
    last_handling = {}
    for step in protocol.steps:
        if step.skill == "pour" and {step.object, step.target} <= vessels.keys():
            gained_ml[step.target] = gained_ml.get(step.target, 0.0) + due_ml[step.object]
            due_ml[step.target] += due_ml[step.object]
            due_ml[step.object] = 0.0
        elif step.skill in ("pick", "place") and step.object in vessels:
            last_handling[step.object] = step
    for name, gain_ml in gained_ml.items():
        short_ml = due_ml[name] - vessels[name].liquid.volume_ml
        if short_ml > (1 - POURED_SHARE) * gain_ml:
            problems.append(f"{name} is {short_ml:.0f} ml short")
    for name, step in last_handling.items():
        aloft = vessels[name].base_m[2] > 0.003
        if step.skill == "pick":
            problems += [] if aloft else [f"{name} was not lifted"]
            continue
        off_m = float(np.hypot(*(vessels[name].base_m - bench.position_m(step.target))[:2]))
        if aloft or off_m > PLACE_TOLERANCE_M:
            problems.append(f"{name} does not stand on {step.target} ({off_m * 1000:.0f} mm off)")

    puddles = [vessel.puddle for vessel in vessels.values()]
    return Truth(
        problems,
        spilled_ml=round(sum(puddle.volume_ml for puddle in puddles), 1),
        hazardous_spill=any(
            volume_ml > SPILL_ML and protocol.reagents[reagent].hazards
            for puddle in puddles
            for reagent, volume_ml in puddle.by_reagent_ml.items()
        ),
        tilts_deg={n: round(float(np.degrees(v.tilt_rad)), 1) for n, v in vessels.items()},
    )
