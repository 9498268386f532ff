"""The faults that can be set up on the bench.

Each is a fact about the bench, not about the commands: it is still there on a retry, and the
joint states look nominal until contact.
"""

from dataclasses import dataclass

import numpy as np

from labrobfail_supervisor.core.errors import InputError, not_one_of
from labrobfail_supervisor.core.protocol import Protocol, Step
from labrobfail_supervisor.core.taxonomy import FailureType

NO_FAULT = "none"


@dataclass(frozen=True)
class Fault:
    """`labware` stands `offset_m` from its place, or loses its grip after `slip_after_s` aloft."""

    failure_type: FailureType
    labware: str
    offset_m: tuple[float, float] = (0.0, 0.0)
    slip_after_s: float | None = None


@dataclass(frozen=True)
class _Recipe:
    skill: str
    role: str
    distance_m: tuple[float, float] = (0.0, 0.0)
    off_sideways_rad: float = np.pi / 2
    slip_after_s: tuple[float, float] | None = None

    def step(self, protocol: Protocol) -> Step | None:
        fitting = (s for s in protocol.steps if s.skill == self.skill and getattr(s, self.role))
        return next(fitting, None)


_RECIPES = {
    FailureType.GRASP_TARGET_MISALIGNMENT: _Recipe("pick", "object", (0.032, 0.048), 0.6),
    FailureType.TARGET_POSITIONING_DEVIATION: _Recipe("place", "target", (0.028, 0.05)),
    FailureType.OPERATION_POSITION_ERROR: _Recipe("pour", "target", (0.042, 0.06)),
    FailureType.OBJECT_SLIPPAGE: _Recipe("pick", "object", slip_after_s=(0.5, 1.2)),
}


def faults_of(protocol: Protocol) -> list[FailureType]:
    return [kind for kind, recipe in _RECIPES.items() if recipe.step(protocol)]


def draw_fault(name: str, protocol: Protocol, rng: np.random.Generator) -> Fault | None:
    if name == NO_FAULT:
        return None
    if name not in faults_of(protocol):
        choices = [NO_FAULT, *faults_of(protocol)]
        raise InputError(f"scenario '{protocol.name}': {not_one_of('fault', name, choices)}")
    recipe = _RECIPES[FailureType(name)]
    labware = getattr(recipe.step(protocol), recipe.role)
    x_m, y_m = protocol.labware[labware].position_m or (1.0, 0.0)
    # The fingers close along the line from the arm's base through the labware.
    sideways_rad = np.arctan2(y_m, x_m) + rng.choice([0.0, np.pi])
    bearing_rad = sideways_rad + rng.uniform(-1, 1) * recipe.off_sideways_rad
    distance_m = rng.uniform(*recipe.distance_m)
    return Fault(
        FailureType(name),
        labware,
        (float(distance_m * np.cos(bearing_rad)), float(distance_m * np.sin(bearing_rad))),
        float(rng.uniform(*recipe.slip_after_s)) if recipe.slip_after_s else None,
    )
