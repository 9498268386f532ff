"""Checks that the gate is alive, and that the arm really stops."""

import math
from dataclasses import dataclass

from labrobfail_supervisor.core.signals import (
    LONGEST_SAFE_STOP_S,
    GateKind,
    GateState,
    Mode,
    Motion,
    Stop,
)
from labrobfail_supervisor.core.silence import URGENT_S, SilenceWatch
from labrobfail_supervisor.core.standstill import Standstill
from labrobfail_supervisor.core.taxonomy import Severity

JOINT_MAX_AGE_S = 0.5
BRAKING_ALLOWANCE_S = 1.0
SAFE_STOP_ALLOWANCE_S = BRAKING_ALLOWANCE_S + LONGEST_SAFE_STOP_S


@dataclass(frozen=True)
class StopCalls:
    """An order to make the arm's own stop calls now."""

    reason: str


class ArmMonitor:
    """`permitted` is to be set to whether the last permit allowed any motion."""

    def __init__(self, gate_timeout_s: float, gripper_joint: str, expected_mode: Mode) -> None:
        self.standstill = Standstill(JOINT_MAX_AGE_S, ignored=gripper_joint)
        self.gate: GateState | None = None
        self.gate_silent = self.permitted = False
        self._silence, self._expected_mode = SilenceWatch(gate_timeout_s), expected_mode
        self._gate_state_s = -math.inf
        self._rest_due_s: float | None = None
        self._called_for: tuple[str, ...] | None = None

    @property
    def shadow(self) -> bool:
        """Whether the gate is in shadow mode. Until it is connected, its config says."""
        return (self.gate.mode if self.gate else self._expected_mode) is Mode.SHADOW

    @property
    def program_ended(self) -> bool:
        """Whether a Python gate is silent. Unlike the others, it ends with its program."""
        return self.gate_silent and self.gate is not None and self.gate.kind is GateKind.PYTHON

    @property
    def gate_lost(self) -> bool:
        return self.gate_silent and not self.program_ended

    def acts_on(self, stop: Stop) -> bool:
        """Return whether the gate acts on a stop. In shadow mode it ignores most."""
        return stop.acts_in_shadow or not self.shadow

    def on_gate_state(self, state: GateState, now_s: float) -> None:
        self.gate, self._gate_state_s, self.gate_silent = state, now_s, False

    def gate_fell_silent(self, now_s: float) -> bool:
        """Return whether the gate has just gone silent. True only once for each outage."""
        self._silence.tick(now_s)
        if self.gate is None or self.gate_silent:
            return False
        moving = self.standstill.moved_s > self._gate_state_s - Standstill.SETTLE_S
        urgent = moving and not self.permitted and self.gate.needs_stop_calls
        self.gate_silent = self._silence.silent(self._gate_state_s, urgent)
        return self.gate_silent

    def executor_held_up(self, now_s: float) -> bool:
        """Return whether the executor is late, and so sends no motion, but is not yet gone."""
        executor = self.gate is not None and self.gate.kind is GateKind.EXECUTOR
        return executor and not self.gate_silent and now_s - self._gate_state_s > URGENT_S

    def expect_rest(self, stop: Stop, has_safe_stop: bool, now_s: float, hand_guided: bool) -> None:
        """Start the clock on a stop. Only hand-guiding extends it."""
        slow = has_safe_stop and not (stop.freeze or stop.confirmed)
        due_s = now_s + (SAFE_STOP_ALLOWANCE_S if slow else BRAKING_ALLOWANCE_S)
        self._rest_due_s = due_s if hand_guided else min(due_s, self._rest_due_s or math.inf)

    def allow_motion(self) -> None:
        self._rest_due_s = None

    def at_rest(self, now_s: float) -> bool:
        """Return whether the joints are still, and the gate has no safe stop left to make."""
        gate = None if self.gate_silent else self.gate
        done = gate is None or (gate.at_rest and gate.motion is Motion.STOPPED)
        return done and self.standstill.at_rest(now_s)

    def still_moving(self) -> bool:
        return self._rest_due_s is not None and self.standstill.moved_s > self._rest_due_s

    def calls_due(self, stop: Stop, now_s: float) -> bool:
        """Return whether the stop calls are due, which is once for each cause.

        A safe stop finishes first, or a vessel would stay tilted.
        """
        wanted = stop.freeze or stop.severity is Severity.CATASTROPHIC
        late = self._rest_due_s is not None and now_s > self._rest_due_s
        if not wanted or self._called_for == stop.covers:
            return False
        if stop.freeze or stop.confirmed or late:
            self._called_for = stop.covers
        return self._called_for == stop.covers
