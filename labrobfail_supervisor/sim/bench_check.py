"""Finds what is wrong with the bench itself, from its true state. It is never told the fault."""

from collections import Counter

import numpy as np

from labrobfail_supervisor.core.taxonomy import FailureType
from labrobfail_supervisor.protocol.findings import Finding
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.faults.fault import STRAY
from labrobfail_supervisor.sim.props import PropKind

WORK_AREA_M = 0.3
"""From the nearest labware."""
LOST_ML = 1.0
WAIT_FOR_PERSON = "Hold the arm until the person has gone."


def intruder(bench: Bench) -> PropKind | None:
    """Return the kind of what is in the work area and does not belong there, if anything is."""
    if bench.prop is None:
        return None
    places_m = np.array([bench.position_m(name) for name in bench.protocol.labware])
    near = np.linalg.norm(places_m - bench.prop_m, axis=1).min() < WORK_AREA_M
    return bench.prop.kind if near else None


def wrong_labware(bench: Bench) -> list[str]:
    """Return how the labware differs from the protocol in ways that the arm cannot bring about."""
    if not bench.touched_by_people:
        return []
    found = [f"{name} is not on the bench" for name in sorted(bench.absent)]
    if strays := [n for n, v in bench.vessels.items() if v.liquid.by_reagent_ml[STRAY] > LOST_ML]:
        return [*found, f"{strays[0]} holds a liquid that the protocol does not have"]
    lacking_ml = Counter[str]()
    for name, piece in bench.pieces.items():
        lacking_ml.update(bench.protocol.labware[name].contents_ml)
        lacking_ml.subtract(piece.liquid.by_reagent_ml + piece.puddle.by_reagent_ml)
    return found + [
        f"{ml:.0f} ml of {n} is missing" for n, ml in lacking_ml.items() if ml > LOST_ML
    ]


def check_bench(bench: Bench) -> Finding | None:
    if (kind := intruder(bench)) and bench.prop:
        reason = f"{bench.prop.name} is in the work area"
        if kind is PropKind.PERSON:
            return Finding(FailureType.PROTOCOL_VIOLATION, reason, advice=WAIT_FOR_PERSON)
        return Finding(FailureType.PROTOCOL_VIOLATION, reason)
    for reason in wrong_labware(bench):
        return Finding(FailureType.PROTOCOL_VIOLATION, reason)
    for name in sorted(bench.touched_by_people):
        if bench.pieces[name].axis[2] < 0.5:
            return Finding(FailureType.IMPROPER_HANDLING, f"{name} has been knocked over")
    return None
