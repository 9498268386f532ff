"""A cell's state, as its topics tell it."""

import math
from collections import deque
from dataclasses import replace
from enum import StrEnum

from labrobfail_supervisor.core.signals import (
    STOPPED_FOR,
    Activity,
    GateKind,
    GateState,
    Mode,
    Motion,
    Permit,
    Phase,
    Resumption,
    StepEvent,
    Stop,
)
from labrobfail_supervisor.gating.stops import merge
from labrobfail_supervisor.protocol.cell_setup import CellSetup

SILENT_S = 1.0
BEING_LIFTED = "a stop is being latched or lifted"
"""The reason of a hold in the moment when only some of the topics show a stop."""


class CellCondition(StrEnum):
    RUNNING = "running"
    HOLDING = "holding"
    STOPPED = "stopped"
    NO_CONTACT = "no_contact"


def cell_name(namespace: str) -> str:
    """Return the cell's name in URLs, which differs for every namespace."""
    path = namespace.strip("/")
    return {"": "default", "default": ".default"}.get(path, path.replace("/", "."))


class CellState:
    """Follows a cell's messages. `permit` and `gate` are the latest, however old.

    Times are on the monotonic clock.
    """

    def __init__(self) -> None:
        self.setup = CellSetup()
        self.permit: Permit | None = None
        self.gate: GateState | None = None
        self.event: StepEvent | None = None
        self.announces_runs = False
        self.permit_s = self.gate_s = -math.inf
        self.aborted = deque[str](maxlen=100)
        self._acted = ("", "")
        self._latch: Stop | None = None
        self._other_latch: Stop | None = None

    def receive(self, message: object, now_s: float) -> None:
        match message:
            case CellSetup():
                self.setup = message
            case Permit():
                self.permit, self.permit_s = message, now_s
                self.announces_runs |= bool(message.run_id)
            case GateState():
                self.gate, self.gate_s = message, now_s
                self.announces_runs |= message.kind is GateKind.EXECUTOR
            case StepEvent():
                self.event, self.announces_runs = message, True
                if message.phase in (Phase.ACT, Phase.LEAVE):
                    self._acted = message.run_id, message.step_id
            # One that covers nothing is not the supervisor's; the gate tells whether it took hold.
            case Stop() if message.covers:
                if self._latch and not set(self._latch.covers) & set(message.covers):
                    self._other_latch = self._latch
                self._latch = message
                aborts = message.resumption is Resumption.ABORT
                if aborts and message.run_id not in ("", *self.aborted):
                    self.aborted.append(message.run_id)

    @property
    def mode(self) -> Mode:
        if self.permit and self.permit.mode is Mode.MAINTENANCE:
            return Mode.MAINTENANCE
        source = self.gate or self.permit
        return source.mode if source else Mode.ENFORCE

    @property
    def where(self) -> tuple[str, str]:
        """The run and the step, from whichever side reported last and knows of runs."""
        gate_later = self.gate and self.gate.knows_runs and self.gate_s > self.permit_s + 0.5
        source = self.gate if gate_later else self.permit
        return (source.run_id, source.step_id) if source else ("", "")

    def where_of(self, stop: Stop) -> tuple[str, str]:
        return (stop.run_id, stop.step_id) if stop.run_id else self.where

    @property
    def idle(self) -> bool:
        """Whether the cell is known to have no run."""
        if self.permit and self.permit.activity is Activity.IDLE:
            return not self.where[0]
        return self.gate is not None and self.gate.knows_runs and not self.gate.run_id

    def activity(self, now_s: float) -> Activity | None:
        """Return whether a run is under way, or None if that is not known."""
        if (permit := self.fresh_permit(now_s)) is None:
            return None
        return Activity.RUNNING if any(self.where) else permit.activity

    def may_have_acted(self, where: tuple[str, str]) -> bool:
        """Return False only if the step is known not to have got beyond its inspection."""
        event = self.event
        return not event or (event.run_id, event.step_id) != where or self._acted == where

    def fresh_permit(self, now_s: float) -> Permit | None:
        return self.permit if now_s - self.permit_s <= SILENT_S else None

    def fresh_gate(self, now_s: float) -> GateState | None:
        return self.gate if now_s - self.gate_s <= SILENT_S else None

    def stop(self, now_s: float) -> Stop | None:
        """Return the stop in force. One that a gate in shadow mode ignores is none."""
        permit, gate = self.fresh_permit(now_s), self.fresh_gate(now_s)
        latch, rival, at_gate = self._latch, self._other_latch, gate.stop if gate else None
        of_permit = permit.stop_id if permit else None
        if latch and rival and not (latch.released or rival.released) and of_permit in rival.covers:
            # Two supervisors have each latched, and no gate has joined their stops.
            return replace(merge(latch, rival, latch), freeze=latch.freeze)
        if not (latch and {of_permit, at_gate and at_gate.stop_id} & set(latch.covers)):
            return at_gate
        if latch.released:
            return at_gate if at_gate and at_gate.stop_id not in latch.covers else None
        return latch

    @property
    def release(self) -> Stop | None:
        """The release of the last stop, unless there is a new stop."""
        return self._latch if self._latch and self._latch.released else None

    def release_of(self, stop_ids: tuple[str, ...]) -> Stop | None:
        return self.release if self.release and set(self.release.covers) & set(stop_ids) else None

    def hold(self, now_s: float) -> str:
        """Return why the arm is held, or in shadow mode would be."""
        permit, gate = self.fresh_permit(now_s), self.fresh_gate(now_s)
        if permit and not permit.allowed:
            return BEING_LIFTED if permit.stop_id else permit.reason or "no permit"
        if gate is None or gate.motion is Motion.RUNNING:
            return ""
        of_a_stop = gate.motion is Motion.STOPPED or gate.reason.startswith(STOPPED_FOR)
        return BEING_LIFTED if of_a_stop else gate.reason or "held"

    def condition(self, now_s: float) -> tuple[CellCondition, str]:
        """Return the condition and its reason. Running takes fresh messages from both sides."""
        permit, gate, stop = self.fresh_permit(now_s), self.fresh_gate(now_s), self.stop(now_s)
        if permit is None:
            silent = "has ended" if self.setup.leaving else "is silent"
            arm = (
                f"the gate says that the arm is {gate.motion}" if gate else "the arm may be moving"
            )
            return CellCondition.NO_CONTACT, f"the supervisor {silent}; {arm}"
        if stop:
            return CellCondition.STOPPED, stop.reason
        # A program with the Python gate ends when its work is done.
        if self.gate and not gate and not (self.idle and self.gate.kind is GateKind.PYTHON):
            return CellCondition.NO_CONTACT, "the gate, which holds the arm, is silent"
        if self.mode is Mode.SHADOW and gate and gate.motion is Motion.RUNNING:
            would = "" if permit.allowed else f"it would hold the arm: {permit.reason}"
            return CellCondition.RUNNING, would
        if gate and gate.motion is Motion.CORRECTING:
            return CellCondition.RUNNING, f"correcting: {gate.reason}"
        ungated = "" if gate else "no gate is connected, so nothing holds the arm"
        if reason := self.hold(now_s):
            return CellCondition.HOLDING, "; ".join(filter(None, [reason, ungated]))
        return CellCondition.RUNNING, ungated
