"""Finds where in a policy's coming actions the arm must halt: to be inspected, or for good."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from labrobfail_supervisor.core.errors import InputError
from labrobfail_supervisor.core.taxonomy import FailureType
from labrobfail_supervisor.execution.aim import Aim, Stage
from labrobfail_supervisor.execution.policy.progress import StepProgress
from labrobfail_supervisor.execution.policy.run import PolicyRun, Posture
from labrobfail_supervisor.protocol.expected_state import ExpectedState
from labrobfail_supervisor.protocol.findings import Finding
from labrobfail_supervisor.protocol.labware import CONTAINERS, LabwareKind
from labrobfail_supervisor.protocol.shapes import hollow

DROP_M, TOPPLING_RAD = 0.024, 0.35
SPILL_ML = 1.0
HOT_M = 0.05


class PolicyFailure(InputError):
    """The executor stops a policy for what it does. `finding` says so in the failures' terms."""

    def __init__(self, kind: FailureType, reason: str, since_s: float = 0.0) -> None:
        super().__init__(reason)
        self.finding = Finding(kind, reason, since_s=since_s)


class Refusals:
    """Checks, for one step, that a policy does not drop, spill or ignite what it holds."""

    def __init__(self, run: PolicyRun) -> None:
        self._run, self._expected = run, ExpectedState(run.protocol, run.step_index)

    def reason(self, hand: Posture) -> str:
        """Return why the hand must not take this posture, or an empty string."""
        run, load = self._run, self._run.load
        if load is None:
            return ""
        base_m, tilt_rad = load.base_m(hand.pose), load.tilt_rad(hand.pose)
        if run.would_let_go(hand.finger_m):
            aloft_m = base_m[2] - run.world.floor_m(hand.pose, run.step, load.stood_m)
            falls = aloft_m > DROP_M or tilt_rad > TOPPLING_RAD
            return "open a loaded gripper in the air" if falls else ""
        if load.item.kind not in CONTAINERS:
            return ""
        excess_ml = self._expected.volume_ml(load.name) - hollow(load.item).capacity_ml(tilt_rad)
        is_open = run.step.skill != "pour" and not self._expected.occupant(load.name)
        if is_open and excess_ml > SPILL_ML:
            return f"spill what is in '{load.name}'"
        for plate in self._hot_plates(load.name):
            x_m, y_m, z_m = base_m - run.world.seat_m(plate, 1)
            if np.hypot(x_m, y_m) < run.protocol.labware[plate].diameter_m / 2 and z_m < HOT_M:
                return f"carry '{load.name}', which is flammable, low over '{plate}'"
        return ""

    def _hot_plates(self, name: str) -> list[str]:
        """Those that could light it, other than where it comes from or goes to."""
        run, contents_ml = self._run, self._expected.volumes_ml[name]
        present = (run.protocol.reagents[n] for n, ml in contents_ml.items() if ml > SPILL_ML)
        if not any(hazard.lower() == "flammable" for each in present for hazard in each.hazards):
            return []
        others = self._expected.turned - {run.step.target, run.world.seats[name][0]}
        return [
            plate for plate in sorted(others) if run.world.kind_of(plate) is LabwareKind.HOTPLATE
        ]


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
            # Fingers that have begun to close leave no room for a shift, and those that have begun
            # to open hold their load too loosely for one.
            sign = np.sign(hand.finger_m - before.finger_m)
            while start > covered and sign * (way[start].finger_m - way[start - 1].finger_m) > 1e-4:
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
