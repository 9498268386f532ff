"""A gate that does not command the motion, and so holds the arm through its driver's calls."""

import math
from dataclasses import replace

from labrobfail_supervisor.core.clock import Now
from labrobfail_supervisor.core.signals import (
    STILL_MOVING,
    Correction,
    CorrectionOutcome,
    GateKind,
    Joints,
    Mode,
    Motion,
    Source,
)
from labrobfail_supervisor.core.standstill import Standstill
from labrobfail_supervisor.core.taxonomy import Severity
from labrobfail_supervisor.gating.client import GateClient, Output
from labrobfail_supervisor.gating.config import GuardConfig
from labrobfail_supervisor.gating.interlock import Demand

TICK_S = 0.01


class Guard:
    """Decides what the devices must do. Feed it with `receive`, and `tick` it every `TICK_S`."""

    KIND = GateKind.GUARD

    def __init__(self, name: str, config: GuardConfig) -> None:
        self.client = GateClient(name, self.KIND, Mode(config.mode), config.permit_timeout_s)
        self.gate = self.client.gate
        self._config = config
        self._standstill = Standstill(config.joint_timeout_s)
        self._held_s = math.inf
        self._has_run = False

    def receive(self, message: object, now: Now) -> None:
        if isinstance(message, Joints):
            watched = self._config.joints or message.positions
            known = {name: q for name, q in message.positions.items() if name in watched}
            self._standstill.add(replace(message, positions=known), now.monotonic_s)
        else:
            self._from_supervisor(message, now)

    def tick(self, now: Now) -> list[Output]:
        client, now_s = self.client, now.monotonic_s
        ignores_joints = self.gate.mode is Mode.SHADOW or not self._config.joint_states
        self._trip_if_moving_in_hold(now)
        client.update(now, ignores_joints or self._joints_fresh(now_s), self._max_hold_s)
        self._has_run |= client.clearance.motion is Motion.RUNNING
        client.demand = self._demand(now_s)
        self._held_s = min(self._held_s, now_s) if client.demand is Demand.HELD else math.inf
        states = client.due_states(self._at_rest(now_s), now, self._may_be_tilted)
        return [*client.take_results(), *states]

    @property
    def _may_be_tilted(self) -> bool:
        """Whether a vessel would be turned upright before the devices are held."""
        return False

    @property
    def _max_hold_s(self) -> float | None:
        """The hold at start-up has no deadline."""
        return self._config.max_hold_s if self._has_run else None

    def _from_supervisor(self, message: object, now: Now) -> None:
        self.client.receive(message, now)
        if isinstance(message, Correction):
            wanted = message.remedy.text or message.remedy.action
            reason = f"a guard cannot move the arm; by hand: {wanted}"
            self.client.end_correction(CorrectionOutcome.REJECTED, reason, now)

    def _demand(self, now_s: float) -> Demand:
        if self.gate.stop:
            return Demand.STOPPED
        return Demand.FREE if self.client.cleared else Demand.HELD

    def _joints_fresh(self, now_s: float) -> bool:
        fresh = self._standstill.joints(now_s).positions
        return self._standstill.fresh(now_s) and fresh.keys() >= set(self._config.joints)

    def _at_rest(self, now_s: float) -> bool:
        return not self._config.joint_states or self._standstill.at_rest(now_s)

    def _trip_if_moving_in_hold(self, now: Now) -> None:
        """The supervisor watches a stop. A hold may be for its absence, so that is watched here."""
        if self._standstill.moved_s > self._held_s + self._config.braking_s:
            reason = f"the arm moves on in a hold ({self.client.clearance.reason})"
            self.gate.trip(Source.ARM, STILL_MOVING, reason, now, True, Severity.CATASTROPHIC)
