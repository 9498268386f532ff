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
    """`frame` counts the episode's frames. `moment` is start, carry, inspect, act or end."""

    frame: int
    step_id: str
    moment: str


def choose_keyframes(
    protocol: Protocol, events: Sequence[StepEvent], stamps_ns: Sequence[int]
) -> list[ChosenKeyframe]:
    """The start; then for each step the carry, the final pose, the work, and the end."""
    latest = np.searchsorted([event.stamp_ns for event in events], stamps_ns, side="right") - 1
    filmed = [(frame, events[index]) for frame, index in enumerate(latest) if index >= 0]
    chosen = [ChosenKeyframe(max(len(stamps_ns) - len(filmed) - 1, 0), "", "start")]
    for step_id, group in groupby(filmed, lambda shot: shot[1].step_id):
        shots, step = list(group), protocol.step(step_id)
        carry = [frame for frame, e in shots if e.phase is Phase.APPROACH and e.holding]
        look = [frame for frame, e in shots if e.phase is Phase.INSPECT]
        act = [frame for frame, e in shots if e.phase is Phase.ACT]
        frames = {
            "carry": carry[len(carry) * 9 // 20 :][:1],
            "inspect": look[-1:],
            "act": act[len(act) // 2 :][:1] if step and step.skill in _WATCHED_AT_WORK else [],
            "end": [shots[-1][0]],
        }
        for moment, found in frames.items():
            if found and found[0] > chosen[-1].frame:
                chosen.append(ChosenKeyframe(found[0], step_id, moment))
    return chosen
