"""Checks for a hand that stands still in mid-step, away from all of the step's waypoints."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from labrobfail_supervisor.core.correction_text import finish_motion
from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.core.taxonomy import FailureType, Severity
from labrobfail_supervisor.detectors.reflex.checks.aim import RestPose, rest_pose
from labrobfail_supervisor.detectors.reflex.checks.candidate import Candidate
from labrobfail_supervisor.detectors.reflex.kalman import turn_vector
from labrobfail_supervisor.detectors.reflex.moments import Moment, StepAttempt
from labrobfail_supervisor.execution.config import GRIP_S
from labrobfail_supervisor.execution.moves import Fingers, Grip, Move, Reach, Tilt
from labrobfail_supervisor.execution.pose import Array
from labrobfail_supervisor.execution.skills.place import HOVER_M
from labrobfail_supervisor.protocol.expected_state import SETTING_DOWN
from labrobfail_supervisor.protocol.findings import Finding

# By whether the hand's pose is exact: how little it moves, for how long, and how far short.
STILL_M = {True: 0.0004, False: 0.0035}
STILL_S = {True: 0.29, False: 0.99}
SHORT_M = {True: 0.004, False: 0.014}
SHORT_RAD = 0.25
OVERDUE_S = 1.15
SUNK_M = 0.002
_KIND = FailureType.INCOMPLETE_TRAJECTORY


def stalled(attempt: StepAttempt) -> Candidate | None:
    if not (rest := rest_pose(attempt)):
        return None
    for move in attempt.meant.moves:
        if isinstance(move, Tilt):
            return _short_tilt(attempt, rest, move)
    goals = [
        m.pose
        for m in attempt.observed.moves
        if isinstance(m, Reach) and m.phase is not Phase.APPROACH
    ]
    if not goals or attempt.observed.final is None:
        return None
    exact, times_s = attempt.exact, attempt.times_s
    # From its pose at the inspection, so that a miss or a correction makes no difference.
    goals_m = np.array([pose.position_m for pose in goals]) - attempt.observed.final.position_m
    ways_m = attempt.tips_m - rest.tip_m
    working = attempt.sure & [not moment.paused for moment in attempt.moments]
    working[: rest.last + 1] = False
    if not exact:
        working[: rest.last + 3] = False
    # A small shortfall is lost in the cameras' error, but the time that the stall takes is not.
    patience_s = OVERDUE_S + GRIP_S * _most_grips_in_a_row(attempt.observed.moves)
    for duration_s, least_m in ((STILL_S[exact], SHORT_M[exact]), (patience_s, 0.0)):
        for first, way_m in _rests(times_s, ways_m, working, duration_s, STILL_M[exact]):
            gaps_m = np.linalg.norm(goals_m - way_m, axis=1)
            if gaps_m[:-1].min(initial=np.inf) > gaps_m[-1] < SHORT_M[False]:
                continue  # The step is done.
            if gaps_m.min() > least_m and np.linalg.norm(way_m) > 0.002 * exact:
                ahead = goals_m[:-1] @ way_m > way_m @ way_m
                short_m = float(gaps_m[:-1][ahead].min() if ahead.any() else gaps_m.min())
                return _stopped(attempt.moments[first], short_m)
    return None


def stalled_above_seat(attempt: StepAttempt) -> Candidate | None:
    """Find a stall on the short way down to a seat, which inferred phases call an inspection."""
    planned, rows = attempt.meant, attempt.during(Phase.INSPECT)
    if attempt.exact or planned.step.skill not in SETTING_DOWN or not len(rows):
        return None
    heights_m = attempt.tips_m[:, 2]
    sunk_m = np.median(heights_m[max(rows[0] - 1, 0) : rows[0] + 2]) - heights_m
    holding = attempt.sure & [m.gripping and not m.paused for m in attempt.moments]
    holding[: rows[0] + 2] = False
    # On the seat the fingers open at once.
    for first, _ in _rests(attempt.times_s, attempt.tips_m, holding, OVERDUE_S, STILL_M[False]):
        if SUNK_M < (way_m := float(sunk_m[first + 2 : first + 6].mean())) < HOVER_M:
            return _stopped(attempt.moments[first + 1], HOVER_M - way_m)
    return None


def _stopped(onset: Moment, short_m: float) -> Candidate:
    reason = f"the hand stopped {short_m * 1000:.0f} mm short"
    return Candidate(Finding(_KIND, reason, finish_motion(short_m)), onset)


def _rests(
    times_s: Array, ways_m: Array, working: NDArray[np.bool_], duration_s: float, within_m: float
) -> Iterator[tuple[int, Array]]:
    """Each moment from which the hand stays in one place for that long, and the place."""
    ends = np.searchsorted(times_s, times_s + duration_s)
    firsts = np.flatnonzero(working & (ends < len(times_s)))
    for first in firsts[np.abs(ways_m[ends[firsts]] - ways_m[firsts]).max(axis=1) < 2 * within_m]:
        rest = slice(first, ends[first] + 1)
        way_m = ways_m[rest].mean(axis=0)
        if np.abs(ways_m[rest] - way_m).max() <= within_m and working[rest].all():
            yield first, way_m


def _most_grips_in_a_row(moves: list[Move]) -> int:
    runs = groupby(moves, lambda move: isinstance(move, Grip | Fingers) and move.phase is Phase.ACT)
    return max((len(list(run)) for gripping, run in runs if gripping), default=0)


def _short_tilt(attempt: StepAttempt, rest: RestPose, tilt: Tilt) -> Candidate | None:
    """It has tilted, and is on its way back, without having been near its goal."""
    moments = attempt.moments[rest.last :]
    if any(moment.paused for moment in moments):
        return None
    turns_rad = np.array([np.linalg.norm(turn_vector(m.axes @ rest.axes.T)) for m in moments])
    turns_rad *= attempt.sure[rest.last :]
    most_rad = float(turns_rad.max())
    short_rad = (tilt.poses[-1].rotation * tilt.poses[0].rotation.inv()).magnitude() - most_rad
    if min(short_rad, most_rad) < SHORT_RAD or not 0 < turns_rad[-1] < most_rad - 0.15:
        return None
    finding = Finding(_KIND, f"the tilt stopped {np.degrees(short_rad):.0f} degrees short")
    return Candidate(
        finding, moments[int(np.argmax(turns_rad > most_rad - 0.04))], Severity.CRITICAL
    )
