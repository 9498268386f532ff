"""The physics level: friction, mass and viscosity."""

from dataclasses import replace

from labrobfail_supervisor.core.taxonomy import FailureType
from labrobfail_supervisor.protocol.expected_state import TAKING
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.sim.faults.fault import Cause, Fault, Physics, Site, at_skills

ALPHA = 0.99
LOW_TAIL = 0.015
"""A 30 N grip fails only at the very bottom of friction's range, so δ is drawn from that share."""
SLIP_AFTER_S = (0.5, 1.2)


def _first_taking(protocol: Protocol, index: int) -> bool:
    takings = [number for number, step in enumerate(protocol.steps) if step.skill in TAKING]
    return takings[:1] == [index]


def _wet_wall(site: Site) -> Fault:
    return Fault(site.step.object, slip_after_s=float(site.rng.uniform(*SLIP_AFTER_S)))


def _scaled(site: Site) -> Fault:
    alpha = min(ALPHA * site.strength, 0.999)
    friction = 1 - alpha + 2 * alpha * site.rng.uniform(0, LOW_TAIL)
    return Fault(physics=replace(Physics.draw(alpha, site.rng), friction=friction))


CAUSES = (
    Cause("wet_wall", "physics", FailureType.OBJECT_SLIPPAGE, at_skills(TAKING), _wet_wall),
    Cause("scaled_physics", "physics", FailureType.OBJECT_SLIPPAGE, _first_taking, _scaled),
)
