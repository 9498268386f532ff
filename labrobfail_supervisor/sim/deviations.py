"""Watches a run for its first deviation and its first harm. It is never told the fault.

Each type of failure is a predicate on the bench's true state and on what the step asks for.
"""

import math
from dataclasses import dataclass

import numpy as np

from labrobfail_supervisor.core.correction_text import close_on, finish_motion, go_back_to
from labrobfail_supervisor.core.signals import Phase
from labrobfail_supervisor.core.taxonomy import FailureType
from labrobfail_supervisor.execution.aim import announced_aim
from labrobfail_supervisor.execution.moves import Fingers, Grip, Inspect, Move, Reach, Tilt, Trace
from labrobfail_supervisor.execution.panda import FINGER
from labrobfail_supervisor.execution.pose import Array
from labrobfail_supervisor.execution.run import ProtocolRun
from labrobfail_supervisor.protocol.expected_state import TAKING
from labrobfail_supervisor.protocol.findings import Finding
from labrobfail_supervisor.protocol.steps import Step
from labrobfail_supervisor.sim.aim_check import check_aim, check_goal, hand_pose
from labrobfail_supervisor.sim.bench import Bench
from labrobfail_supervisor.sim.bench_check import check_bench
from labrobfail_supervisor.sim.harms import Harm, HarmLog
from labrobfail_supervisor.sim.liquid import Vessel

SETTLED_S = 0.1
STALLED_S = 0.3
STILL_M = 0.0004
SHORT_M, SHORT_RAD = 0.005, 0.25
LOOSE_M = 0.002
SLID_M = 0.012
CARRY_TILT_RAD = 0.55
SLOSH_SLOPE, FAST_M_S = 0.3, 0.15
TOO_FAST = 1.6
HARM_PERIOD_S = 0.1


@dataclass(frozen=True)
class Deviation:
    finding: Finding
    step_id: str
    onset_s: float


class DeviationMonitor:
    """Finds a run's first deviation and its harms. Call `update` after every tick."""

    def __init__(self, bench: Bench) -> None:
        self.deviation: Deviation | None = None
        self.harms: list[Harm] = []
        self.harm_s: float | None = None
        self.steps_begun: list[Step] = []
        self._bench, self._harm_log = bench, HarmLog(bench)
        self._tip = bench.data.site("tip")
        self._index = -1
        self._move: Move | None = None
        self._move_s = self._still_s = self._harms_s = 0.0
        self._still_at_m = np.zeros(3)
        self._aim_checked = False
        self._holding = ""
        self._in_hand_m: Array | None = None

    def update(self, run: ProtocolRun | None, at_rest: bool = False) -> None:
        """Check the run. The aim is checked once the arm has settled, or is `at_rest`."""
        now_s = self._bench.time_s
        if now_s - self._harms_s >= HARM_PERIOD_S - 1e-6:
            self.check_harms()
        if run is None:
            # What is held at the end can still fall.
            self.note(self._slipped(self._holding), self.steps_begun[-1].id, now_s)
            return
        self._holding = run.world.holding
        # The protocol's step, which is not the executor's if that has mistaken the labware.
        step = run.protocol.steps[run.step_index]
        finding = self._out_of_order(run) or check_bench(self._bench)
        if run.move is not self._move:
            finding = finding or self._not_closed(step)
            self._move, self._move_s, self._aim_checked = run.move, now_s, False
            self._still_s = now_s
        if self.deviation is None:
            finding = finding or self._off_aim(run, step, at_rest) or self._stalled(run)
            finding = finding or self._slipped(self._holding) or self._mishandled(run, step)
            self.note(finding, step.id, now_s)

    def reset(self, run: ProtocolRun, corrected: bool) -> None:
        """Forget the move under way. Call this, not `update`, in a hold or a correction."""
        self._move = None
        if corrected:
            # A correction may send the run back, but never ahead.
            self.deviation, self._index = None, run.step_index
            self._in_hand_m = self._in_hand_m if self._bench.gripped else None

    def check_harms(self) -> None:
        self._harms_s = self._bench.time_s
        self.harms = self._harm_log.update()
        if self.harms and self.harm_s is None:
            self.harm_s = self._harms_s

    def note(self, finding: Finding | None, step_id: str, time_s: float) -> None:
        """Keep a finding of that moment, if it is the first."""
        if finding and self.deviation is None:
            self.deviation = Deviation(finding, step_id, time_s - finding.since_s)

    def _out_of_order(self, run: ProtocolRun) -> Finding | None:
        before, self._index = self._index, run.step_index
        if self._index == before:
            return None
        self.steps_begun.append(run.step)
        if self._index <= before + 1:
            return None
        due = run.protocol.steps[before + 1].id
        remedy = go_back_to(due)
        return Finding(FailureType.STEP_OMISSION, f"{run.step.id} began before {due}", remedy, due)

    def _off_aim(self, run: ProtocolRun, step: Step, at_rest: bool) -> Finding | None:
        settled = at_rest or self._bench.time_s - self._move_s >= SETTLED_S - 1e-6
        if self._aim_checked or not (isinstance(run.move, Inspect) and settled):
            return None
        self._aim_checked = True
        if run.planned:
            return check_aim(self._bench, run.world, step)
        aim = announced_aim(run.extra)
        return check_goal(self._bench, run.world, step, aim) if aim else None

    def _not_closed(self, step: Step) -> Finding | None:
        """As the move that should have closed the fingers ends."""
        move, bench = self._move, self._bench
        if not isinstance(move, Grip | Fingers) or move.phase is not Phase.ACT:
            return None
        taking = step.skill in TAKING
        closing = taking or (step.skill in ("open", "close") and move.goal_m == 0)
        squeezing = bench.data.qpos[FINGER] - bench.data.ctrl[FINGER] > LOOSE_M
        if not closing or squeezing or bench.data.ctrl[FINGER] < move.goal_m + LOOSE_M:
            return None
        name = step.object if taking else f"the handle of {step.target}"
        return Finding(
            FailureType.GRIPPER_CONTROL_FAILURE,
            f"the fingers stayed {2000 * bench.data.qpos[FINGER]:.0f} mm apart around {name}",
            close_on(name, taking),
        )

    def _stalled(self, run: ProtocolRun) -> Finding | None:
        move, now_s = run.move, self._bench.time_s
        if not isinstance(move, Reach | Tilt):
            return None
        if math.dist(self._tip.xpos, self._still_at_m) > STILL_M:
            self._still_at_m, self._still_s = self._tip.xpos.copy(), now_s
        # Every motion starts gently, so standing still counts only once it has got going.
        if self._still_s == self._move_s or now_s - self._still_s < STALLED_S:
            return None
        hand = hand_pose(self._bench)
        if isinstance(move, Tilt):
            short_rad = (move.poses[-1].rotation * hand.rotation.inv()).magnitude()
            tilted_rad = (move.poses[0].rotation * hand.rotation.inv()).magnitude()
            if min(short_rad, tilted_rad) < SHORT_RAD:
                return None
            reason = f"the tilt stopped {np.degrees(short_rad):.0f} degrees short"
            return Finding(FailureType.INCOMPLETE_TRAJECTORY, reason, since_s=STALLED_S)
        short_m = math.dist(move.pose.position_m, hand.position_m)
        if short_m < SHORT_M or now_s - self._move_s < 0.6:
            return None
        remedy = finish_motion(short_m)
        return Finding(
            FailureType.INCOMPLETE_TRAJECTORY,
            f"the hand stopped {short_m * 1000:.0f} mm short",
            None if run.step_index in run.irreversibly_started else remedy,
            since_s=STALLED_S,
        )

    def _slipped(self, name: str) -> Finding | None:
        tip = self._tip
        if not name or (self._in_hand_m is None and self._bench.gripped != name):
            self._in_hand_m = None
            return None
        here_m = (self._bench.pieces[name].base_m - tip.xpos) @ tip.xmat.reshape(3, 3)
        if self._in_hand_m is None:
            self._in_hand_m = here_m
        if math.dist(here_m, self._in_hand_m) < SLID_M:
            return None
        return Finding(FailureType.OBJECT_SLIPPAGE, f"{name} slides in the fingers")

    def _mishandled(self, run: ProtocolRun, step: Step) -> Finding | None:
        bench, move = self._bench, run.move
        if isinstance(move, Trace):
            name = step.target if step.skill == "stir" else step.object
            rate_hz = bench.vessels[name].swirl_rad_s / math.tau
            if rate_hz < TOO_FAST * step.rate_hz:
                return None
            stirring = step.skill == "stir"
            return Finding(
                FailureType.PROTOCOL_VIOLATION if stirring else FailureType.IMPROPER_HANDLING,
                f"{name} is {'stirred' if stirring else 'shaken'} too hard",
                advice=f"Slow down to {step.rate_hz:g} turns a second.",
            )
        name = bench.gripped
        vessel = bench.vessels.get(name)
        if vessel is None or not isinstance(move, Reach):
            return None
        if vessel.tilt_rad > CARRY_TILT_RAD:
            words, advice = "is carried tilted", f"Hold {name} upright."
        elif name in bench.mechanisms.over_heat:
            words, advice = "is carried low over heat", f"Lift {name} clear of the hotplate."
        elif move.phase is Phase.APPROACH and _sloshes(vessel):
            words, advice = "is carried so fast that it sloshes", "Slow down."
        else:
            return None
        return Finding(FailureType.IMPROPER_HANDLING, f"{name} {words}", advice=advice)


def _sloshes(vessel: Vessel) -> bool:
    """The speed tells a hard carry from the last waves of a shake."""
    return abs(vessel.slope) > SLOSH_SLOPE and math.hypot(*vessel.velocity_m_s[:2]) > FAST_M_S
