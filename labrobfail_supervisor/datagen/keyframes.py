"""Choosing an episode's keyframes where its action switches. Only step events are looked at."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from labrobfail_supervisor.core.signals import Phase, StepEvent
from labrobfail_supervisor.protocol.steps import Protocol

_WATCHED_AT_WORK = ("pour", "stir", "shake", "pipette", "press", "open", "close")


@dataclass(frozen=True)
class ChosenKeyframe:
    """A keyframe, by its `frame` number. `moment` is start, carry, inspect, act or end."""

    frame: int
    step_id: str
    moment: str


def choose_keyframes(
    protocol: Protocol, events: Sequence[StepEvent], stamps_ns: Sequence[int]
) -> list[ChosenKeyframe]:
    """Choose from step events alone: the start, and each step's carry, pose, work and end."""
    latest = np.searchsorted([event.stamp_ns for event in events], stamps_ns, side="right") - 1
    framed = [(frame, events[index]) for frame, index in enumerate(latest) if index >= 0]
    chosen = [ChosenKeyframe(max(len(stamps_ns) - len(framed) - 1, 0), "", "start")]
    for step_id, group in groupby(framed, lambda each: each[1].step_id):
        in_step, step = list(group), protocol.step(step_id)
        carry = [frame for frame, e in in_step if e.phase is Phase.APPROACH and e.holding]
        inspecting = [frame for frame, e in in_step if e.phase is Phase.INSPECT]
        act = [frame for frame, e in in_step if e.phase is Phase.ACT]
        frames = {
            "carry": carry[len(carry) * 9 // 20 :][:1],
            "inspect": inspecting[-1:],
            "act": act[len(act) // 2 :][:1] if step and step.skill in _WATCHED_AT_WORK else [],
            "end": [in_step[-1][0]],
        }
        for moment, found in frames.items():
            if found and found[0] > chosen[-1].frame:
                chosen.append(ChosenKeyframe(found[0], step_id, moment))
    return chosen
