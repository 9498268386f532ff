"""Checks for a vessel that is carried tilted, too fast or over heat, and for too hard mixing."""

import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.core.verdict import Action, Remedy
from labrobfail_supervisor.detectors.reflex.checks.aim import rest_pose
from labrobfail_supervisor.detectors.reflex.checks.candidate import Candidate
from labrobfail_supervisor.detectors.reflex.moments import StepAttempt
from labrobfail_supervisor.detectors.reflex.nominal_plan import PlannedStep
from labrobfail_supervisor.execution.pose import UP
from labrobfail_supervisor.protocol.expected_state import ExpectedState
from labrobfail_supervisor.protocol.findings import Finding
from labrobfail_supervisor.protocol.labware import CONTAINERS, LabwareKind
from labrobfail_supervisor.protocol.shapes import grip_height_m

TILT_RAD, EARLY_TILT_RAD, EARLIER_RAD_M = 0.52, 0.25, 1.0
"""With exact poses, what can spill may lean less the further it is from the final pose."""
JERK_M_S, JERK_M_S2 = 0.34, (2.0, 1.5)
"""A change of speed makes a liquid slosh. Frames 0.1 s apart show more of it than 0.2 s."""
JERK_OVER_S = {True: 0.09, False: 0.19}
"""By whether the hand's pose is exact."""
NOTICED_ML = 1.0
_KIND = FailureType.IMPROPER_HANDLING
_ARRIVED = (Phase.INSPECT, Phase.ACT)


def _carrying(attempt: StepAttempt, until: tuple[Phase, ...] = _ARRIVED) -> NDArray[np.intp]:
    """The moments in which a vessel is surely on its way to the step's final pose."""
    planned = attempt.meant
    if planned.world.kind_of(planned.world.holding) not in CONTAINERS:
        return np.empty(0, np.intp)
    count = attempt.during(*until).min(initial=len(attempt.moments))
    return np.flatnonzero([m.gripping and m.sigma_m < 0.008 for m in attempt.moments[:count]])


def _can_spill(planned: PlannedStep) -> bool:
    expected, name = ExpectedState(planned.world.protocol, planned.index), planned.world.holding
    return expected.volume_ml(name) > NOTICED_ML and not expected.occupant(name)


def _carry_on(reason: str, advice: str) -> Finding:
    """The carry is broken off, and made again as the skill has it."""
    return Finding(_KIND, reason, Remedy(Action.FINISH_MOTION, text=advice), advice=advice)


def tilted(attempt: StepAttempt) -> Candidate | None:
    frames, world = _carrying(attempt), attempt.meant.world
    if not len(frames) or world.grasped_at is None:
        return None
    uprights = attempt.axes[frames, 2] @ world.grasped_at.rotation.inv().apply(UP)
    most_rad = np.full(len(frames), TILT_RAD)
    final, askew = attempt.meant.final, uprights.min() < np.cos(EARLY_TILT_RAD)
    if attempt.exact and final and askew and _can_spill(attempt.meant):
        to_go_m = np.linalg.norm(attempt.tips_m[frames] - final.position_m, axis=1)
        most_rad = np.maximum(most_rad - EARLIER_RAD_M * to_go_m, EARLY_TILT_RAD)
    leaning = frames[uprights < np.cos(most_rad)]
    if len(leaning) < 2 - attempt.exact:
        return None
    name = world.holding
    finding = _carry_on(f"{name} is carried tilted", f"Hold {name} upright.")
    return Candidate(finding, attempt.moments[leaning[0]], labware=name)


def jerked(attempt: StepAttempt) -> Candidate | None:
    # A short jerk is over within two frames, and shows only against the standstill after it.
    frames, name = _carrying(attempt, until=(Phase.ACT,)), attempt.meant.world.holding
    times_s, tips_m = attempt.times_s[frames], attempt.tips_m[frames, :2]
    later = np.append(np.searchsorted(times_s, times_s + JERK_OVER_S[attempt.exact]), len(frames))
    firsts = np.flatnonzero(later[later[:-1]] < len(frames))
    threes = np.array([firsts, later[firsts], later[later[firsts]]])
    spans_s = np.diff(times_s[threes], axis=0)
    velocities_m_s = np.diff(tips_m[threes], axis=0) / spans_s[:, :, None]
    speeds_m_s = np.linalg.norm(velocities_m_s, axis=2)
    changes_m_s2 = np.linalg.norm(velocities_m_s[1] - velocities_m_s[0], axis=1) / spans_s.mean(0)
    # Braking for a hold is as sudden, and is no fault of the motion.
    braked = np.array([attempt.moments[frame].paused for frame in frames], bool)[threes].any(axis=0)
    sudden = changes_m_s2 > np.interp(spans_s.mean(axis=0), (0.1, 0.2), JERK_M_S2)
    rough = np.flatnonzero(sudden & (speeds_m_s.max(axis=0) > JERK_M_S) & ~braked)
    if not len(rough):
        return None
    onset = frames[threes[1 + (speeds_m_s[0, rough[0]] <= JERK_M_S), rough[0]]]
    finding = Finding(_KIND, f"{name} is carried so fast that it sloshes", advice="Slow down.")
    return Candidate(finding, attempt.moments[onset], Severity.MINOR, name)


def over_heat(attempt: StepAttempt) -> Candidate | None:
    planned, frames = attempt.meant, _carrying(attempt)
    world, name = planned.world, planned.world.holding
    plates = [n for n, item in world.protocol.labware.items() if item.kind is LabwareKind.HOTPLATE]
    if not (len(frames) and plates and planned.final):
        return None
    tips_m = attempt.tips_m[frames]
    heights_m = tips_m[:, 2] - grip_height_m(world.protocol.labware[name])
    low = heights_m < world.carry_height_m(name) - 0.02
    low &= np.hypot(*(tips_m - planned.final.position_m)[:, :2].T) > 0.08
    hot = ExpectedState(world.protocol, planned.index).turned.intersection(plates)
    for plate in hot - {planned.step.target}:
        near = np.hypot(*(tips_m - world.where_m(plate))[:, :2].T) < 0.075
        if (low & near).sum() >= 2 - attempt.exact:
            finding = _carry_on(
                f"{name} is carried low over heat", f"Lift {name} clear of the hotplate."
            )
            frame = frames[low & near][heights_m[low & near].argmin()]
            return Candidate(finding, attempt.moments[frame], labware=name)
    return None


def too_hard(attempt: StepAttempt) -> Candidate | None:
    """Find a hand that goes further round between frames than the step's rate allows."""
    step = attempt.meant.step
    if step.skill not in ("stir", "shake") or not (rest := rest_pose(attempt)):
        return None
    frames = rest.last + np.flatnonzero(attempt.sure[rest.last :])
    spokes_m = (attempt.tips_m[frames, :2] - rest.tip_m[:2]) @ [1, 1j]
    wide = (np.abs(spokes_m) > 0.005) & (np.abs(spokes_m) < 0.02)
    pairs = np.flatnonzero(wide[:-1] & wide[1:])
    due_rad = 2 * np.pi * step.rate_hz * np.diff(attempt.times_s[frames])[pairs]
    ahead_rad = np.angle(spokes_m[pairs + 1] / spokes_m[pairs] * np.exp(-1j * due_rad))
    odd = np.abs(ahead_rad) > 0.9
    if odd.sum() < 3 or odd.mean() < 0.7 or any(m.paused for m in attempt.moments[rest.last :]):
        return None
    stirring, advice = step.skill == "stir", f"Slow down to {step.rate_hz:g} turns a second."
    name = step.target if stirring else step.object
    finding = Finding(
        FailureType.PROTOCOL_VIOLATION if stirring else _KIND,
        f"{name} is {'stirred' if stirring else 'shaken'} too hard",
        Remedy(Action.REDO_STEP, text=advice),
        advice=advice,
    )
    return Candidate(finding, attempt.moments[frames[pairs[odd][0]]], labware=name)
