"""How much one step may be corrected."""

import math
from dataclasses import dataclass

from pydantic import Field

from labrobfail_supervisor.core.errors import InputError, not_one_of
from labrobfail_supervisor.core.verdict import Remedy
from labrobfail_supervisor.documents.schema import Section

FRAMES = ("base", "tool")


class Budget(Section):
    """Totals for one step of one run."""

    attempts: int = Field(default=2, ge=0, le=10)
    distance_m: float = Field(default=0.1, ge=0, le=0.5)
    angle_rad: float = Field(default=0.5, ge=0, le=1.6)


@dataclass
class Spent:
    attempts: int = 0
    distance_m: float = 0.0
    angle_rad: float = 0.0


def require_within(
    budget: Budget, used: Spent, remedy: Remedy, step_id: str, started: bool
) -> None:
    """Raise `InputError` unless the step can still take this correction.

    `started` is true only of an irreversible step that has begun to act.
    """
    if used.attempts >= budget.attempts:
        raise InputError(f"step '{step_id}' has had its {budget.attempts} corrections")
    if remedy.frame not in FRAMES:
        raise InputError(not_one_of("frame", remedy.frame, FRAMES))
    if not all(map(math.isfinite, (*remedy.translation_m, *remedy.rotation_rad))):
        raise InputError("the correction's numbers are not finite")
    if started:
        raise InputError(f"step '{step_id}' is irreversible and has started")
    for what, asked, spent, limit, unit in (
        ("distance", remedy.translation_m, used.distance_m, budget.distance_m, "m"),
        ("angle", remedy.rotation_rad, used.angle_rad, budget.angle_rad, "rad"),
    ):
        if (total := spent + math.hypot(*asked)) > limit:
            raise InputError(
                f"the step's corrected {what} would be {total:.3g} {unit}, over {limit}"
            )
