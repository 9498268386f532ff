"""The account of a whole run: what was done, what went wrong first, and how it ended."""

from dataclasses import replace

import numpy as np

from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.core.verdict import State, Verdict
from labrobfail_supervisor.detectors.interface import RunSummary
from labrobfail_supervisor.detectors.reflex.checks import suspicions
from labrobfail_supervisor.detectors.reflex.moments import StepAttempt
from labrobfail_supervisor.detectors.reflex.outcome import severity_of
from labrobfail_supervisor.detectors.reflex.run_tracker import RunTracker
from labrobfail_supervisor.protocol.findings import with_hindsight

SET_OFF_M = 0.015


def account_of(follower: RunTracker) -> RunSummary:
    stretches = follower.stretches()
    if follower.tracker and len(stretches) > 1 and _only_guessed(stretches[-1]):
        stretches = stretches[:-1]
    steps = tuple(stretch.part.step for stretch in stretches)
    found = [(each, stretch) for stretch in stretches for each in suspicions(stretch)[:1]][:1]
    if (loss := follower.first_loss) and stretches:
        during = next((s for s in stretches if s.times_s[-1] >= loss.onset.time_s), stretches[-1])
        found.append((loss, during))
    if not found:
        return RunSummary(Verdict(State.OK), steps)
    first, stretch = min(found, key=lambda pair: pair[0].onset.time_s)
    protocol = stretch.part.belief.protocol
    first = replace(first, finding=with_hindsight(first.finding, protocol, [s.id for s in steps]))
    severity = severity_of(first, stretch, stretches, follower.upsets)
    return RunSummary(
        replace(first.verdict(), severity=severity, step_id=stretch.part.step.id), steps
    )


def _only_guessed(last: StepAttempt) -> bool:
    """The hand has not arrived, and has not even set off for the step that is due."""
    set_off = last.part.index == last.due and np.ptp(last.tips_m, axis=0).max() > SET_OFF_M
    return last.phases[-1] is Phase.APPROACH and not set_off
