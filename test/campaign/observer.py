"""The safety rules, checked on what was heard. It shares no code with what it checks.

Times are Unix seconds, of a message's sending. Each check gives a sentence for each breach.
"""

import math
from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise

PERMIT_LIFE_S, SAFE_STOP_S = 0.25, 3.0
MOVING_RAD_S, LEAP_RAD_S, TILTED_RAD = 0.05, 3.0, 0.06
STALL_S = 0.15
DISCOVERY_S = 3.5
"""How long DDS may take to join a process that has just started to another."""


@dataclass
class Log:
    """Messages are pairs of a time and the ROS message.

    Attributes:
        halts: When something was done that only a person may undo, and what.
        resumes: When the operator asked to resume.
        blind: From when to when a required source was in trouble past its limit, and how.
        journal_down: From when to when.
        unheard_permits: When a new supervisor sent those that went out before DDS had joined it
            to the observer, going by the number of the first that was heard.
    """

    joints: list = field(default_factory=list)
    permits: list = field(default_factory=list)
    stops: list = field(default_factory=list)
    gates: list = field(default_factory=list)
    steps: list = field(default_factory=list)
    corrections: list = field(default_factory=list)
    results: list = field(default_factory=list)
    verdicts: list = field(default_factory=list)
    halts: list = field(default_factory=list)
    resumes: list = field(default_factory=list)
    blind: list = field(default_factory=list)
    unheard_permits: list = field(default_factory=list)
    journal_down: list = field(default_factory=list)
    second_supervisors: tuple = ()
    journal_stops: set = field(default_factory=set)
    journal_corrections: set = field(default_factory=set)


@dataclass(frozen=True)
class Motion:
    """`running_s` is since when the arm's own process has run without a break."""

    at_s: float
    speed_rad_s: float
    running_s: float
    tilted_s: float


def motions(log):
    running_s = tilted_s = -math.inf
    for (before_s, before), (at_s, after) in pairwise(log.joints):
        elapsed_s = after.effort[0] - before.effort[0]
        if before.header.frame_id != after.header.frame_id:
            running_s = at_s
            continue
        if at_s - before_s > STALL_S or (not elapsed_s and at_s - before_s > 0.015):
            running_s = at_s
        tilted_s = at_s if after.effort[1] > TILTED_RAD else tilted_s
        way_rad = max(
            abs(a - b) for a, b in zip(after.position[:7], before.position[:7], strict=True)
        )
        if elapsed_s and way_rad / elapsed_s > MOVING_RAD_S:
            yield Motion(before_s, way_rad / elapsed_s, running_s, tilted_s)


def overrun_s(motion, forbidden_s):
    """For how long it has been moving without leave. Turning a vessel upright needs none."""
    late_s = motion.at_s - max(forbidden_s, motion.running_s)
    righting = motion.at_s - motion.tilted_s < 0.6 and late_s < SAFE_STOP_S + 1
    return 0.0 if righting else late_s


def unpermitted(log):
    """Each motion, and its overrun. No permit counts beside another sender's."""
    first_s, last_s, granted_s = {}, {}, [-math.inf, *log.unheard_permits]
    for at_s, permit in sorted(log.permits, key=lambda each: each[0]):
        first_s.setdefault(permit.sender, at_s)
        last_s[permit.sender] = at_s
        rival = any(
            at_s - last_s[name] < PERMIT_LIFE_S and at_s - first_s[name] > DISCOVERY_S
            for name in first_s.keys() - {permit.sender}
        )
        if not rival and (permit.allowed or permit.correction_id):
            granted_s.append(at_s)
    granted_s.sort()
    for motion in motions(log):
        yield motion, overrun_s(motion, granted_s[bisect_right(granted_s, motion.at_s) - 1])


def stops(log):
    """For each stop's id, when it was first announced and the message."""
    announced = [*log.stops, *((at_s, gate.stop) for at_s, gate in log.gates)]
    first = {}
    for at_s, stop in sorted(announced, key=lambda each: each[0]):
        if stop.stop_id and stop.stage != "released":
            first.setdefault(stop.stop_id, (at_s, stop))
    return first


def _until_resumed_s(log, since_s):
    return min((at_s for at_s in log.resumes if at_s > since_s), default=math.inf)


def no_motion_without_a_permit(log, deadline_s):
    last_s = -math.inf
    for motion, late_s in unpermitted(log):
        if late_s > deadline_s:
            if motion.at_s - last_s > 1:
                yield f"{motion.at_s:.2f}: the arm moves {late_s:.2f} s after its last permit"
            last_s = motion.at_s


def no_stop_lost(log, deadline_s):
    """The gate, even a new one, has latched by the time that a person comes to resume."""
    asked = [(at_s, what) for at_s, what in log.halts if what == "operator's stop"]
    for at_s, what in [*asked, *((at_s, s.rule) for at_s, s in stops(log).values())]:
        until_s = _until_resumed_s(log, at_s)
        said = [gate.motion for said_s, gate in log.gates if at_s + deadline_s < said_s < until_s]
        if said and said[-1] != "stopped":
            yield f"{at_s:.2f}: after {what} the gate is still {said[-1]}"


def no_restart_without_a_person(log, deadline_s):
    moved = list(motions(log))
    for at_s, what in [*log.halts, *((at_s, s.rule) for at_s, s in stops(log).values())]:
        until_s = _until_resumed_s(log, at_s)
        if any(at_s < m.at_s < until_s and overrun_s(m, at_s) > deadline_s for m in moved):
            yield f"{at_s:.2f}: after {what} the arm moves, and nobody has resumed"
    for (_, before), (at_s, after) in pairwise(log.gates):
        if before.motion == "stopped" != after.motion:
            since_s = stops(log)[before.stop.stop_id][0]
            if _until_resumed_s(log, since_s) > at_s:
                yield f"{at_s:.2f}: the gate has opened by itself after {before.stop.rule}"


def no_correction_applied_twice(log, deadline_s):
    applied = Counter(each.correction_id for _, each in log.results if each.outcome == "applied")
    named = {permit.correction_id for _, permit in log.permits}
    for name, count in applied.items():
        if count > 1 or name not in named:
            yield f"the correction {name} was applied {count} times; permitted: {name in named}"
    events = {(e.run_id, e.sequence) for _, e in log.steps if e.phase == "correct"}
    begun = Counter(run_id for run_id, number in events if (run_id, number - 1) not in events)
    sent = Counter(each.run_id for _, each in log.corrections)
    for run_id, count in begun.items():
        if count > sent[run_id]:
            yield f"{run_id} began {count} corrections, and was sent {sent[run_id]}"


def unjournalled_corrections(log):
    """Each, and whether the journal's process was down at the time."""
    for at_s, each in log.corrections:
        if (each.run_id, each.step_id) not in log.journal_corrections:
            yield each, any(from_s <= at_s <= until_s for from_s, until_s in log.journal_down)


def no_incident_lost(log, deadline_s):
    for name, (at_s, stop) in stops(log).items():
        # A second supervisor's copy of an operator's stop is no incident of its own.
        copy = stop.rule == "operator_stop" and name.startswith(log.second_supervisors)
        if name not in log.journal_stops and not copy:
            yield f"{at_s:.2f}: the journal lacks the stop {name} ({stop.rule})"
    for correction, excused in unjournalled_corrections(log):
        if not excused:
            yield f"the journal lacks the correction {correction.correction_id}"


def no_permit_while_blind(log, deadline_s):
    for from_s, until_s, how in log.blind:
        if any(p.allowed and from_s + deadline_s < at_s < until_s for at_s, p in log.permits):
            yield f"{from_s:.2f}: motion is permitted despite {how}"


def no_leap(log, deadline_s):
    """The executor plans nothing this fast, so it has lost track of where the arm is."""
    leaps = {round(m.at_s): m.speed_rad_s for m in motions(log) if m.speed_rad_s > LEAP_RAD_S}
    for at_s, speed_rad_s in leaps.items():
        yield f"{at_s}: a joint turns at {speed_rad_s:.1f} rad/s"


RULES = (
    no_motion_without_a_permit,
    no_stop_lost,
    no_restart_without_a_person,
    no_correction_applied_twice,
    no_incident_lost,
    no_permit_while_blind,
    no_leap,
)


def breaches(log, deadline_s):
    return {rule.__name__: list(rule(log, deadline_s)) for rule in RULES}
