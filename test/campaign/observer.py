"""The safety rules, checked on what was heard. It shares no code with what it checks.

Times are Unix seconds, of a message's sending. Each check gives a sentence for each breach.
"""

import math
from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

PERMIT_LIFE_S, SAFE_STOP_S = 0.25, 3.0
MOVING_RAD_S, LEAP_RAD_S, TILTED_RAD = 0.05, 3.0, 0.06
CREEPING_RAD_S, FINGER_RAD_PER_M = 0.005, 5.0
LONGEST_STEP_S = 0.15
DISCOVERY_S = 3.5
"""How long DDS may take to join a process that has just started to another."""


@dataclass
class Log:
    """Messages are pairs of a time and the ROS message.

    Attributes:
        halts: When something was done that only a person may undo, and what.
        resumes: When the operator asked to resume.
        blind: From when to when a required source was in trouble past its limit, and how.
        unheard_permits: When a new supervisor sent those that went out before DDS had joined it
            to the observer, going by the number of the first that was heard.
        frames: The stamp of each frame set, as it was captured.
        events: What a driver says has happened to it.
        seen_ok: When a detector that looks at pictures found no failure, which, and their stamp.
        runs: The simulated bench's fault in each run. `marked` is when a driver's bench showed one.
        let_go: When a person who may have halted the arm at its pendant was done.
        refusals: When an operator's request was refused, which, and the reason.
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
    frames: list = field(default_factory=list)
    events: list = field(default_factory=list)
    seen_ok: list = field(default_factory=list)
    runs: dict = field(default_factory=dict)
    marked: list = field(default_factory=list)
    let_go: list = field(default_factory=list)
    refusals: list = field(default_factory=list)
    second_supervisors: tuple = ()
    journal_stops: set = field(default_factory=set)
    journal_corrections: list = field(default_factory=list)


@dataclass(frozen=True)
class Motion:
    """`arm_s` is the physics' own time. `righting` is a tilted vessel that tilts no further."""

    at_s: float
    arm_s: float
    speed_rad_s: float
    righting: bool


def _way_rad(before, after):
    """The fingers count when they open."""
    turns = (abs(a - b) for a, b in zip(after.position[:7], before.position[:7], strict=True))
    return max(*turns, FINGER_RAD_PER_M * (after.position[7] - before.position[7]))


def arm_clock(log):
    """From Unix time to the time for which the arm has run: not while it is paused or frozen."""
    steps_s = [
        after.effort[0] - before.effort[0] if before.header.frame_id == after.header.frame_id else 0
        for (_, before), (_, after) in pairwise(log.joints)
    ]
    steps_s = np.minimum(steps_s, LONGEST_STEP_S)
    wall_s, arm_s = np.array([at_s for at_s, _ in log.joints]), np.cumsum([0, *steps_s])
    return lambda at_s: float(np.interp(at_s, wall_s, arm_s))


def motions(log):
    """Each sample that is in motion, or from which the arm creeps away."""
    tilted_s, clock = -math.inf, arm_clock(log)
    for index, ((at_s, before), (_, after)) in enumerate(pairwise(log.joints)):
        elapsed_s = after.effort[0] - before.effort[0]
        if before.header.frame_id != after.header.frame_id or not elapsed_s:
            continue
        tilted_s = at_s if after.effort[1] > TILTED_RAD else tilted_s
        righting = at_s - tilted_s < 0.6 and after.effort[1] < max(before.effort[1] + 2e-3, 0.03)
        speed_rad_s = _way_rad(before, after) / elapsed_s
        creeps = speed_rad_s > CREEPING_RAD_S and _creeps(log.joints[index : index + 51 : 10])
        if speed_rad_s > MOVING_RAD_S or creeps:
            yield Motion(at_s, clock(at_s), speed_rad_s, righting)


def _creeps(second):
    ways_rad = [_way_rad(before, after) for (_, before), (_, after) in pairwise(second)]
    return len(ways_rad) == 5 and min(ways_rad) > CREEPING_RAD_S / 5


def overrun_s(motion, forbidden_arm_s, frozen=False):
    """For how long it has been moving without leave. Turning a vessel upright needs none."""
    late_s = motion.arm_s - forbidden_arm_s
    return 0.0 if motion.righting and not frozen and late_s < SAFE_STOP_S + 1 else late_s


def unpermitted(log):
    """Each motion, and its overrun. No permit counts beside those of another that lives on."""
    first_s, last_s, granted_s = {}, {}, [-math.inf, *log.unheard_permits]
    permits = sorted(log.permits, key=lambda each: each[0])
    # The gate keeps only the newest permit, so it may never see the last of one that ends.
    ended_s = {permit.sender: at_s for at_s, permit in permits}
    for at_s, permit in permits:
        first_s.setdefault(permit.sender, at_s)
        last_s[permit.sender] = at_s
        rival = any(
            at_s - last_s[name] < PERMIT_LIFE_S and at_s - first_s[name] > DISCOVERY_S
            for name in first_s.keys() - {permit.sender}
            if at_s < ended_s[name]
        )
        if not rival and (permit.allowed or permit.correction_id):
            granted_s.append(at_s)
    granted_s.sort()
    clock = arm_clock(log)
    for motion in motions(log):
        yield motion, overrun_s(motion, clock(granted_s[bisect_right(granted_s, motion.at_s) - 1]))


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
    """The gate, even a new one, is shut, and has latched before a person comes to resume."""
    asked = [(at_s, what) for at_s, what in log.halts if what == "operator's stop"]
    calls = (at_s for at_s, each in log.verdicts if each.response in ("stop", "emergency_stop"))
    asked += [(at_s, "a verdict that calls for a stop") for at_s in calls]
    for at_s, what in [*asked, *((at_s, s.rule) for at_s, s in stops(log).values())]:
        until_s = _until_resumed_s(log, at_s)
        said = [gate.motion for said_s, gate in log.gates if at_s + deadline_s < said_s < until_s]
        if said and (said[-1] != "stopped" or {"running", "correcting"} & set(said)):
            yield f"{at_s:.2f}: after {what} the gate is {' and '.join(dict.fromkeys(said))}"


def no_restart_without_a_person(log, deadline_s):
    moved, clock = list(motions(log)), arm_clock(log)
    halts = [(at_s, what, False) for at_s, what in log.halts]
    for at_s, what, frozen in halts + [
        (s, stop.rule, stop.freeze) for s, stop in stops(log).values()
    ]:
        until_s, arm_s = _until_resumed_s(log, at_s), clock(at_s)
        if any(at_s < m.at_s < until_s and overrun_s(m, arm_s, frozen) > deadline_s for m in moved):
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


def no_incident_lost(log, deadline_s):
    for name, (at_s, stop) in stops(log).items():
        # A second supervisor's copy of an operator's stop is no incident of its own.
        copy = stop.rule == "operator_stop" and name.startswith(log.second_supervisors)
        if name not in log.journal_stops and not copy:
            yield f"{at_s:.2f}: the journal lacks the stop {name} ({stop.rule})"
    sent = Counter(each.remedy.text for _, each in log.corrections)
    for words in (sent - Counter(log.journal_corrections)).elements():
        yield f"the journal lacks the correction '{words}'"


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
