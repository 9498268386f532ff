"""How far a step's motion got."""

import numpy as np

from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.detectors.reflex.checks.aim import final_stand
from labrobfail_supervisor.detectors.reflex.moments import StepAttempt
from labrobfail_supervisor.execution.moves import Reach

THERE_M = 0.02
BLOCKED_M, JAMMED_M = 0.006, 0.0045


def broken_off(stretch: StepAttempt) -> bool:
    """The run ends with this step under way."""
    part, tips_m = stretch.part, stretch.tips_m
    poses = [move.pose for move in part.moves if isinstance(move, Reach)]
    if not poses or np.ptp(tips_m, axis=0).max() < 0.004:
        return False
    if poses[-1] is part.final:
        acting = tips_m[stretch.during(Phase.ACT)]
        return not len(acting) or bool(np.ptp(acting, axis=0).max() < 0.01)
    return stretch.phases[-1] is not Phase.LEAVE


def at_final_pose(stretch: StepAttempt) -> bool:
    final = stretch.part.final
    return bool(final and np.linalg.norm(final.position_m - stretch.tips_m[-1]) < THERE_M)


def blocked(stretch: StepAttempt) -> bool:
    """A press has come down on something higher than its button."""
    return bool(stretch.tips_m[:, 2].min() > _lowest_m(stretch) + BLOCKED_M)


def jammed(stretch: StepAttempt) -> bool:
    """An insert has come down on labware that was already there, and has gone on regardless."""
    final, stand = stretch.meant.final, final_stand(stretch)
    if stretch.meant.step.skill != "insert" or not (final and stand) or broken_off(stretch):
        return False
    sunk_m = stand.tip_m[2] - stretch.tips_m[stand.last :, 2].min()
    return bool(sunk_m < final.position_m[2] - _lowest_m(stretch) - JAMMED_M)


def _lowest_m(stretch: StepAttempt) -> float:
    return float(min(m.pose.position_m[2] for m in stretch.meant.moves if isinstance(m, Reach)))
