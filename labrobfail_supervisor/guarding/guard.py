"""A gate that has no say in the motion, and so holds the arm through its driver's calls."""

import math
from dataclasses import replace

from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.gate import Clearance, Gate
from labrobfail_supervisor.core.interlock import Demand
from labrobfail_supervisor.core.signals import (
    STILL_MOVING,
    Correction,
    CorrectionResult,
    GateState,
    InspectionRequest,
    Joints,
    Mode,
    Motion,
    Outcome,
    Permit,
    Source,
    StepEvent,
    Stop,
)
from labrobfail_supervisor.core.stillness import Stillness
from labrobfail_supervisor.core.taxonomy import Severity
from labrobfail_supervisor.execution.bulletin import GateBulletin
from labrobfail_supervisor.execution.inbox import Inbox
from labrobfail_supervisor.guarding.config import GuardConfig

TICK_S = 0.01

Output = GateState | CorrectionResult | StepEvent | InspectionRequest


class Guard:
    """Pass it messages with `receive`, and call `tick` every `TICK_S`.

    `demand` is what the devices are to be in; set `withheld` until their calls have freed them.
    """

    KIND = "guard"

    def __init__(self, name: str, config: GuardConfig) -> None:
        self.gate = Gate(name, Mode(config.mode), config.permit_timeout_s)
        self.clearance = Clearance(Motion.HOLDING, "the gate is starting")
        self.demand, self.withheld = Demand.FREE, False
        self._config = config
        self._stillness = Stillness(config.joint_timeout_s)
        self._inbox = Inbox()
        self._states = GateBulletin(self.gate, self.KIND)
        self._held_s = math.inf
        self._has_run = False

    def receive(self, message: object, now: Now) -> None:
        match message:
            case Joints():
                watched = self._config.joints or message.positions
                known = {name: q for name, q in message.positions.items() if name in watched}
                self._stillness.add(replace(message, positions=known), now.monotonic_s)
            case Permit():
                self.gate.on_permit(message, now)
            case Stop():
                self._on_stop(message, now)
            case Correction():
                self._on_correction(message, now)

    def tick(self, now: Now) -> list[Output]:
        now_s = now.monotonic_s
        blind = self.gate.mode is Mode.SHADOW or not self._config.joint_states
        self._mind_the_arm(now)
        self.clearance = self.gate.update(now, blind or self._hears_joints(now_s), self._max_hold_s)
        self._has_run |= self.clearance.motion is Motion.RUNNING
        self._inbox.review(self._under_way, self.clearance, self.gate, now)
        self.demand = self._demand(now_s)
        self._held_s = min(self._held_s, now_s) if self.demand is Demand.HELD else math.inf
        states = self._states.due(self.clearance, self._at_rest(now_s), self._under_way, now)
        return [*self._inbox.take_results(), *states]

    @property
    def _under_way(self) -> tuple[str, str]:
        return "", ""

    @property
    def _max_hold_s(self) -> float | None:
        """The hold at start-up has no deadline."""
        return self._config.max_hold_s if self._has_run else None

    def _on_stop(self, stop: Stop, now: Now) -> None:
        self.gate.on_stop(stop)

    def _on_correction(self, correction: Correction, now: Now) -> None:
        self._inbox.offer(correction, now)
        wanted = correction.remedy.text or correction.remedy.action
        self._inbox.end(Outcome.REJECTED, f"a guard cannot move the arm; by hand: {wanted}", now)

    def _demand(self, now_s: float) -> Demand:
        if self.gate.stop:
            return Demand.STOPPED
        return Demand.FREE if self.clearance.motion is Motion.RUNNING else Demand.HELD

    def _hears_joints(self, now_s: float) -> bool:
        heard = self._stillness.joints(now_s).positions
        return self._stillness.fresh(now_s) and heard.keys() >= set(self._config.joints)

    def _at_rest(self, now_s: float) -> bool:
        return not self._config.joint_states or self._stillness.at_rest(now_s)

    def _mind_the_arm(self, now: Now) -> None:
        """The supervisor watches a stop. A hold may be for its absence, so that is watched here."""
        if self._stillness.moved_s > self._held_s + self._config.braking_s:
            reason = f"the arm moves on in a hold ({self.clearance.reason})"
            self.gate.trip(Source.ARM, STILL_MOVING, reason, now, True, Severity.CATASTROPHIC)
