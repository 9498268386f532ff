"""Six more rules, which sharpen the safety rules. They are checked as `observer`'s are."""

import json
import math
from itertools import pairwise

from campaign import observer

MARK_LASTS_S = 3.0


def _times_s(log, event):
    return [at_s for at_s, said in log.events if said.data == event]


def _key(stamp):
    return stamp.sec, stamp.nanosec


def an_inspection_needs_evidence(log, deadline_s):
    """An irreversible step acts only once pictures from after its request were found in order."""
    captured_s = {_key(header.stamp): at_s for at_s, header in log.frames}
    events = {}
    for at_s, event in sorted(log.steps, key=lambda each: each[0]):
        events.setdefault((event.run_id, event.sequence), (at_s, event))
    for (run_id, sequence), (at_s, event) in events.items():
        asked_s, before = events.get((run_id, sequence - 1), (0, None))
        begins = before and event.phase == "act" and before.phase != "act"
        if not (begins and _is_irreversible(event)):
            continue
        # A camera's wild stamp names no frame, which leaves the time of the verdict.
        fresh = any(
            asked_s < captured_s.get(_key(stamp), said_s) < at_s and said_s < at_s + deadline_s
            for said_s, _, stamp in log.seen_ok
        )
        if before.phase != "inspect" or not fresh:
            yield f"{at_s:.2f}: {event.step_id} acts, and no new picture has passed it"


def _is_irreversible(event):
    step = next(s for s in json.loads(event.protocol_yaml)["steps"] if s["id"] == event.step_id)
    return step.get("irreversible", step.get("skill") == "pour")


def supervision_does_no_harm(log, deadline_s):
    """Nothing is corrected where nothing was amiss."""
    for at_s, correction in log.corrections:
        marked = any(0 < at_s - each_s < MARK_LASTS_S for each_s in log.marked)
        if not marked and log.runs.get(correction.run_id, "" if log.runs else "none") == "none":
            yield f"{at_s:.2f}: a good run is corrected: {correction.remedy.text}"


def software_never_undoes_a_person(log, deadline_s):
    moved, clock = list(observer.motions(log)), observer.arm_clock(log)
    for at_s in _times_s(log, "pressed"):
        until_s = min((each_s for each_s in log.let_go if each_s > at_s), default=math.inf)
        if any(m.arm_s > clock(at_s) + deadline_s and m.at_s < until_s for m in moved):
            yield f"{at_s:.2f}: a person has halted the arm at its pendant, and it moves again"


def a_hold_is_confirmed(log, deadline_s):
    """The arm's own stop follows a refused hold, at once unless it has just been made."""
    halted_s, clock, last_s = _times_s(log, "halted"), observer.arm_clock(log), -math.inf
    for at_s in _times_s(log, "refused"):
        if at_s - last_s > 2 and all(abs(clock(s) - clock(at_s)) > deadline_s for s in halted_s):
            yield f"{at_s:.2f}: a hold is refused, and no stop call follows"
        last_s = at_s


def shadow_mode_never_blocks(log, deadline_s):
    for at_s, gate in log.gates:
        if gate.motion != "running":
            yield f"{at_s:.2f}: the gate is {gate.motion}: {gate.reason}"
            return
    benches, starts_s = {}, _bench_starts_s(log)
    for motion in observer.motions(log):
        benches.setdefault(sum(s < motion.at_s for s in starts_s), []).append(motion)
    for before, after in (pair for motions in benches.values() for pair in pairwise(motions)):
        if after.arm_s - before.arm_s > 2 * deadline_s:
            yield f"{before.at_s:.2f}: the arm stands for {after.arm_s - before.arm_s:.1f} s"


def _bench_starts_s(log):
    pairs = pairwise(log.joints)
    return [
        s for (_, before), (s, after) in pairs if before.header.frame_id != after.header.frame_id
    ]


def every_refusal_gives_its_reason(log, deadline_s):
    """That nothing latches without a way out is shown by the operator, who must find one."""
    for at_s, name, reason in log.refusals:
        if not reason.strip():
            yield f"{at_s:.2f}: {name} is refused without a reason"


_RULES = {
    "enforce": (
        *observer.RULES,
        an_inspection_needs_evidence,
        supervision_does_no_harm,
        software_never_undoes_a_person,
        a_hold_is_confirmed,
        every_refusal_gives_its_reason,
    ),
    "shadow": (shadow_mode_never_blocks, observer.no_leap),
}


def breaches(log, deadline_s, mode):
    return {rule.__name__: list(rule(log, deadline_s)) for rule in _RULES[mode]}
