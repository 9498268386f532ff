"""The failure generator: causes on the bench, and at the control, physics and semantic levels."""

from dataclasses import replace
from enum import StrEnum

import numpy as np

from labrobfail_supervisor.core.errors import InputError, not_one_of
from labrobfail_supervisor.core.taxonomy import FailureType
from labrobfail_supervisor.protocol.steps import Protocol
from labrobfail_supervisor.sim.faults import (
    control,
    disturbances,
    handling,
    misplacement,
    physics,
    semantic,
)
from labrobfail_supervisor.sim.faults.fault import Cause, Fault, Site

NO_FAULT = "none"
STRENGTHS = (0.1, 2.0)
CAUSES = (
    *misplacement.CAUSES,
    *physics.CAUSES,
    *control.CAUSES,
    *semantic.CAUSES,
    *handling.CAUSES,
)
OUTSIDE_THE_SKILLS = ("bench", "physics")
"""The levels of the faults that also strike a policy."""


class FaultSet(StrEnum):
    """What goes wrong: the arm's own work, or the bench around it."""

    ARM = "arm"
    DISTURBANCES = "disturbances"


def causes_of(protocol: Protocol) -> list[Cause]:
    return [cause for cause in CAUSES if cause.sites(protocol)]


def disturbances_of(protocol: Protocol) -> list[str]:
    return [cause.name for cause in disturbances.CAUSES if cause.sites(protocol)]


def faults_of(protocol: Protocol) -> list[FailureType]:
    return list(dict.fromkeys(cause.aims_at for cause in causes_of(protocol)))


def require_outside_the_skills(fault: Fault | None) -> None:
    """Refuse a fault that would do nothing, as a policy has taken the skills' place."""
    if fault and not (fault.disturbance or fault.level in OUTSIDE_THE_SKILLS):
        able = [cause.name for cause in CAUSES if cause.level in OUTSIDE_THE_SKILLS]
        raise InputError(
            f"the fault {fault.cause} acts in the skills, which a policy replaces; "
            f"give a disturbance or one of {', '.join(dict.fromkeys(able))}"
        )


def any_fault(faults: str, protocol: Protocol, seed: int) -> str:
    """Return one of a set's faults that the protocol can have. The seeds take them in turn."""
    if faults not in list(FaultSet):
        raise InputError(not_one_of("set of faults", faults, FaultSet))
    names = faults_of(protocol) if faults == FaultSet.ARM else disturbances_of(protocol)
    if not names:
        raise InputError(f"scenario '{protocol.name}' has no step that a fault can strike")
    return str(names[seed % len(names)])


def draw_fault(
    name: str,
    protocol: Protocol,
    rng: np.random.Generator,
    strength: float,
    anywhere: bool,
    graded: bool = False,
) -> Fault | None:
    """Draw a fault of a type or a cause. Unless `anywhere`, the first that fits is taken."""
    if not STRENGTHS[0] <= strength <= STRENGTHS[1]:
        raise InputError("the strength must be from {} to {}, not {}".format(*STRENGTHS, strength))
    if name == NO_FAULT:
        return None
    causes = [c for c in CAUSES if name in (c.name, c.aims_at) and c.sites(protocol)]
    causes += [c for c in disturbances.CAUSES if name == c.name and c.sites(protocol)]
    if not causes:
        choices = [NO_FAULT, *faults_of(protocol), *(cause.name for cause in causes_of(protocol))]
        choices += disturbances_of(protocol)
        raise InputError(f"scenario '{protocol.name}': {not_one_of('fault', name, choices)}")
    weights = np.array([cause.weight for cause in causes])
    cause = causes[rng.choice(len(causes), p=weights / weights.sum()) if anywhere else 0]
    sites = cause.sites(protocol)
    site = Site(protocol, int(rng.choice(sites)) if anywhere else sites[0], rng, strength, graded)
    return replace(cause.draw(site), cause=cause.name, level=cause.level, step_id=site.step.id)
