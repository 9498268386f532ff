"""Finds where in a policy's coming actions the arm must halt: to be inspected, or for good."""

from dataclasses import dataclass
from itertools import pairwise

from labrobfail_supervisor.execution.aim import Aim, Stage
from labrobfail_supervisor.execution.policy.refusals import Refusals
from labrobfail_supervisor.execution.policy.run import Posture
from labrobfail_supervisor.execution.policy.steps import StepProgress


@dataclass(frozen=True)
class Halt:
    """A halt after so many `actions`: a `refusal`, or an inspection that `covers` so many."""

    actions: int
    aim: Aim | None = None
    covers: int = 0
    acts: bool = False
    refusal: str = ""


def next_halt(
    way: list[Posture],
    step: StepProgress,
    refusals: Refusals,
    inspected: bool,
    covered: int,
    horizon: int,
) -> Halt | None:
    """Return the first halt along `way`, which begins where the hand is.

    The first `covered` actions have passed an inspection, and `inspected` is whether the step has
    had one. An inspection covers at most `horizon` actions to come.
    """
    acting = [step.acts(hand) for hand in way]
    act = next((n for n in range(covered + 1, len(way)) if acting[n] > acting[n - 1]), None)
    for n, (before, hand) in enumerate(pairwise(way), 1):
        if refusal := refusals.reason(hand):
            return Halt(n - 1, refusal=refusal)
        if n <= covered:
            continue
        stage: Stage
        if n == act:
            start = n - 1
            # Fingers that have begun to close leave no room for a shift.
            while start > covered and way[start - 1].finger_m > way[start].finger_m + 1e-4:
                start -= 1
            return Halt(start, step.aim("acting", before, hand), n, acts=True)
        if step.touches(hand) and not step.touches(before):
            stage = "touching"
        elif not inspected and step.is_near(hand):
            stage = "near"
        else:
            continue
        if act and (aim := step.aim("acting", way[act - 1], way[act])):
            return Halt(n - 1, aim, min(act, n + horizon), acts=act <= n + horizon)
        return Halt(n - 1, step.aim(stage, before, hand), n * (stage == "touching"))
    return None
